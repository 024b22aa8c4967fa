use super::pretend::{Fault, Pretend};
use super::synthetic::Payload;
use super::{kernel, of_kind, read};
use crate::events::provider::PERF_INFO;
use crate::record::Options;

fn counting(machine: &Pretend, counters: &[&str]) -> Options {
    Options { rate: None, counters: counters.iter().map(|text| text.parse().unwrap()).collect(), ..machine.options() }
}

#[test]
fn counters_are_read_or_sampled_and_named_in_the_trace() {
    let machine = Pretend::new();
    machine.during_pause(1, |machine| assert_eq!(machine.state.borrow().counter_intervals, [(10, 65_536)].into()));
    machine.record(counting(&machine, &["instructionretired", "CacheMisses@65536", "TotalCycles"])).unwrap();
    assert!(machine.is_as_found());
    let state = machine.state.borrow();
    assert_eq!((&state.counted[..], &state.sampled[..]), (&[25, 19][..], &[10][..]));
    let before = ["list_counters", "sample_interval", "set_sample_interval", "choose_sampled_counters"];
    let after = ["start", "walk_stacks", "count_on_switches", "log_counter_samples", "enable", "enable", "launch"];
    assert_eq!(state.calls[2..13], [&before[..], &after].concat());
    let stacks = state.started[0].flags.iter().filter_map(|flag| flag.stack);
    assert!(stacks.map(|stack| (stack.group, stack.opcode)).any(|event| event == (PERF_INFO, 47)));

    let events = read(&machine.output());
    let has = |opcode, payload: Payload| {
        of_kind(&events, kernel(PERF_INFO, opcode)).iter().any(|it| it.payload == payload.bytes)
    };
    assert!(has(48, Payload::new(8).u32(2).wstr("InstructionRetired").wstr("TotalCycles")));
    assert!(has(73, Payload::new(8).u32(10).u32(65_536).u32(65_536).wstr("CacheMisses")));
}

#[test]
fn a_counter_that_the_machine_lacks_is_refused_with_those_that_it_has() {
    let machine = Pretend::new();
    let refusal = |counter| machine.record(counting(&machine, &[counter])).unwrap_err().to_string();
    assert!(refusal("LLCMisses").ends_with("called LLCMisses. It has CacheMisses, TotalCycles, InstructionRetired"));
    assert!(refusal("CacheMisses@100").contains("every 4096 to 2147483648 events"));
    machine.state.borrow_mut().is_virtual = true;
    assert!(refusal("CacheMisses").contains("none but the timer. A virtual machine"));
    assert!(!machine.has_called("start") && machine.files_written().is_empty());
}

#[test]
fn counters_that_are_taken_are_named_as_the_cause() {
    let machine = Pretend::new();
    machine.state.borrow_mut().broken_call = Some(("count_on_switches", Fault::Error(170)));
    assert!(machine.record(counting(&machine, &["TotalCycles"])).unwrap_err().to_string().contains("another profiler"));
    assert!(machine.is_as_found() && !machine.has_called("launch"));
}
