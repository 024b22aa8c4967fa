//! The stacks of providers' events that are not all in the event.

use crate::scenes::{A, B, C, DRIVER, EXE, HELPER, KERNEL, MAIN, app, finish};
use crate::support::TraceFile;
use crate::synthetic::logged::INFO;
use crate::synthetic::{Header, Logged, MS, Trace};

fn event(name: &str) -> Logged {
    Logged::traced("App", name, INFO)
}

/// Innermost first.
fn modules(file: &TraceFile, event: &str) -> String {
    let frames = "log JOIN stacks USING (stack_id) JOIN frames USING (frame_id)";
    let rows = file.sql(&format!("SELECT module, depth FROM {frames} WHERE event = '{event}' ORDER BY depth"));
    rows.texts("module").join(" ")
}

/// Windows says what a key stood for as it leaves the cache.
fn evict(trace: &mut Trace, time: u64, key: u64, frames: &[u64]) {
    let at = trace.at(time);
    let payload = at.payload().pointer(key).pointers(frames);
    at.kernel(Header::PerfInfo, (0x18, 35, 2), payload);
}

#[test]
fn a_late_user_half_goes_to_the_event_with_its_id() {
    let mut trace = app();
    let first_half = |name, stack_match_id, stack| Logged { stack, stack_match_id, ..event(name) };
    trace.at(MS).by(MAIN).log(&first_half("Read", 1, vec![DRIVER, KERNEL]));
    trace.at(2 * MS).by(HELPER).log(&first_half("Write", 2, Vec::new()));
    trace.at(3 * MS).by(HELPER).log(&Logged::late_user_half(2, vec![B, EXE]));
    trace.at(4 * MS).cpu(1).by(MAIN).log(&Logged::late_user_half(1, vec![A, EXE]));
    trace.at(5 * MS).by(MAIN).log(&first_half("Lost", 3, vec![KERNEL]));
    let file = finish(trace, 10);
    assert_eq!(modules(&file, "Read"), "net.sys ntoskrnl.exe a.dll app.exe");
    assert_eq!(modules(&file, "Write"), "b.dll app.exe");
    assert_eq!(modules(&file, "Lost"), "ntoskrnl.exe");
}

#[test]
fn a_key_stands_for_the_next_stack_that_is_defined_under_it() {
    let mut trace = app();
    trace.at(MS).by(MAIN).log(&Logged { stack_key: 0x80, ..event("First") });
    evict(&mut trace, 2 * MS, 0x80, &[A, EXE]);
    trace.at(3 * MS).by(MAIN).log(&Logged { stack_key: 0x80, stack_match_id: 5, ..event("Second") });
    trace.at(4 * MS).by(MAIN).log(&Logged { stack_key: 0x90, ..Logged::late_user_half(5, Vec::new()) });
    evict(&mut trace, 5 * MS, 0x80, &[DRIVER, KERNEL]);
    evict(&mut trace, 5 * MS, 0x90, &[C, EXE]);
    let file = finish(trace, 10);
    assert_eq!(modules(&file, "First"), "a.dll app.exe");
    assert_eq!(modules(&file, "Second"), "net.sys ntoskrnl.exe c.dll app.exe");
}
