//! One account of the time that somebody waited for, and the findings that it gives.
//!
//! `subjects` finds who waited. Each one's time is walked back through the graph into pieces, the `checks` say of what
//! kind each piece is, and a finding's cost is what a replay without it would save.

mod account;
mod case;
mod checks;
mod finding;
mod subjects;
mod trail;
mod unswitched;
mod verdict;
mod wording;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::graph::{Disks, Path, SamplesByThread, Spins};
use super::{Facts, State, StateTimes, Waits};
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use case::Case;
pub use checks::{CHECKS, Check};
pub use finding::{Finding, Party};
pub use subjects::{Role, Subject};
pub use trail::Stop;
pub use wording::{length, thread_in_words};

pub const NEEDS: Needs = Needs::ALL_STACKS
    .union(Needs::LATER_TIME)
    .union(Needs::REGIONS)
    .union(Needs::just(Source::Interrupts))
    .union(Needs::just(Source::WindowDelays));

#[derive(Default)]
pub struct Ledger {
    /// The selected or busiest program comes first.
    pub accounts: Vec<Account>,
    /// Those that are worth telling, by their account and their place in it: problems first, and then by cost.
    ranked: Vec<(usize, usize)>,
}

/// Where one subject's time went.
pub struct Account {
    pub subject: Subject,
    pub time: i64,
    /// What its roots were doing. Whatever an outsider did, the subject waited for.
    pub states: StateTimes,
    /// Their times add up to the subject's.
    pub findings: Vec<Finding>,
}

impl Ledger {
    pub fn find(facts: &Facts, waits: Waits) -> Result<Self> {
        let (model, subjects) = (&facts.model, subjects::find(facts, waits)?);
        let path_of = |subject: &Subject| match model.has(Source::Switches) {
            true => (Path::of(waits, &|process| subject.has(process), &subject.episodes, waits.scope.window), None),
            false => {
                let (path, samples) = unswitched::path(waits, subject);
                (path, Some(samples))
            }
        };
        let paths: Vec<_> = subjects.par_iter().map(path_of).collect();
        let walked = paths.iter().filter(|(_, samples)| samples.is_none());
        let roots: FxHashSet<_> = walked.flat_map(|(path, _)| &path.pieces).map(|piece| piece.thread).collect();
        let (samples, disks) = (Spins::samples_by_thread(waits, |thread| roots.contains(&thread)), Disks::find(model)?);
        let account = |(subject, (path, its_samples)): (Subject, (Path, Option<SamplesByThread>))| {
            let samples = its_samples.as_ref().unwrap_or(&samples);
            let is_member = |process| subject.has(process);
            let findings = account::findings(&Case::new(facts, waits, &subject, &is_member, &path, samples, &disks));
            let mut states = StateTimes::default();
            for piece in &path.pieces {
                let state = if subject.has(model.threads[piece.thread].process) { piece.state } else { State::Wait };
                states[state as usize] += piece.span.length();
            }
            Account { time: findings.iter().map(|finding| finding.time).sum(), states, subject, findings }
        };
        let accounts: Vec<Account> = subjects.into_par_iter().zip(paths).map(account).collect();
        Ok(Self { ranked: verdict::rank(model, &accounts), accounts })
    }

    pub fn findings(&self) -> impl Iterator<Item = (&Account, &Finding)> {
        self.ranked.iter().map(|&(account, place)| (&self.accounts[account], &self.accounts[account].findings[place]))
    }
}
