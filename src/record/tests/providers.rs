use super::pretend::{COMMAND_PID, Fault, Pretend, REGISTERED, run_of_render, unmerged};
use super::reports::{query, texts};
use super::synthetic::{Logged, MS, Payload, Process, Trace, guid};
use super::{of_kind, read};
use crate::etl::{EventKey, Guid};
use crate::events::provider::{CLR_RUNDOWN, CLR_RUNTIME};
use crate::record::machine::TIMED_OUT;
use crate::record::plan::{MAIN_LOGGER, RUNDOWN_LOGGER};
use crate::record::{Options, Profile, Provider};

/// The example of Microsoft's page on `TRACELOGGING_DEFINE_PROVIDER`.
const HASHED: (&str, Guid) = ("MyCompany.MyComponent", Guid(0xce5fa4ea_ab00_5402_8b76_9f76ac858fb5));

fn logging(machine: &Pretend, providers: &[&str]) -> Options {
    Options { providers: providers.iter().map(|text| text.parse().unwrap()).collect(), ..machine.options() }
}

/// Without those that come with the profile.
fn enabled(machine: &Pretend) -> Vec<(&'static str, Guid)> {
    let state = machine.state.borrow();
    let asked_for = state.enabled.iter().filter(|(_, provider)| !provider.is_default);
    asked_for.map(|(logger, provider)| (*logger, provider.guid())).collect()
}

#[test]
fn a_name_is_well_known_or_registered_or_else_gives_its_own_guid() {
    let machine = Pretend::new();
    let (win32k, literal) = (Guid(0x8c416c79_d49b_4f01_a467_e56d3aa8234c), "{00000001-0002-0003-0004-00000000000A}");
    machine.record(logging(&machine, &["microsoft-windows-win32k", "Contoso-Driver", HASHED.0, literal])).unwrap();
    let expected = [win32k, REGISTERED, HASHED.1, Guid(0x00000001_0002_0003_0004_00000000000a)];
    assert_eq!(enabled(&machine)[..4], expected.map(|guid| (MAIN_LOGGER, guid)));
    assert!(machine.said().contains("MyCompany.MyComponent logged no events; check the name"), "{}", machine.said());
    assert_eq!("*mycompany.mycomponent".parse::<Provider>().unwrap().guid(), HASHED.1);
}

#[test]
fn keywords_level_and_stacks_may_each_be_given() {
    let parts = |text: &str| text.parse().map(|it: Provider| (it.keywords, it.level, it.has_stacks)).unwrap();
    assert_eq!(parts("A"), (u64::MAX, 5, false));
    assert_eq!(parts("A:0x10:4:'stack'"), (16, 4, true));
    assert_eq!(parts("A:10"), (10, 5, false));
    assert_eq!(parts("dotnet:::stack"), (0xb9, 5, true));
}

#[test]
fn methods_compiled_before_the_recording_get_their_names_from_a_rundown_after_it() {
    const CODE: u64 = 0x7ff8_0000_0000;
    for ring in [None, Some(64 << 20)] {
        let [mut main, mut later] = [(); 2].map(|()| Trace::with(unmerged()));
        for trace in [&mut main, &mut later] {
            trace.existing(Process::new(COMMAND_PID, "render.exe"), &[201], &[]);
        }
        for ms in 10..20 {
            main.at(ms * MS).sample_with_stack(201, &[CODE + 8]);
        }
        later.at(700 * MS).by(201).method_rundown(CODE..CODE + 64, "Shop.Cart", "Total");
        let machine = Pretend::new();
        machine.state.borrow_mut().main_trace = main.finish(20 * MS);
        machine.state.borrow_mut().rundown_trace = later.finish(900 * MS);
        machine.record(Options { ring, profile: Profile::Memory, ..logging(&machine, &["dotnet"]) }).unwrap();

        assert_eq!(enabled(&machine), [(MAIN_LOGGER, CLR_RUNTIME), (RUNDOWN_LOGGER, CLR_RUNDOWN)]);
        let state = machine.state.borrow();
        assert!(state.enabled[0].1.has_stacks && state.started[1].flags.is_empty() == ring.is_none());
        assert_eq!(texts(&query(&machine, "hotspots", crate::Options::new()), "function")[0], "Shop.Cart.Total");
        assert!(read(&machine.output()).iter().all(|event| event.time_ns as u64 <= 20 * MS));
        assert_eq!(machine.files_written(), ["trace.etl"]);
    }
}

#[test]
fn a_ring_gets_the_manifests_that_it_overwrote_and_nothing_else_that_came_later() {
    let (machine, provider) = (Pretend::new(), guid(HASHED.1.0));
    let mut later = Trace::with(unmerged());
    later.at(500 * MS).event(provider, (0xfffe, 0xfe, 0), &[], Payload::new(8).str("manifest"));
    later.at(501 * MS).event(provider, (1, 0, 0), &[], Payload::new(8));
    machine.state.borrow_mut().rundown_trace = later.finish(900 * MS);
    machine.record(Options { ring: Some(64 << 20), ..logging(&machine, &[HASHED.0]) }).unwrap();
    assert_eq!(enabled(&machine), [(MAIN_LOGGER, HASHED.1), (RUNDOWN_LOGGER, HASHED.1), (RUNDOWN_LOGGER, CLR_RUNDOWN)]);
    let events = read(&machine.output());
    let count = |id, opcode| of_kind(&events, EventKey::Manifest { provider: HASHED.1, id, opcode }).len();
    assert_eq!((count(0xfffe, 0xfe), count(1, 0)), (1, 0));
}

/// Event 7 is `Reset`, with one number, `Cause`, whose value 2 is `Timeout`.
fn install_manifest(machine: &Pretend) {
    const TEXTS_AT: u32 = 136;
    const UINT32: u16 = 8;
    let texts = ["Contoso-Driver", "Reset", "Cause", "Causes"];
    let at = |index: usize| TEXTS_AT + texts[..index].iter().map(|text| 2 * text.len() as u32 + 2).sum::<u32>();
    let ids = Payload::new(8).bytes(&guid(REGISTERED.0)).zeros(16).u16(7).zeros(14).u32(0);
    let header = ids.u32(at(0)).zeros(12).u32(at(1)).zeros(28).u32(1).u32(1).u32(0);
    let property = header.u32(0).u32(at(2)).u16(UINT32).u16(UINT32).u32(at(3)).u16(1).u16(4).u32(0);
    let map = Payload::new(8).u32(24).u32(1).u32(1).u32(0).u32(38).u32(2).wstr("Causes").wstr("Timeout");
    let mut state = machine.state.borrow_mut();
    state.schemas.insert((REGISTERED, 7, 0), texts.into_iter().fold(property, Payload::wstr).bytes);
    state.maps.insert((REGISTERED, "Causes".into()), map.bytes);
}

#[test]
fn the_layouts_of_a_registered_providers_events_are_copied_in_once() {
    let (machine, mut trace) = (Pretend::new(), run_of_render(unmerged()));
    install_manifest(&machine);
    for ms in [20, 30] {
        trace.at(ms * MS).cpu(1).by(201).event(guid(REGISTERED.0), (7, 0, 0), &[], Payload::new(8).u32(2));
    }
    machine.state.borrow_mut().main_trace = trace.finish(100 * MS);
    machine.record(logging(&machine, &["Contoso-Driver"])).unwrap();
    assert!(!machine.said().contains("warning"), "{}", machine.said());
    let (events, schemas) = (read(&machine.output()), Guid(0xbbccf6c1_6cd1_48c4_80ff_839482e37671));
    assert_eq!([32, 33].map(|opcode| of_kind(&events, EventKey::Classic { provider: schemas, opcode }).len()), [1, 1]);
    let log = query(&machine, "log", crate::Options::new());
    assert_eq!(texts(&log, "event"), ["Reset"; 2]);
    assert_eq!(texts(&log, "fields"), [r#"{"Cause":"Timeout"}"#; 2]);
}

#[test]
fn a_program_that_is_slow_to_answer_costs_only_a_warning_about_the_rundown() {
    let machine = Pretend::new();
    machine.state.borrow_mut().broken_call = Some(("enable", Fault::Error(TIMED_OUT)));
    assert_eq!(machine.record(logging(&machine, &["dotnet"])).unwrap(), 7);
    assert!(machine.said().contains("cannot complete the list of .NET methods") && machine.output().exists());
}

#[test]
fn the_default_holds_what_findings_need_and_says_so_even_if_no_window_froze() {
    let recorded = |machine: &Pretend| {
        let table = crate::Trace::open(machine.output()).unwrap().table("trace", &crate::Options::new()).unwrap();
        texts(&table, "recorded").concat()
    };
    let machine = Pretend::new();
    machine.record(machine.options()).unwrap();
    let state = machine.state.borrow();
    let keywords =
        state.enabled.iter().map(|(logger, it)| (*logger, it.guid().to_string()[..8].to_owned(), it.keywords));
    let expected =
        [(MAIN_LOGGER, "e13c0d23", 0x99), (MAIN_LOGGER, "8c416c79", 0x4_0000), (RUNDOWN_LOGGER, "a669021c", 0x118)];
    assert_eq!(Vec::from_iter(keywords), expected.map(|(logger, guid, keywords)| (logger, guid.to_owned(), keywords)));
    assert_eq!(state.started[0].flags.iter().fold(0, |all, flag| all | flag.bits) & 0x60, 0x60, "DPCs and ISRs");
    assert!(!machine.said().contains("warning") && recorded(&machine).contains("window_delays"), "{}", machine.said());

    let refusing = Pretend::new();
    refusing.state.borrow_mut().broken_call = Some(("enable", Fault::Error(31)));
    assert_eq!(refusing.record(refusing.options()).unwrap(), 7);
    assert!(refusing.said().contains("cannot turn on dotnet") && !recorded(&refusing).contains("window_delays"));
}

#[test]
fn javascripts_functions_from_before_a_recording_get_their_names_after_it() {
    const CODE: u64 = 0x5000_0000;
    for ring in [None, Some(64 << 20)] {
        let [mut main, mut later] = [(); 2].map(|()| Trace::with(unmerged()));
        for trace in [&mut main, &mut later] {
            trace.existing(Process::new(COMMAND_PID, "render.exe"), &[201], &[]);
        }
        for ms in 10..20 {
            main.at(ms * MS).sample_with_stack(201, &[CODE + 8]);
        }
        let listed = Logged { id: 5, ..Logged::function_compiled(8, CODE..CODE + 64, 3, 12, "parse") };
        later.at(700 * MS).by(201).log(&listed);
        let machine = Pretend::new();
        machine.state.borrow_mut().main_trace = main.finish(20 * MS);
        machine.state.borrow_mut().rundown_trace = later.finish(900 * MS);
        machine.record(Options { ring, ..logging(&machine, &["Microsoft-JScript"]) }).unwrap();
        assert!(machine.has_called("capture_state"));
        assert_eq!(texts(&query(&machine, "hotspots", crate::Options::new()), "function")[0], "parse");
    }
}
