use super::pretend::{COMMAND_PID, Fault, Pretend, render, unmerged, viewer};
use super::synthetic::{self, Header, MS, Payload, Process, SECOND, Thread, Trace};
use super::{Event, export, kernel, of_kind, read};
use crate::etl::{EtlFile, EventKey};
use crate::events::families::file::FileNameEvent;
use crate::events::image::ImageEvent;
use crate::events::process::ProcessEvent;
use crate::events::provider::{CONFIG, FILE, IMAGE, IMAGE_ID, PERF_INFO, PROCESS, RECORDER, THREAD};
use crate::events::sample::IntervalEvent;
use crate::events::thread::ThreadEvent;
use crate::record::Options;

const DAY: u64 = 86_400 * SECOND;
const END: u64 = DAY + 5 * SECOND;
const CPU_CONFIGURATION: u8 = 10;
/// Of the loggers' clock.
const TICK: u64 = 100;

/// A day after its start, each CPU holds a sample for every millisecond from its own time to the end.
fn saved_ring(first_samples: &[u64]) -> Vec<u8> {
    let options = synthetic::Options { interval: None, end_rundown: false, ..unmerged() };
    let (buffer_size, mut trace) = (options.buffer_size as usize, Trace::with(options));
    for (cpu, &first) in (0..).zip(first_samples) {
        for time in (first..=END).step_by(MS as usize) {
            trace.at(time).cpu(cpu).sample(201, 0x1000);
        }
    }
    let bytes = trace.finish(END);
    let mut buffers: Vec<_> = bytes.chunks(buffer_size).collect();
    buffers[1..].reverse();
    buffers.concat()
}

/// While the ring is being saved, one process ends, another starts, and a file's key is reused.
fn later_logger() -> Vec<u8> {
    let mut trace = Trace::with(synthetic::Options { start_rundown: false, ..unmerged() });
    trace.existing(Process::new(COMMAND_PID, "render.exe"), &[201], &[&render()]);
    trace.existing(Process::new(100, "viewer.exe"), &[101], &[&viewer()]);
    trace.existing(Process::new(50, "gone.exe"), &[51], &[]);
    trace.at(0).existing_file(1, r"C:\old.txt").existing_file(2, r"C:\kept.txt");
    trace.at(END - MS).end_process(50, 0);
    trace.at(END + MS).cpu(2).end_process(100, 0).file_name_deleted(1);
    for pid in [100, 300] {
        let started = trace.at(END + 2 * MS).start_process(Process::new(pid, "late.exe"));
        started.start_thread(Thread::new(pid, pid + 1)).load(pid, &viewer());
    }
    trace.at(END + 3 * MS).file_name_created(1, r"C:\new.txt").file_name_created(3, r"C:\newer.txt");
    let cpus = Payload::new(8).u32(3000).u32(4);
    trace.at(END + 2 * SECOND).kernel(Header::System, (CONFIG, CPU_CONFIGURATION, 3), cpus);
    trace.finish(END + 2 * SECOND)
}

fn record(machine: &Pretend, first_samples: &[u64]) -> Vec<Event> {
    let mut state = machine.state.borrow_mut();
    (state.main_trace, state.rundown_trace) = (saved_ring(first_samples), later_logger());
    drop(state);
    machine.record(Options { ring: Some(64 << 20), ..machine.options() }).unwrap();
    read(&machine.output())
}

#[test]
fn the_trace_begins_where_every_cpu_is_whole() {
    let machine = Pretend::new();
    let events = record(&machine, &[DAY, DAY + 100 * MS]);
    assert_eq!(of_kind(&events, kernel(PERF_INFO, 46)).len(), 2 * 4901);
    assert!(events.iter().all(|event| (0..=4900 * MS + TICK).contains(&(event.time_ns as u64))));
    assert!(machine.said().contains("the ring held the last 4.9 s"), "{}", machine.said());

    let header = EtlFile::open(&machine.output()).unwrap().header;
    assert_eq!(header.duration_ns(), Some((4900 * MS + TICK) as i64));
    const START_OF_2025: u64 = 133_801_632_000_000_000;
    assert_eq!(header.start_time as u64, START_OF_2025 + (DAY + 100 * MS) / 100);
    let [interval] = of_kind(&events, kernel(PERF_INFO, 73))[..] else { panic!("not one interval") };
    assert_eq!(IntervalEvent::parse(&interval.record(), 73).unwrap().new_ns, 250_000);
    // The header, five paths, the interval, the command, windows' delays and the CPUs; two each of processes,
    // threads, images and files; three ids.
    export(&machine.output(), "ring", 2 * 4901 + 10 + 8 + 3);
}

#[test]
fn a_cpu_that_was_asleep_does_not_shorten_it() {
    let events = record(&Pretend::new(), &[DAY, END - 10 * MS]);
    // All but the oldest buffer, of 509 samples, is known to be whole.
    assert_eq!(of_kind(&events, kernel(PERF_INFO, 46)).len(), 5001 - 509 + 11);
}

#[test]
fn it_ends_with_a_rundown_of_what_existed_at_that_moment() {
    let events = record(&Pretend::new(), &[DAY]);
    let listed = |key, describe: fn(&Event) -> String| -> Vec<String> {
        let found = of_kind(&events, key);
        assert!(found.iter().all(|event| (5 * SECOND..=5 * SECOND + TICK).contains(&(event.time_ns as u64))));
        found.into_iter().map(describe).collect()
    };
    let name = |event: &Event| String::from_utf8_lossy(ProcessEvent::parse(&event.record(), 4).unwrap().name).into();
    assert_eq!(listed(kernel(PROCESS, 4), name), ["viewer.exe", "render.exe"]);
    let tid = |event: &Event| ThreadEvent::parse(&event.record(), 4).unwrap().tid.to_string();
    assert_eq!(listed(kernel(THREAD, 4), tid), ["101", "201"]);
    let pid = |event: &Event| ImageEvent::parse(&event.record(), 4).unwrap().pid.to_string();
    assert_eq!(listed(kernel(IMAGE, 4), pid), ["100", "200"]);
    let path = |event: &Event| FileNameEvent::parse(&event.record(), 36).unwrap().path.decode();
    assert_eq!(
        listed(kernel(FILE, 36), path),
        [r"\Device\HarddiskVolume3\old.txt", r"\Device\HarddiskVolume3\kept.txt"]
    );
    assert_eq!(listed(EventKey::Classic { provider: IMAGE_ID, opcode: 0 }, |_| String::new()).len(), 2);
    assert_eq!(listed(EventKey::Classic { provider: RECORDER, opcode: 1 }, |_| String::new()).len(), 1);
}

#[test]
fn each_image_shares_its_time_with_its_own_ids_only() {
    let events = record(&Pretend::new(), &[DAY]);
    let times = |key| Vec::from_iter(of_kind(&events, key).iter().map(|event| event.time_ns as u64));
    let ids = |opcode| EventKey::Classic { provider: IMAGE_ID, opcode };
    // viewer.exe, which has no PDB, and then render.exe.
    let images = [5 * SECOND, 5 * SECOND + TICK];
    assert_eq!([times(kernel(IMAGE, 4)), times(ids(0))], [images, images]);
    assert_eq!(times(ids(36)), images[1..]);
}

#[test]
fn it_keeps_the_machines_configuration() {
    let events = record(&Pretend::new(), &[DAY]);
    let [cpus] = of_kind(&events, kernel(CONFIG, CPU_CONFIGURATION))[..] else { panic!("not one record") };
    assert_eq!((cpus.time_ns as u64, &cpus.payload), (5 * SECOND, &Payload::new(8).u32(3000).u32(4).bytes));
}

#[test]
fn without_a_second_logger_the_ring_is_saved_with_a_warning() {
    let machine = Pretend::new();
    machine.during_pause(1, |machine| machine.state.borrow_mut().broken_call = Some(("start", Fault::Error(1450))));
    assert_eq!(of_kind(&record(&machine, &[DAY]), kernel(PERF_INFO, 46)).len(), 5001);
    assert!(machine.said().contains("will have no names"));
}
