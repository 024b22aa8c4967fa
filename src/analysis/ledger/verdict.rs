//! Which findings are problems, and which of them are told in what order.

use std::cmp::Reverse;

use super::account::Share;
use super::case::Case;
use super::checks::{self, Audience, Cost};
use super::{Account, Finding, Role};
use crate::events::Source;
use crate::model::{MS, Model, Span};

/// Nobody notices less, in a program's run.
pub const NOTICEABLE: i64 = 50 * MS;
/// The same for a frozen window, a slow turn of a worker, or a missed beat.
const NOTICEABLE_IN_A_TURN: i64 = 100 * MS;
const NOTICEABLE_IN_A_BEAT: i64 = 5 * MS;
/// A cause of such an episode has at least one part in this many of it.
const EPISODE_PARTS: i64 = 3;

/// A fact with less than one part in this many of its subject's time is not listed.
const LEAST_PARTS: i64 = 1000;

pub struct Judge<'a, 'c> {
    case: &'a Case<'c>,
    /// The time in which the subject had something to do, as far as the trace tells.
    busy: i64,
}

impl<'a, 'c> Judge<'a, 'c> {
    pub fn new<'s>(case: &'a Case<'c>, shares: impl Iterator<Item = &'s Share>) -> Self {
        let mut judge = Self { case, busy: 0 };
        judge.busy = shares.filter(|share| !judge.is_idleness(share)).map(|share| share.time).sum();
        judge
    }

    /// Between samples, a thread may have had nothing to do.
    fn is_idleness(&self, share: &Share) -> bool {
        let has_only_samples = self.case.model.has(Source::Samples) && !self.case.model.has(Source::Switches);
        share.check.kind == checks::idle::CHECK.kind
            || share.check.kind == checks::unexplained::CHECK.kind && has_only_samples
    }

    /// A program with no end has only the time in which it worked.
    pub fn counts(&self, share: &Share) -> bool {
        !matches!(self.case.subject.role, Role::Work { .. }) || !self.is_idleness(share)
    }

    pub fn may_be_a_problem(&self, share: &Share) -> bool {
        // Lifting a limit also frees the threads off the path, and so can save more than the time on it.
        let most = if matches!(share.check.cost, Cost::ReplayWithout(_)) { 2 * share.time } else { share.time };
        self.is_problem(share, most)
    }

    /// A turn that broke a beat would have computed for its usual time anyway.
    pub fn beyond_the_usual(&self, share: &Share, cost: i64) -> i64 {
        let is_computing = share.check.kind == checks::compute::CHECK.kind;
        let usual = if is_computing { self.case.subject.usual * share.episodes.len() as i64 } else { 0 };
        (cost - usual).max(0)
    }

    pub fn is_problem(&self, share: &Share, cost: i64) -> bool {
        let subject = self.case.subject;
        let is_large = cost as f64 >= share.check.least_share * self.busy as f64;
        let usual = self.beyond_the_usual(share, share.time) - share.time;
        let made_an_episode = share.episodes.iter().any(|&(episode, _, time)| {
            let length = subject.episodes.get(episode).map_or(0, |it| it.span.overlap(self.case.waits.scope.window));
            EPISODE_PARTS * (time + usual / share.episodes.len() as i64) >= length - subject.usual
        });
        let (audience, is_noticeable) = match subject.role {
            Role::Work { is_awaited: false } => (Audience::Anyone, is_large && cost >= NOTICEABLE),
            Role::Run | Role::Work { .. } => (Audience::Awaited, is_large && cost >= NOTICEABLE),
            Role::Selected => (Audience::Awaited, is_large),
            Role::Worker | Role::Region => (Audience::Awaited, made_an_episode && cost >= NOTICEABLE_IN_A_TURN),
            Role::Window => (Audience::Deadline, made_an_episode && cost >= NOTICEABLE_IN_A_TURN),
            Role::Beat { .. } => (Audience::Deadline, made_an_episode && cost >= NOTICEABLE_IN_A_BEAT),
            Role::Shutdown => (Audience::Deadline, is_large && cost >= 10 * NOTICEABLE),
        };
        share.check.matters_to <= audience && is_noticeable
    }
}

/// Each finding by its account and its place there.
pub fn rank(model: &Model, accounts: &[Account]) -> Vec<(usize, usize)> {
    let told = accounts.iter().enumerate().filter(|(_, account)| is_worth_telling(model, account, accounts));
    let mut all: Vec<_> =
        told.flat_map(|(at, account)| (0..account.findings.len()).map(move |place| (at, place))).collect();
    let get = |&(account, place): &(usize, usize)| (&accounts[account].subject, &accounts[account].findings[place]);
    // Of two subjects that one root held up, the further one tells the whole story.
    all.sort_by_key(|place| {
        let (subject, finding) = get(place);
        let is_elsewhere = finding.culprit_process.is_some_and(|culprit| !subject.has(culprit));
        let distance = i64::from(finding.via().is_some()) + i64::from(is_elsewhere);
        (!finding.is_problem, Reverse(finding.cost.saturating_mul((2 + distance) * subject.role.urgency())))
    });
    let mut kept: Vec<(usize, usize)> = Vec::new();
    for place in all {
        let (subject, finding) = get(&place);
        let is_told = |other: &(usize, usize)| {
            let (others_subject, others) = get(other);
            // Two programs that ran at once each have their own facts.
            let is_apart = subject.role.is_a_program() && others_subject.role.is_a_program() && !finding.is_problem;
            other.0 != place.0 && !is_apart && tells_the_same(others, finding)
        };
        if (finding.is_problem || finding.cost >= accounts[place.0].time / LEAST_PARTS) && !kept.iter().any(is_told) {
            kept.push(place);
        }
    }
    kept.sort_by_key(|place| (!get(place).1.is_problem, Reverse(get(place).1.cost)));
    kept
}

fn tells_the_same(told: &Finding, other: &Finding) -> bool {
    let shared = |span: &Span| span.overlapping(&told.spans).iter().map(|it| it.overlap(*span)).sum::<i64>();
    (told.check.kind, &told.culprit) == (other.check.kind, &other.culprit)
        && 2 * other.spans.iter().map(shared).sum::<i64>() >= other.spans.iter().map(|span| span.length()).sum()
}

fn is_worth_telling(model: &Model, account: &Account, all: &[Account]) -> bool {
    let (subject, victim) = (&account.subject, model.threads[account.subject.victim].process);
    let is_busy_run = |other: &Account| {
        let idle = other.findings.iter().filter(|it| it.check.kind == checks::idle::CHECK.kind);
        other.subject.role == Role::Run && 2 * idle.map(|it| it.time).sum::<i64>() < other.time
    };
    let is_hurt_by_it = |other: &Account| {
        let blames_it = |it: &Finding| it.culprit.as_deref() == Some(model.process_name(victim)) && it.is_problem;
        !other.subject.has(victim) && other.findings.iter().any(blames_it)
    };
    match subject.role {
        // In a program that is busy until it ends, only what delays that end matters.
        Role::Worker | Role::Region | Role::Beat { keeps_time: false, .. } => {
            !all.iter().any(|other| is_busy_run(other) && other.subject.has(victim))
        }
        // The busiest program may be only the nuisance.
        Role::Work { is_awaited: false } => !all.iter().any(is_hurt_by_it),
        _ => true,
    }
}
