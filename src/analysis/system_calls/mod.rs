//! Names the system call of a wait without symbols, from the place in ntdll to which it returns.
//!
//! ntdll's stubs lie at even steps in the order of their numbers, and some wait reasons come from known calls. So two
//! waits that agree on where the stubs begin give the names of all the others.

mod numbers;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::events::WaitReason;
use crate::model::{Code, ImageId, Location, Model, Place, StackId, ThreadState, Timeline, Timelines};
use numbers::*;

/// The calls that each of these reasons can come from, among those with fixed numbers.
const ANCHORS: [(WaitReason, usize); 6] = [
    (WaitReason::USER_REQUEST, WAIT_FOR_SINGLE_OBJECT),
    (WaitReason::USER_REQUEST, WAIT_FOR_MULTIPLE_OBJECTS),
    (WaitReason::WR_QUEUE, REMOVE_IO_COMPLETION),
    (WaitReason::WR_LPC_RECEIVE, REPLY_WAIT_RECEIVE_PORT),
    (WaitReason::WR_LPC_REPLY, REQUEST_WAIT_REPLY_PORT),
    (WaitReason::DELAY_EXECUTION, DELAY_EXECUTION),
];

/// How the stubs of one kind of ntdll lie.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Layout {
    step: i64,
    /// The call whose stub is not of the usual size, and how far that moves those after it.
    odd_call: usize,
    shift: i64,
}

const X64: Layout = Layout { step: 32, odd_call: QUERY_SYSTEM_TIME, shift: -16 };
const WOW64: Layout = Layout { step: 16, odd_call: QUERY_INFORMATION_PROCESS, shift: 32 };
/// No trace has confirmed it, so it names nothing. It keeps chance from fitting [`X64`] to such a file.
const ARM64: Layout = Layout { step: 16, odd_call: 0, shift: 0 };

impl Layout {
    /// Those that the ntdll at `path` may have.
    fn candidates(path: &str) -> &'static [Self] {
        if path.to_ascii_lowercase().contains(r"\syswow64\") { &[WOW64] } else { &[X64, ARM64] }
    }

    fn distance(self, number: usize) -> i64 {
        number as i64 * self.step + if number > self.odd_call { self.shift } else { 0 }
    }
}

/// What the waits that return to one place in ntdll have in common.
#[derive(Default)]
struct Stub {
    reasons: BTreeSet<WaitReason>,
    /// Whether anything but ntdll itself, or WOW64 on its behalf, calls it.
    has_outside_caller: bool,
}

#[derive(Default)]
pub struct SystemCalls {
    by_place: FxHashMap<(ImageId, u32), String>,
    /// For each image.
    roles: Vec<Role>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Kernel,
    Ntdll,
    /// It passes a 32-bit program's calls on to the kernel.
    Wow64,
    Other,
}

impl SystemCalls {
    pub fn find(model: &Model, code: &Code, timelines: &Timelines) -> Self {
        let role = |(image, &is_kernel): (&crate::model::Image, &bool)| match image.name.to_lowercase().as_str() {
            _ if is_kernel => Role::Kernel,
            "ntdll.dll" => Role::Ntdll,
            "wow64.dll" | "wow64cpu.dll" => Role::Wow64,
            _ => Role::Other,
        };
        let roles = code.modules.images.iter().zip(&code.modules.is_kernel).map(role).collect();
        let mut calls = Self { by_place: code.modules.system_calls.clone(), roles };
        if calls.by_place.is_empty() && model.info.os_build >= FIRST_BUILD {
            for (image, stubs) in calls.stubs(code, timelines) {
                let path = &code.modules.images[image].path;
                let named = name_stubs(path, &stubs).into_iter().chain(all_stubs(path, &stubs));
                calls.by_place.extend(named.map(|(offset, name)| ((image, offset), name.to_owned())));
            }
        }
        calls
    }

    /// Otherwise a call without a name may be any call.
    pub fn knows_any(&self) -> bool {
        !self.by_place.is_empty()
    }

    pub fn at(&self, location: Location) -> Option<&str> {
        let Place::Image(image, offset) = location.place() else { return None };
        self.by_place.get(&(image, offset)).map(String::as_str)
    }

    /// The place to which the system call of a stack returns, and its caller. `locations` begin with the innermost.
    pub fn stub_of(&self, locations: impl Iterator<Item = Location>) -> Option<(Location, Option<Location>)> {
        let role = |location: &Location| location.image().map_or(Role::Other, |image| self.roles[image]);
        let mut user = locations.skip_while(|location| role(location) == Role::Kernel).peekable();
        let mut stub = user.next()?;
        // A 32-bit program's call goes through WOW64, which may make one of its own.
        if role(&stub) == Role::Wow64 {
            let past_wow64 = user.by_ref().skip_while(|location| role(location) == Role::Wow64);
            let mut in_ntdll = past_wow64.take_while(|location| role(location) != Role::Other).peekable();
            // The 64-bit ntdll, which started the thread, comes before the 32-bit one.
            let first = *in_ntdll.peek()?;
            stub = in_ntdll.find(|it| role(it) == Role::Ntdll && it.image() != first.image()).unwrap_or(first);
        }
        (role(&stub) == Role::Ntdll).then(|| (stub, user.next()))
    }

    fn stubs(&self, code: &Code, timelines: &Timelines) -> BTreeMap<ImageId, BTreeMap<u32, Stub>> {
        let add = |mut seen: FxHashSet<(StackId, Option<WaitReason>)>, timeline: &Timeline| {
            let waits = timeline.intervals.distinct().iter().filter(|it| it.state == ThreadState::Waiting);
            seen.extend(waits.filter_map(|wait| Some((wait.stack?, wait.wait_reason))));
            seen
        };
        let mut waits: Vec<_> = timelines.par_iter().fold(FxHashSet::default, add).flatten_iter().collect();
        waits.par_sort_unstable();
        waits.dedup();
        let find_stub = |locations: &mut Vec<Location>, (stack, reason)| {
            code.read_stack(stack, locations);
            self.stub_of(locations.iter().copied()).map(|(stub, caller)| (stub, caller, reason))
        };
        let found: Vec<_> = waits.into_par_iter().map_init(Vec::new, find_stub).flatten_iter().collect();
        let mut stubs: BTreeMap<ImageId, BTreeMap<u32, Stub>> = BTreeMap::new();
        for (stub, caller, reason) in found {
            if let Place::Image(image, offset) = stub.place() {
                let stub = stubs.entry(image).or_default().entry(offset).or_default();
                stub.reasons.extend(reason);
                let role = caller.map(|caller| caller.image().map_or(Role::Other, |image| self.roles[image]));
                stub.has_outside_caller |= role == Some(Role::Other);
            }
        }
        stubs
    }
}

/// The layout and the place of call 0 on which the most known calls agree, if two do and nothing else does as well.
fn first_stub(path: &str, stubs: &BTreeMap<u32, Stub>) -> Option<(Layout, i64)> {
    let mut votes: BTreeMap<(Layout, i64), usize> = BTreeMap::new();
    for (&offset, stub) in stubs {
        for &(_, number) in ANCHORS.iter().filter(|(reason, _)| stub.reasons.contains(reason)) {
            for &layout in Layout::candidates(path) {
                *votes.entry((layout, i64::from(offset) - layout.distance(number))).or_default() += 1;
            }
        }
    }
    let most = votes.values().copied().max().filter(|&most| most >= 2)?;
    let mut best = votes.into_iter().filter(|&(_, count)| count == most).map(|(start, _)| start);
    best.next().filter(|&(layout, _)| layout != ARM64 && best.next().is_none())
}

/// Samples fall in calls in which no thread ever waits.
fn all_stubs(path: &str, stubs: &BTreeMap<u32, Stub>) -> impl Iterator<Item = (u32, &'static str)> + use<> {
    first_stub(path, stubs).into_iter().flat_map(|(layout, first)| {
        let named = move |(number, name)| Some((u32::try_from(first + layout.distance(number)).ok()?, name));
        NAMES.into_iter().enumerate().filter_map(named)
    })
}

fn name_stubs(path: &str, stubs: &BTreeMap<u32, Stub>) -> Vec<(u32, &'static str)> {
    let Some((layout, first)) = first_stub(path, stubs) else { return Vec::new() };
    let name = |(&offset, stub): (&u32, &Stub)| {
        let distance = i64::from(offset) - first;
        let name = match (0..NAMES.len()).find(|&number| layout.distance(number) == distance) {
            Some(number) => NAMES[number],
            None if distance > layout.distance(WAIT_FOR_MULTIPLE_OBJECTS) => name_by_reason(stub)?,
            None => return None,
        };
        Some((offset, name))
    };
    stubs.iter().filter_map(name).collect()
}

/// The later calls' numbers vary from build to build, but a few have a wait reason to themselves.
fn name_by_reason(stub: &Stub) -> Option<&'static str> {
    let has = |reason| stub.reasons.contains(&reason);
    if has(WaitReason::WR_ALERT_BY_THREAD_ID) {
        Some("NtWaitForAlertByThreadId")
    } else if has(WaitReason::WR_LPC_RECEIVE) {
        Some("NtAlpcSendWaitReceivePort")
    } else {
        // Only ntdll's own pool of threads waits on a worker factory.
        (has(WaitReason::WR_QUEUE) && !stub.has_outside_caller).then_some("NtWaitForWorkViaWorkerFactory")
    }
}

/// The reason with which a call blocks, for a wait whose own reason was not recorded.
pub fn usual_reason(call: &str) -> Option<WaitReason> {
    let anchor = ANCHORS.iter().find(|&&(_, number)| NAMES[number] == call);
    match call {
        "NtWaitForAlertByThreadId" => Some(WaitReason::WR_ALERT_BY_THREAD_ID),
        "NtWaitForWorkViaWorkerFactory" => Some(WaitReason::WR_QUEUE),
        _ => anchor.map(|&(reason, _)| reason),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(waits: &[(u32, WaitReason)]) -> Vec<(u32, &'static str)> {
        named_in(r"C:\Windows\System32\ntdll.dll", waits)
    }

    fn named_in(path: &str, waits: &[(u32, WaitReason)]) -> Vec<(u32, &'static str)> {
        let stub = |&(offset, reason)| (offset, Stub { reasons: [reason].into(), has_outside_caller: true });
        name_stubs(path, &waits.iter().map(stub).collect())
    }

    #[test]
    fn two_known_calls_give_the_others() {
        let (wait, sleep) = ((0x1084, WaitReason::USER_REQUEST), (0x1684, WaitReason::DELAY_EXECUTION));
        let (read, between) = ((0x10C4, WaitReason::EXECUTIVE), (0x10C8, WaitReason::PAGE_IN));
        let expected = [(0x1084, "NtWaitForSingleObject"), (0x10C4, "NtReadFile"), (0x1684, "NtDelayExecution")];
        assert_eq!(named(&[wait, sleep, read, between]), expected);
        assert_eq!(named(&[sleep, read]), []);
        assert_eq!(named(&[(0x1094, WaitReason::USER_REQUEST), sleep, read]), []);
    }

    /// The first three are where build 10586 has them.
    #[test]
    fn the_long_stub_of_wow64_moves_all_that_follow_it() {
        let (single, queue) = ((486_172, WaitReason::USER_REQUEST), (486_252, WaitReason::WR_QUEUE));
        let multiple = (487_596, WaitReason::USER_REQUEST);
        // 0x30 stubs after the first, one of which is three times as long.
        let sleep = (486_172 + 0x32 * 16, WaitReason::DELAY_EXECUTION);
        let names = named_in(r"C:\Windows\SysWOW64\ntdll.dll", &[single, queue, sleep, multiple]);
        let expected =
            ["NtWaitForSingleObject", "NtRemoveIoCompletion", "NtDelayExecution", "NtWaitForMultipleObjects"];
        assert_eq!(Vec::from_iter(names.into_iter().map(|(_, name)| name)), expected);
    }

    #[test]
    fn the_even_stubs_of_arm64_are_not_named() {
        let at = |number: u32, reason| (0x1004 + 16 * number, reason);
        let (single, queue) = (at(0x04, WaitReason::USER_REQUEST), at(0x09, WaitReason::WR_QUEUE));
        let (sleep, multiple) = (at(0x34, WaitReason::DELAY_EXECUTION), at(0x5B, WaitReason::USER_REQUEST));
        assert_eq!(named(&[single, queue, sleep, multiple]), []);
        // This one lies where a sleep would on x64.
        assert_eq!(named(&[single, queue, at(0x64, WaitReason::DELAY_EXECUTION)]), []);
    }
}
