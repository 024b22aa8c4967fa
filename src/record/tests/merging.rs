use std::fs;
use std::path::Path;

use super::pretend::{COMMAND_PID, Pretend, render, run_of_render, unmerged, viewer};
use super::synthetic::{self, Image, MS, Process, Trace};
use super::{Event, export, of_kind, read};
use crate::etl::{EtlFile, EventKey};
use crate::events::provider::{IMAGE_ID, RECORDER, SYSTEM_INFO};
use crate::events::system::{self, COMMAND_OPCODE};
use crate::record::merge::{Additions, Merged, merge};

fn merged(machine: &Pretend, raw: &[u8]) -> (Merged, Vec<Event>) {
    let path = machine.output().with_file_name("raw.etl");
    fs::write(&path, raw).unwrap();
    let merged = merge(EtlFile::open(&path).unwrap(), Additions::default(), machine, &machine.output()).unwrap();
    (merged, read(&machine.output()))
}

fn ids(opcode: u8) -> EventKey {
    EventKey::Classic { provider: IMAGE_ID, opcode }
}

fn is_added(event: &Event) -> bool {
    matches!(event.key, EventKey::Classic { provider: SYSTEM_INFO | RECORDER, .. })
}

/// The script's ids come from the `.map` files, which binutils and LLVM's tools made from the same programs.
#[test]
fn ids_read_from_real_programs_are_those_of_a_trace_merged_by_script() {
    let machine = Pretend::new();
    machine.record(machine.options()).unwrap();
    let mut ours = read(&machine.output());

    let scripted = machine.output().with_file_name("scripted.etl");
    fs::write(&scripted, run_of_render(synthetic::Options { image_ids: true, ..unmerged() }).finish(100 * MS)).unwrap();
    let mut expected = read(&scripted);
    // Opcode 34 only says that there is no PDB.
    expected.retain(|event| event.key != ids(34));
    assert_eq!((of_kind(&expected, ids(0)).len(), of_kind(&expected, ids(36)).len()), (4, 2));
    // Four volumes, the system's folders, the command, and that windows' delays were switched on.
    export(&machine.output(), "file", expected.len() + 7);
    ours.retain(|event| !is_added(event));
    assert_eq!(ours[1..], expected[1..]);
}

#[test]
fn a_32_bit_record_gets_32_bit_ids() {
    let machine = Pretend::new();
    machine.install("variants/x86/render.exe", "render.exe", -60);
    let script = |image_ids| {
        let mut trace = Trace::with(synthetic::Options { pointer_size: 4, image_ids, ..unmerged() });
        let image = Image::from_map("variants/x86/render.map", r"C:\demo\render.exe", 0x40_0000);
        trace.existing(Process::new(100, "render.exe"), &[101], &[&image]);
        trace.finish(MS)
    };
    let (_, mut ours) = merged(&machine, &script(false));
    ours.retain(|event| !is_added(event));
    fs::write(machine.output(), script(true)).unwrap();
    assert_eq!(ours[1..], read(&machine.output())[1..]);
}

#[test]
fn the_volumes_and_the_commands_own_process_are_noted() {
    let machine = Pretend::new();
    machine.record(machine.options()).unwrap();
    let events = read(&machine.output());
    let volumes = of_kind(&events, EventKey::Classic { provider: SYSTEM_INFO, opcode: 35 });
    let volumes: Vec<_> = volumes.iter().map(|event| system::volume_mapping(&event.record())).collect();
    let expected = [
        (r"\??\", ""),
        (r"\Device\Mup\", r"\\"),
        (r"\SystemRoot\", r"C:\Windows\"),
        (r"\Device\HarddiskVolume3\", r"C:\"),
    ];
    assert_eq!(volumes, expected.map(|(device, folder)| (device.to_owned(), folder.to_owned())));

    let [command] = of_kind(&events, EventKey::Classic { provider: RECORDER, opcode: COMMAND_OPCODE })[..] else {
        panic!("not one command")
    };
    assert_eq!((command.time_ns as u64, system::command_pid(&command.record())), (10 * MS, Some(COMMAND_PID)));
}

/// Whether `image`, known from rundowns alone and so without a time stamp, gets the ids of `program`.
fn is_identified(image: &Image, program: &str, seconds_after_start: i64) -> bool {
    let machine = Pretend::new();
    machine.install(program, image.name(), seconds_after_start);
    let mut trace = Trace::with(unmerged());
    trace.existing(Process::new(100, image.name()), &[101], &[image]);
    let (merged, events) = merged(&machine, &trace.finish(MS));
    let is_identified = !of_kind(&events, ids(0)).is_empty();
    assert_eq!(merged.unidentified, Vec::from_iter((!is_identified).then(|| image.name())));
    is_identified
}

#[test]
fn a_file_that_is_no_longer_the_one_that_ran_gives_no_ids() {
    const FAR_FUTURE: i64 = 100 * 365 * 86_400;
    assert!(is_identified(&viewer(), "mixed/viewer.exe", 5), "its checksum proves it");
    assert!(!is_identified(&viewer(), "mixed/codec.dll", -60), "the same size, another checksum");
    assert!(!is_identified(&viewer(), "mixed/viewer.map", -60), "not a program");
    assert!(is_identified(&render(), "mixed/render.exe", -60));
    assert!(is_identified(&render(), "mixed/render.exe", FAR_FUTURE));
    assert!(!is_identified(&render(), "mixed/render.exe", 5), "no checksum, and written since");
    assert!(!is_identified(&render(), "mixed/viewer.exe", -60), "another size");
}

#[test]
fn damage_that_the_copy_leaves_out_is_counted_in_its_header() {
    let machine = Pretend::new();
    let mut raw = run_of_render(unmerged()).finish(100 * MS);
    raw.truncate(raw.len() - 16_000);
    let (merged, events) = merged(&machine, &raw);
    assert!(merged.buffers_lost > 0 && events.len() > 79);
    assert_eq!(EtlFile::open(&machine.output()).unwrap().header.buffers_lost, merged.buffers_lost);
}

#[test]
#[ignore = "needs ../shared"]
fn every_record_of_a_real_trace_survives() {
    let real = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces/bigfiles-slow-ppt-win7.etl");
    let machine = Pretend::new();
    let (_, mut ours) = merged(&machine, &fs::read(&real).unwrap());
    let mut theirs = read(&real);
    // Four volumes and the system's folders.
    export(&machine.output(), "real", theirs.len() + 5);
    ours.retain(|event| !is_added(event));
    theirs.retain(|event| !is_added(event));
    assert!(ours.len() > 100_000 && ours[1..] == theirs[1..]);
}
