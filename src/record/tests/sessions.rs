use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::pretend::{Fault, Pretend, run_of_render, unmerged};
use super::synthetic::{self, MS};
use super::{kernel, of_kind, read};
use crate::events::provider::PERF_INFO;
use crate::events::system;
use crate::record::Options;
use crate::record::machine::{DISK_FULL, Machine, NOT_ALL_ASSIGNED};
use crate::record::plan::MAIN_LOGGER;

const RING: Option<u64> = Some(64 << 20);

fn samples(machine: &Pretend) -> usize {
    of_kind(&read(&machine.output()), kernel(PERF_INFO, 46)).len()
}

fn without_command(machine: &Pretend) -> Options {
    Options { command: Vec::new(), ..machine.options() }
}

#[test]
fn the_command_runs_only_once_all_is_ready_and_its_status_is_passed_on() {
    let machine = Pretend::new();
    machine.during_pause(1, |machine| assert_eq!(machine.state.borrow().interval, 2500));
    assert_eq!(machine.record(machine.options()).unwrap(), 7);
    let first = ["allow_profiling", "catch_interrupts", "sample_interval", "set_sample_interval", "start"];
    assert_eq!(
        machine.state.borrow().calls[..9],
        [&first[..], &["walk_stacks", "enable", "enable", "launch"]].concat()
    );
    assert!(machine.is_as_found());
    assert_eq!(machine.files_written(), ["trace.etl"]);
    assert_eq!(samples(&machine), 2 * 79);
    assert!(!machine.said().contains("warning") && !machine.said().contains("error"), "{}", machine.said());
}

#[test]
fn whichever_call_fails_or_panics_the_machine_is_left_as_found_and_the_recording_is_kept() {
    for ring in [None, RING] {
        let options = |machine: &Pretend| Options {
            ring,
            providers: ["dotnet", "Microsoft-Windows-Win32k", "Contoso-Driver"]
                .map(|name| name.parse().unwrap())
                .into(),
            counters: ["TotalCycles", "CacheMisses@65536"].map(|name| name.parse().unwrap()).into(),
            ..machine.options()
        };
        let rehearsal = Pretend::new();
        rehearsal.record(options(&rehearsal)).unwrap();
        let calls = rehearsal.state.borrow().calls.clone();
        let launch = calls.iter().position(|&call| call == "launch").unwrap();
        assert!(
            calls.contains(&"stop") && calls.contains(&"is_running") && calls.contains(&"save_ring") == ring.is_some()
        );
        for (call, fault) in (0..calls.len()).flat_map(|call| [(call, Fault::Error(31)), (call, Fault::Panic)]) {
            let case = format!("{fault:?} at call {call}, {}, with ring {ring:?}", calls[call]);
            let machine = Pretend::new();
            machine.state.borrow_mut().fault_at_call = Some((call, fault));
            let result = catch_unwind(AssertUnwindSafe(|| machine.record(options(&machine))));
            assert!(machine.is_as_found() && !machine.control().has_job(), "{case}");
            if call <= launch {
                assert!(!matches!(result, Ok(Ok(_))) && machine.files_written().is_empty(), "{case}");
            } else {
                assert_eq!(machine.files_written(), ["trace.etl"], "{case}");
                assert!(samples(&machine) >= 2 * 79, "{case}");
            }
        }
    }
}

#[test]
fn without_elevation_nothing_is_run() {
    let machine = Pretend::new();
    machine.state.borrow_mut().broken_call = Some(("allow_profiling", Fault::Error(NOT_ALL_ASSIGNED)));
    assert!(machine.record(machine.options()).unwrap_err().to_string().contains("Run as administrator"));
    assert_eq!(machine.state.borrow().calls, ["allow_profiling"]);
}

#[test]
fn without_a_rate_the_machines_is_not_touched() {
    let machine = Pretend::new();
    machine.record(Options { rate: None, ..machine.options() }).unwrap();
    assert!(!machine.has_called("set_sample_interval"));
}

#[test]
fn a_file_is_replaced_only_with_force_and_only_by_a_trace() {
    let machine = Pretend::new();
    fs::write(machine.output(), "precious").unwrap();
    assert!(machine.record(machine.options()).unwrap_err().to_string().contains("--force"));
    assert!(!machine.has_called("start"));

    let forced = Options { force: true, duration: Some(Duration::ZERO), ..without_command(&machine) };
    let trace = std::mem::take(&mut machine.state.borrow_mut().main_trace);
    assert!(machine.record(forced.clone()).unwrap_err().to_string().contains("wrote no trace"));
    assert_eq!(fs::read(machine.output()).unwrap(), b"precious");

    machine.state.borrow_mut().main_trace = trace;
    machine.record(forced).unwrap();
    assert_eq!(samples(&machine), 2 * 79);
}

#[test]
fn a_file_that_appears_meanwhile_is_not_replaced_either() {
    let machine = Pretend::new();
    machine.during_pause(1, |machine| fs::write(machine.output(), "precious").unwrap());
    machine.record(machine.options()).unwrap();
    assert_eq!(fs::read(machine.output()).unwrap(), b"precious");
    assert!(machine.said().contains("kept as") && machine.said().contains("trace.etl.merging"));
    assert!(read(&machine.output().with_added_extension("merging")).len() > 2 * 79);
}

#[test]
fn a_folder_that_cannot_be_written_to_is_found_before_a_ring_starts() {
    let machine = Pretend::new();
    let output = machine.output().join("missing").join("trace.etl");
    assert!(machine.record(Options { ring: RING, output, ..machine.options() }).is_err());
    assert!(!machine.has_called("start"));
}

#[test]
fn ctrl_c_saves_the_trace_and_a_second_one_ends_the_wait_for_the_command() {
    let machine = Pretend::new();
    machine.during_pause(2, |machine| machine.state.borrow_mut().is_interrupted = true);
    machine.during_pause(5, |machine| {
        assert!(machine.is_as_found() && machine.output().exists());
        machine.state.borrow_mut().is_interrupted = true;
    });
    assert_eq!(machine.record(machine.options()).unwrap_err().to_string(), "render is still running");
}

#[test]
fn another_shell_can_mark_and_stop_but_not_record() {
    let machine = Pretend::new();
    assert!(machine.in_a_shell(|shell| shell.mark("early")).unwrap_err().to_string().contains("no recording"));
    machine.during_pause(1, |machine| {
        for (ms, text) in [(40, "größe \"2\"\n"), (20, "first"), (500, "too late")] {
            machine.state.borrow_mut().now_ns = ms * MS;
            machine.in_a_shell(|shell| shell.mark(text)).unwrap();
        }
        assert!(machine.record(machine.options()).unwrap_err().to_string().contains("running already"));
        assert!(!machine.has_called("stop"));
    });
    machine.during_pause(3, |machine| machine.control().request_stop().unwrap());
    assert_eq!(machine.record(without_command(&machine)).unwrap(), 0);
    assert_eq!(machine.state.borrow().pauses, 3);

    let events = read(&machine.output());
    let marks = of_kind(&events, kernel(PERF_INFO, 34));
    let marks: Vec<_> = marks.iter().map(|mark| (mark.time_ns as u64, system::mark(&mark.record()))).collect();
    assert_eq!(marks, [(20 * MS, "first".to_owned()), (40 * MS, "größe \"2\"\n".to_owned())]);
    assert!(machine.said().contains("outside the time recorded: 1"));
    assert!(machine.in_a_shell(|shell| shell.stop()).unwrap_err().to_string().contains("no recording"));
}

#[test]
fn stop_returns_once_the_other_run_has_finished_and_tells_how_it_went() {
    for outcome in [Ok(vec!["Saved it".to_owned()]), Err("the disk is full".to_owned())] {
        let machine = Pretend::new();
        let (lock, told) = (
            machine.control().try_lock().unwrap(),
            outcome.clone().map(|lines| lines.into_iter().map(crate::record::Line::Progress).collect()),
        );
        machine.during_pause(4, move |machine| {
            assert!(machine.control().is_stop_requested());
            machine.control().end_job(&told).unwrap();
            drop(lock);
        });
        let result = machine.in_a_shell(|shell| shell.stop());
        assert_eq!(result.map(|()| vec![machine.said()]).map_err(|error| error.to_string()), outcome);
        assert!(!machine.has_called("allow_profiling"));
    }
}

/// Leaves things as a run does that is killed in its first pause.
fn kill_a_run(ring: Option<u64>) -> Pretend {
    let machine = Pretend::new();
    machine.during_pause(1, |machine| {
        let job = machine.control().folder.join("job.json");
        let (notes, loggers) = (fs::read(&job).unwrap(), machine.state.borrow().loggers.clone());
        machine.control().request_stop().unwrap();
        machine.during_pause(2, move |machine| {
            fs::remove_file(machine.output()).unwrap();
            fs::write(job, notes).unwrap();
            let mut state = machine.state.borrow_mut();
            (state.loggers, state.interval) = (loggers, 2500);
        });
    });
    machine.record(Options { ring, ..machine.options() }).unwrap();
    assert!(!machine.is_as_found() && machine.files_written().is_empty());
    machine
}

#[test]
fn a_killed_runs_recording_is_saved_by_stop_or_by_the_next_run() {
    for ring in [None, RING] {
        let machine = kill_a_run(ring);
        machine.in_a_shell(|shell| shell.stop()).unwrap();
        assert!(machine.is_as_found() && samples(&machine) == 2 * 79);

        let machine = kill_a_run(ring);
        let output = machine.output().with_file_name("next.etl");
        assert_eq!(machine.record(Options { output: output.clone(), ..machine.options() }).unwrap(), 7);
        assert!(machine.is_as_found() && samples(&machine) == 2 * 79 && output.exists());
    }
}

#[test]
fn a_logger_that_will_not_stop_is_reported_and_left_for_the_next_run() {
    let machine = Pretend::new();
    machine.state.borrow_mut().broken_call = Some(("stop", Fault::Error(31)));
    let error = machine.record(Options { duration: Some(Duration::ZERO), ..without_command(&machine) }).unwrap_err();
    assert!(error.to_string().contains("still running"));
    machine.state.borrow_mut().broken_call = None;
    machine.in_a_shell(|shell| shell.stop()).unwrap();
    assert!(machine.is_as_found() && samples(&machine) == 2 * 79);
}

#[test]
fn another_users_logger_is_left_alone() {
    let machine = Pretend::new();
    machine.state.borrow_mut().loggers.insert(MAIN_LOGGER.into(), None);
    assert!(machine.record(machine.options()).unwrap_err().to_string().contains("logman stop etl-analyze -ets"));
    assert!(!machine.has_called("stop") && !machine.control().has_job());
}

#[test]
fn when_a_full_disk_stops_the_logger_its_file_is_kept() {
    let machine = Pretend::new();
    machine.during_pause(2, |machine| machine.clone().stop(MAIN_LOGGER).unwrap());
    assert!(machine.record(without_command(&machine)).unwrap_err().to_string().contains("the disk is full"));
    assert!(machine.is_as_found() && samples(&machine) == 2 * 79);
}

#[test]
fn when_the_merge_cannot_be_written_the_recording_is_kept_as_it_is() {
    let machine = Pretend::new();
    machine.during_pause(1, |machine| fs::create_dir(machine.output().with_added_extension("merging")).unwrap());
    assert_eq!(machine.record(machine.options()).unwrap(), 7);
    assert_eq!(fs::read(machine.output()).unwrap(), machine.state.borrow().main_trace);
    assert!(machine.said().contains("kept as Windows wrote it"));
}

#[test]
fn a_ring_that_cannot_be_saved_is_still_stopped() {
    let machine = Pretend::new();
    machine.state.borrow_mut().broken_call = Some(("save_ring", Fault::Error(DISK_FULL)));
    let options = Options { ring: RING, duration: Some(Duration::ZERO), ..without_command(&machine) };
    assert!(machine.record(options).unwrap_err().to_string().contains("Free some space"));
    assert!(machine.is_as_found() && machine.files_written().is_empty());
}

#[test]
fn lost_events_are_reported_with_what_to_change() {
    let machine = Pretend::new();
    let lossy = synthetic::Options { events_lost: 1234, buffers_lost: 5, ..unmerged() };
    machine.state.borrow_mut().main_trace = run_of_render(lossy).finish(100 * MS);
    machine.record(Options { buffers: Some(100), ..machine.options() }).unwrap();
    assert!(machine.said().contains("lost 1234 events and 5 buffers") && machine.said().contains("--buffers 200"));
}

#[test]
fn all_but_the_samples_is_recorded_while_another_program_holds_their_timer() {
    use super::pretend::unmerged;
    use super::synthetic::{MS, Process, Trace};
    for (is_timer_taken, broken_call, words) in [
        (true, None, "another program held"),
        (true, Some(("set_sample_interval", Fault::Error(170))), "VTune"),
        (false, None, "virtual machines"),
    ] {
        let (machine, mut trace) = (Pretend::new(), Trace::with(unmerged()));
        trace.existing(Process::new(100, "viewer.exe"), &[101], &[]);
        let mut state = machine.state.borrow_mut();
        (state.is_timer_taken, state.broken_call, state.main_trace) = (is_timer_taken, broken_call, trace.finish(MS));
        drop(state);
        assert_eq!(machine.record(machine.options()).unwrap(), 7);
        assert!(machine.said().contains("took no CPU samples") && machine.said().contains(words), "{}", machine.said());
        assert!(machine.output().exists() && machine.is_as_found());
    }
    let machine = Pretend::new();
    machine.state.borrow_mut().is_timer_taken = true;
    let only_samples = Options { profile: crate::record::Profile::Cpu, ..machine.options() };
    assert!(machine.record(only_samples).unwrap_err().to_string().contains("antivirus"));
}

#[test]
fn a_recording_of_another_account_is_not_denied_to_exist() {
    let machine = Pretend::new();
    machine.state.borrow_mut().broken_call = Some(("is_running", Fault::Error(5)));
    for error in [machine.in_a_shell(|shell| shell.stop()), machine.in_a_shell(|shell| shell.mark("here"))] {
        assert!(error.unwrap_err().to_string().contains("Administrator protection"));
    }
}
