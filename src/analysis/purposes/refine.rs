//! A wait's kind by its own stack and its waker's. They refine only plain waits, so `breakdown` needs neither.

use super::Judgement;
use crate::analysis::{Evidence, Schedule, Sites, WaitKind};
use crate::events::WaitReason;
use crate::model::{Location, Spell, ThreadId, Wakeup};

/// Tells a thread's waits apart as well as the trace can.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Spot {
    Place(u64),
    /// Of a wait with no stack outside the kernel.
    Reason(Option<WaitReason>),
}

#[derive(Clone, Copy)]
pub struct Refined<'a> {
    pub spell: Spell<'a>,
    pub kind: WaitKind,
    pub evidence: Evidence,
    pub may_be_condition: bool,
    /// The recorded one, or else that of its system call.
    pub reason: Option<WaitReason>,
    pub spot: Spot,
    pub window_call: Option<Location>,
}

impl<'a> Refined<'a> {
    #[inline(always)]
    pub fn new(schedule: Schedule, sites: &Sites, thread: ThreadId, spell: Spell<'a>, wakeup: Option<&Wakeup>) -> Self {
        let (cause, site) = (schedule.cause(thread, spell), sites.of(spell.stack));
        let (reason, spot) = reason_and_spot(sites, spell);
        let mut wait = Self {
            spell,
            kind: cause.kind,
            evidence: cause.evidence,
            may_be_condition: false,
            reason,
            spot,
            window_call: site.window_call,
        };
        if !cause.kind.is_plain() || cause.kind == WaitKind::Gc {
            return wait;
        }
        if let (Evidence::Unrecorded, Some(reason)) = (cause.evidence, reason) {
            wait.set(WaitKind::of_reason(reason), Evidence::Stack);
        }
        let is_lock_or_condition = reason.is_some_and(WaitReason::is_lock_or_condition);
        let is_sure = cause.evidence == Evidence::FileOperation || reason.is_some_and(WaitReason::is_kernel_lock);
        // A server's pool waits for work inside the RPC or socket library, and any library has locks.
        let outranks_modules = wait.kind == WaitKind::Idle || is_lock_or_condition;
        match site.verdict {
            Some(verdict) if verdict.is_users || !is_sure && (verdict.by_function || !outranks_modules) => {
                wait.set(verdict.kind, Evidence::Stack);
            }
            _ => {
                wait.may_be_condition =
                    wait.kind == WaitKind::Lock && is_lock_or_condition && !site.calls_ntdll_directly
            }
        }
        if wait.kind == WaitKind::Other {
            // Windows logs no file events for pipes, consoles or sockets, and their drivers are on no waiter's stack.
            let driver = wakeup.and_then(|wakeup| wakeup.driver);
            if let Some(kind) = driver.and_then(|driver| sites.kind_ended_by(driver)) {
                wait.set(kind, Evidence::WakersStack);
            }
        }
        wait
    }

    /// The same wait from what was kept of it, which costs less than keeping it whole.
    #[inline(always)]
    pub fn again(sites: &Sites, spell: Spell<'a>, kept: Judgement) -> Self {
        let Judgement { kind, evidence, may_be_condition, .. } = kept;
        let (reason, spot) = reason_and_spot(sites, spell);
        Self { spell, kind, evidence, may_be_condition, reason, spot, window_call: sites.of(spell.stack).window_call }
    }

    fn set(&mut self, kind: WaitKind, evidence: Evidence) {
        (self.kind, self.evidence) = (kind, evidence);
    }

    /// Whether it is never a wait for work, wherever and however often it happens.
    pub fn always_holds(&self) -> bool {
        !self.kind.is_plain() || self.kind == WaitKind::Gc || self.kind == WaitKind::Lock && !self.may_be_condition
    }
}

#[inline(always)]
fn reason_and_spot(sites: &Sites, wait: Spell) -> (Option<WaitReason>, Spot) {
    let site = sites.of(wait.stack);
    let reason = wait.wait_reason.or(site.usual_reason);
    (reason, if site.place == 0 { Spot::Reason(reason) } else { Spot::Place(site.place) })
}
