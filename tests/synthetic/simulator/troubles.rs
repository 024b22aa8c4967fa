//! The steps by which programs get into trouble: spinning, polling, sent messages, drivers and the like.

use std::rc::Rc;

use super::super::{Logged, reason};
use super::script::{Action, FileCall, Script};
use super::windows;

impl Script {
    /// Computes below these frames, innermost first, which the current stack called.
    pub fn compute_under(self, frames: &[u64], time: u64) -> Self {
        self.step(frames, Action::Compute(time, Rc::new([])))
    }

    /// Yields in a loop until the event has a signal.
    pub fn spin_until(self, event: &str) -> Self {
        self.step(&[], Action::Poll(event.into(), None))
    }

    /// Sleeps again and again until the event has a signal.
    pub fn poll_until(self, event: &str, period: u64) -> Self {
        self.step(windows::SLEEP_CALL, Action::Poll(event.into(), Some(period)))
    }

    pub fn wait_for_beat(self, period: u64) -> Self {
        self.step(windows::WAIT_CALL, Action::NextBeat(period))
    }

    /// Waits for an event that never comes, until its time is up.
    pub fn time_out(self, time: u64) -> Self {
        self.step(windows::WAIT_CALL, Action::Delay { time, reason: reason::USER_REQUEST, kind: "idle" })
    }

    /// Waits on a socket for an answer from another machine.
    pub fn receive(self, time: u64) -> Self {
        self.step(windows::RECEIVE_CALL, Action::Delay { time, reason: reason::USER_REQUEST, kind: "network" })
    }

    /// A message loop, to which the user brings something after `time`.
    pub fn get_input(self, time: u64) -> Self {
        self.step(windows::GET_MESSAGE_CALL, Action::Delay { time, reason: reason::WINDOW_MESSAGE, kind: "ui" })
    }

    pub fn get_message(self, queue: &str) -> Self {
        self.wait_as(windows::GET_MESSAGE_CALL, queue, reason::WINDOW_MESSAGE, "ui")
    }

    pub fn send_message(self, queue: &str, answer: &str) -> Self {
        self.signal(queue).wait_as(windows::SEND_MESSAGE_CALL, answer, reason::WINDOW_MESSAGE, "sent")
    }

    /// Closes a file, and waits in the filter at this address until a scanner has answered.
    pub fn close_through_scanner(self, path: &str, filter: u64, [requests, answers]: [&str; 2]) -> Self {
        let frames = [&[filter], windows::FILTER_MANAGER_CALL].concat();
        self.step(&frames, Action::FileStarts(path.into(), FileCall::Close))
            .step(&frames, Action::Signal(requests.into()))
            .wait_as(&frames, answers, reason::EXECUTIVE, "file")
            .step(&frames, Action::FileEnds { status: 0 })
    }

    pub fn compute_in_filter(self, filter: u64, time: u64) -> Self {
        self.compute_under(&[&[filter], windows::FILTER_MANAGER_CALL].concat(), time)
    }

    /// A DPC with this routine takes the thread's CPU.
    pub fn interrupted(self, routine: u64, time: u64) -> Self {
        self.step(&[], Action::Interrupt(time, routine))
    }

    /// The thread collects garbage itself.
    pub fn collect_garbage(self, number: u32, time: u64) -> Self {
        const FOR_THE_COLLECTOR: u32 = 1;
        let paused = self.log(Logged::suspension_begins(FOR_THE_COLLECTOR));
        let collecting = paused.log(Logged::collection_begins(number, 2, 0, false));
        collecting.compute_under(&[windows::POOL_WORKER], time).log(Logged::restart_ends())
    }

    pub fn machine_stands_still(self, time: u64) -> Self {
        self.step(&[], Action::Standstill(time))
    }
}
