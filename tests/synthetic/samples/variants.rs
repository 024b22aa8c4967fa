//! One small story, with most kinds of event and header, in each form that a file can take.

use super::super::{
    Clock, Direction, DiskRequest, FileOperation, Header, Image, Leaves, MS, OpenFile, Options, Process, Stacks,
    Thread, Trace, US, Windows, guid, reason,
};

pub const STORY_END: u64 = 400 * MS;

pub fn variants() -> Vec<(&'static str, Options)> {
    let usual = Options::default;
    vec![
        ("usual", usual()),
        ("windows-7", Options { windows: Windows::Seven, stacks: Stacks::Whole, ..usual() }),
        ("windows-11", Options { windows: Windows::Eleven, stacks: Stacks::Cached, ..usual() }),
        ("32-bit", Options { pointer_size: 4, ..usual() }),
        ("32-bit-windows-7", Options { pointer_size: 4, windows: Windows::Seven, ..usual() }),
        ("slow-counter", Options { clock: Clock::Counter { hz: 2_000_000 }, ..usual() }),
        ("system-time", Options { clock: Clock::SystemTime, ..usual() }),
        ("cycles", Options { clock: Clock::Cycles { mhz: 2_400 }, ..usual() }),
        ("compressed", Options { compress: true, ..usual() }),
        ("small-buffers", Options { buffer_size: 1024, ..usual() }),
        ("small-compressed-buffers", Options { buffer_size: 1024, compress: true, ..usual() }),
        ("large-compressed-buffers", Options { buffer_size: 1 << 20, compress: true, ..usual() }),
        ("300-cpus", Options { cpus: 300, ..usual() }),
    ]
}

/// app.exe (pid 200, tid 204) starts at 10 ms and is ready until 12. It computes for 200 ms, reads data.bin for 50,
/// computes for 100 more and exits with 7. Of its 300 samples 200 are in app.exe, 70 in lib.dll and 30 in the kernel.
///
/// Kernel events come under `header`, if given. The trace ends at [`STORY_END`].
pub fn story(options: Options, header: Option<Header>) -> Trace {
    let kernel_base = if options.pointer_size == 8 { 0xFFFF_F800_0000_0000 } else { 0x8200_0000 };
    let kernel = Image::new(r"C:\Windows\System32\ntoskrnl.exe", kernel_base, 0x40_0000);
    let app = Image::new(r"C:\app\app.exe", 0x40_0000, 0x1_0000);
    let lib = Image::new(r"C:\app\lib.dll", 0x1000_0000, 0x1_0000);
    let cpu = options.cpus - 1;
    let mut trace = Trace::with(options);
    trace.at(0).existing_image(0, &kernel);
    trace.existing(Process::new(100, "shell.exe"), &[104], &[]);
    macro_rules! at {
        ($time:expr) => {
            header.into_iter().fold(trace.at($time).cpu(cpu), |at, header| at.header(header))
        };
    }

    let process = Process::new(200, "app.exe").parent(100).command_line("app.exe --naïve 数据");
    at!(9 * MS).runs(104);
    at!(10 * MS).by(104).start_process(process).start_thread(Thread::new(200, 204)).ready(204);
    at!(11 * MS).blocks(104, reason::USER_REQUEST);
    at!(12 * MS).runs(204).by(204).load(200, &app).load(200, &lib);
    let in_kernel =
        [kernel.at(0x5000), kernel.at(0x6000), lib.at(0x1100), app.at(0x1100), app.at(0x1200), app.at(0x1300)];
    for sample in 0..300 {
        let (time, stack) = match sample {
            0..200 => (12 * MS, &in_kernel[3..]),
            200..270 => (62 * MS, &in_kernel[2..]),
            _ => (62 * MS, &in_kernel[..]),
        };
        at!(time + sample * MS + 500 * US).by(204).sample_with_stack(204, stack);
    }

    let (file, irp) = (OpenFile { object: kernel.at(0x10), key: kernel.at(0x20) }, kernel.at(0x30));
    let request = DiskRequest::new(Direction::Read, 204, file.key, 8192, 212 * MS);
    at!(100 * MS).existing_file(file.key, r"C:\app\data.bin").mark("half way");
    at!(211 * MS).file_operation(204, irp, file, FileOperation::Open(r"C:\app\data.bin"));
    at!(211 * MS + 10 * US).file_operation_ends(irp, 0, 0);
    at!(212 * MS - 10 * US).file_operation(204, irp, file, FileOperation::Transfer(Direction::Read, 8192));
    at!(212 * MS).disk_starts(request).blocks(204, reason::EXECUTIVE);
    at!(262 * MS).disk_completes(request).ready_from_dpc(204).dpc(262 * MS - 20 * US, kernel.at(0x7000)).runs(204);
    at!(262 * MS + 10 * US).file_operation_ends(irp, 8192, 0);
    at!(362 * MS).by(204).end_process(200, 7).switch(204, 0, Leaves::Terminated);
    trace
}

/// Five records that no one has to understand, one under each header that applications use.
pub fn add_application_events(trace: &mut Trace, time: u64) {
    let provider = guid(0x5a17e57e_0000_4000_8000_00000000cafe);
    let at = trace.at(time).by(104);
    let text = at.payload().wstr("odd length");
    at.classic(provider, 1, 0, text.clone())
        .instance(provider, 2, 0, text.clone())
        .event(provider, (3, 0, 1), &[], text.clone())
        .event(provider, (4, 0, 1), &[(1, &[7; 16]), (12, b"\x07\x00name\x00")], text.clone())
        .wpp(provider, 5, text);
}
