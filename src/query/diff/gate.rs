//! `--fail-above`

use std::str::FromStr;

use super::Diff;
use super::amounts::{Total, delta};
use crate::analysis::{Params, TimeKind};
use crate::error::{Error, Result};
use crate::model::{parse_duration, to_ms};
use crate::text::duration;

/// The least rise in the total that fails.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Percent(f64),
    Time(i64),
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = match text.trim().strip_suffix('%') {
            Some(number) => {
                number.trim().parse().ok().filter(|it| (0.0..f64::INFINITY).contains(it)).map(Self::Percent)
            }
            None => parse_duration(text).filter(|&time| time >= 0).map(Self::Time),
        };
        limit.ok_or("it must be a share or a length of time, such as 10% or 200ms")
    }
}

/// What a limit is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gated {
    /// The elapsed time, or where the run has no end the query's total.
    Headline,
    Total,
}

impl Gated {
    /// `query` is the one that the user named. Those that only divide a run's time leave the gate on that time.
    pub fn of(query: Option<&str>, params: &Params) -> Self {
        let divides_the_run =
            |name: &str| ["findings", "breakdown", "critical-path"].iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_of_time = params.weight.is_none() && params.time == TimeKind::Cpu;
        if is_of_time && query.is_none_or(divides_the_run) { Self::Headline } else { Self::Total }
    }
}

impl Diff {
    /// Why the comparison fails, if it does. A note says what the limit was on.
    pub fn excess(&mut self, limit: Limit, gated: Gated) -> Result<Option<String>> {
        if self.is_scope_guessed {
            return Err(Error::usage(
                "--fail-above will not rest on a guess at the program: give --process NAME or --all, or record both \
                 traces with `etl-analyze record -- COMMAND`",
            ));
        }
        if let (Gated::Headline, Some(elapsed)) = (gated, self.elapsed) {
            self.report.notes.push("--fail-above is on the elapsed time.".into());
            let limit = Total::of_time("elapsed time", elapsed.map(|time| time as f64)).limit_reached(limit)?;
            return Ok(limit.map(|limit| format!("{} For the elapsed time, the limit is {limit}.", self.headline)));
        }
        let what = self
            .totals
            .first()
            .map(|total| if total.label == "self_ms" { "self_ms, the CPU time" } else { &total.label });
        let why = if gated == Gated::Headline { ", as the run has no end to compare" } else { "" };
        self.report.notes.push(format!("--fail-above is on the total of {}{why}.", what.unwrap_or_default()));
        let excess = |total: &Total| {
            Ok(total.limit_reached(limit)?.map(|limit| format!("{}; the limit is {limit}", total.describe())))
        };
        let excesses = self.totals.iter().map(excess).collect::<Result<Vec<_>>>()?;
        Ok(excesses.into_iter().flatten().next())
    }
}

impl Total {
    /// The limit in words, if the total rose by that much.
    fn limit_reached(&self, limit: Limit) -> Result<Option<String>> {
        let rise = delta(&self.amounts);
        let (is_reached, limit) = match limit {
            Limit::Percent(percent) => (100.0 * rise >= percent * self.amounts[0].value.abs(), format!("{percent}%")),
            Limit::Time(time) if self.measure.unit.is_some() => (rise >= time as f64, duration(to_ms(time))),
            Limit::Time(_) => {
                return Err(Error::usage(format!("{} is not a time, so --fail-above needs a %", self.label)));
            }
        };
        let fails = is_reached && rise > 0.0 && self.is_significant != Some(false);
        Ok(fails.then_some(limit))
    }
}
