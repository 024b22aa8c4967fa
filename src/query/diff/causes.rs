//! The two ledgers side by side: which findings are new, gone or dearer.

use std::collections::BTreeMap;

use polars_core::frame::DataFrame;

use super::pair::Pair;
use super::sides::on_both;
use crate::analysis::StateTimes;
use crate::analysis::graph::Via;
use crate::analysis::ledger::{Account, Check, Finding, Role};
use crate::error::Result;
use crate::session::Question;
use crate::tables::Columns;

/// The same code is one or the other, by what else runs beside it.
const COMPUTING: [&str; 2] = ["compute", "serial"];

/// One kind and culprit, on both sides. Times are in nanoseconds, and the mean for one region.
pub struct Cause {
    pub check: &'static Check,
    pub culprit: Option<String>,
    pub times: [f64; 2],
    pub is_problem: [bool; 2],
    /// The change by each way of being tied to the root.
    vias: [f64; Via::ALL.len()],
    /// The change at each function, module or file.
    places: BTreeMap<String, f64>,
}

impl Cause {
    pub fn delta(&self) -> f64 {
        self.times[1] - self.times[0]
    }

    /// The one that accounts for most of the change, if any does.
    pub fn place(&self) -> Option<&str> {
        let shares = self.places.iter().map(|(place, delta)| (delta / self.delta(), place.as_str()));
        shares.filter(|(share, _)| *share > 0.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
    }

    /// Likewise.
    pub fn via(&self) -> Option<Via> {
        Via::ALL.into_iter().zip(self.vias).find(|(_, delta)| delta / self.delta() > 0.5).map(|(via, _)| via)
    }

    pub fn is_computing(&self) -> bool {
        COMPUTING.contains(&self.check.kind)
    }

    fn absorb(&mut self, other: Self) {
        self.times = [0, 1].map(|side| self.times[side] + other.times[side]);
        self.is_problem = [0, 1].map(|side| self.is_problem[side] || other.is_problem[side]);
        self.vias.iter_mut().zip(other.vias).for_each(|(delta, others)| *delta += others);
        other.places.into_iter().for_each(|(place, delta)| *self.places.entry(place).or_default() += delta);
    }

    fn change(&self) -> &'static str {
        match self.times {
            [0.0, _] => "new",
            [_, 0.0] => "gone",
            [before, after] if after > before => "dearer",
            [before, after] if after < before => "cheaper",
            _ => "the same",
        }
    }
}

/// The account of the selection itself, if that has an end.
fn whole_account<'q>(question: &'q Question) -> Result<Option<&'q Account>> {
    let first = question
        .ledger()?
        .accounts
        .first()
        .filter(|_| !question.scope.names_no_program() || question.scope.regions.is_some());
    Ok(first.filter(|account| matches!(account.subject.role, Role::Run | Role::Selected)))
}

/// What the roots of the selection's time were doing, for one region.
pub fn states(question: &Question) -> Result<Option<StateTimes>> {
    let regions = question.scope.region_count() as i64;
    Ok(whole_account(question)?.map(|account| account.states.map(|time| time / regions)))
}

/// The largest change first. Where both sides have an end, they add up to the change in elapsed time.
pub fn changed(pair: &Pair) -> Result<Vec<Cause>> {
    let accounts = on_both(|side| whole_account(&pair.questions[side]))?;
    let mut causes: BTreeMap<_, Cause> = BTreeMap::new();
    for (side, (question, sign)) in pair.questions.iter().zip([-1.0, 1.0]).enumerate() {
        let findings: Vec<&Finding> = match (accounts[side], accounts[1 - side]) {
            (Some(account), Some(_)) => account.findings.iter().collect(),
            _ => question.ledger()?.findings().map(|(_, finding)| finding).collect(),
        };
        let regions = question.scope.region_count() as f64;
        for finding in findings {
            let (check, culprit) = (finding.check, finding.culprit.clone());
            let new = || Cause {
                check,
                culprit,
                times: [0.0; 2],
                is_problem: [false; 2],
                vias: Default::default(),
                places: BTreeMap::new(),
            };
            let cause =
                causes.entry((check.kind, finding.culprit.as_deref().map(str::to_lowercase))).or_insert_with(new);
            cause.times[side] += finding.time as f64 / regions;
            cause.is_problem[side] |= finding.is_problem;
            cause.vias.iter_mut().zip(finding.vias).for_each(|(delta, time)| *delta += sign * time as f64 / regions);
            for (place, time) in &finding.places {
                *cause.places.entry(place.clone()).or_default() += sign * *time as f64 / regions;
            }
        }
    }
    let mut causes = Vec::from_iter(causes.into_values());
    causes.sort_by(|a, b| b.delta().abs().total_cmp(&a.delta().abs()));
    // Time that only went from one kind of computing to the other is no change.
    let mut netted: Vec<Cause> = Vec::new();
    for cause in causes {
        let is_opposite =
            |it: &&mut Cause| it.is_computing() && it.culprit == cause.culprit && it.delta() * cause.delta() < 0.0;
        match cause.is_computing().then(|| netted.iter_mut().find(is_opposite)).flatten() {
            Some(larger) => larger.absorb(cause),
            None => netted.push(cause),
        }
    }
    netted.sort_by(|a, b| b.delta().abs().total_cmp(&a.delta().abs()));
    Ok(netted)
}

/// Each row repeats the verdict, so that one table holds all of it.
pub fn frame(causes: &[Cause], headline: &str, elapsed: [Option<i64>; 2]) -> Result<DataFrame> {
    let (ms, net) = (|time: f64| Some(time.round() / 1e6), causes.iter().map(Cause::delta).sum::<f64>());
    let percent = |part: f64, whole: f64| (whole != 0.0).then(|| 100.0 * part / whole + 0.0);
    let table = Columns::of(causes)
        .text("kind", "", |cause| cause.check.kind)
        .maybe_text("culprit", "", |cause| cause.culprit.as_ref())
        .float("before_ms", "", |cause| ms(cause.times[0]))
        .float("after_ms", "", |cause| ms(cause.times[1]))
        .float("delta_ms", "", |cause| ms(cause.delta()))
        .float("delta_pct", "", |cause| percent(cause.delta(), cause.times[0]))
        .float("share_pct", "", |cause| percent(cause.delta(), net))
        .text("change", "", Cause::change)
        .text("verdict", "", |cause| if cause.is_problem.contains(&true) { "problem" } else { "fact" })
        .maybe_text("place", "", Cause::place)
        .float("elapsed_before_ms", "", |_| ms(elapsed[0]? as f64))
        .float("elapsed_after_ms", "", |_| ms(elapsed[1]? as f64))
        .text("headline", "", |_| headline);
    Ok(table.finish()?.frame)
}
