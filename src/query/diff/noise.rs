//! Telling a change from sampling noise, over all rows at once.

use std::ops::AddAssign;

use crate::model::Sample;
use crate::session::Question;

/// The chance that any row at all is marked when nothing has changed.
const FALSE_ALARMS: f64 = 0.05;

/// One row's figure on one side.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    /// In nanoseconds, if it is a time.
    pub value: f64,
    /// How many samples it rests on. What they do not account for was measured.
    pub samples: f64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.value += other.value;
        self.samples += other.samples;
    }
}

/// What a sample weighs, before and after.
#[derive(Clone, Copy, Debug)]
pub struct Intervals(pub [f64; 2]);

/// All the selected samples of each side. A timer counts a thread's unbroken run to within one sample, however long
/// that is, so only the number of runs makes their total uncertain.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    samples: [f64; 2],
    runs: [f64; 2],
    /// Whether a row has all the samples of its threads, so that no chance decides which are its.
    are_whole_threads: bool,
}

impl Totals {
    pub fn of(questions: &[Question; 2], are_whole_threads: bool) -> Self {
        let count = |question: &Question| {
            let is_one_run =
                |a: &Sample, b: &Sample| a.thread == b.thread && 2 * (b.time - a.time).abs() < 3 * i64::from(a.weight);
            let runs = question.model.samples.iter().flat_map(|block| block.chunk_by(is_one_run));
            let selected = runs.map(|run| run.iter().filter(|sample| question.scope.has_sample(sample)).count());
            selected.fold((0.0, 0.0), |(samples, runs), count| (samples + count as f64, runs + count.min(1) as f64))
        };
        let [before, after] = questions.each_ref().map(count);
        Self { samples: [before.0, after.0], runs: [before.1, after.1], are_whole_threads }
    }

    pub fn of_whole_threads(self) -> Self {
        Self { are_whole_threads: true, ..self }
    }

    /// Like [`Intervals::evidence`], from the variance of a row's share and that of the total.
    fn evidence(self, intervals: Intervals, row: &[Amount; 2]) -> f64 {
        /// With fewer, chance is too lopsided to be judged by its variance.
        const FEWEST_SAMPLES: f64 = 50.0;
        let variance = |side: usize| {
            let (samples, runs) = (row[side].samples, self.runs[side]);
            let share = (samples / self.samples[side].max(1.0)).min(1.0);
            let of_count =
                if self.are_whole_threads { runs.min(samples) } else { samples * (1.0 - share) + share * share * runs };
            (of_count + 1.0) * intervals.0[side].powi(2)
        };
        let has_enough = row.iter().all(|amount| amount.samples >= FEWEST_SAMPLES);
        if has_enough { (row[1].value - row[0].value).powi(2) / (2.0 * (variance(0) + variance(1))) } else { 0.0 }
    }
}

impl Intervals {
    /// For each row, whether its change exceeds sampling noise; `None` if it rests on no samples.
    pub fn judge(self, rows: &[[Amount; 2]], totals: Option<Totals>) -> Vec<Option<bool>> {
        let mut reachable: Vec<f64> = rows.iter().filter(|row| is_sampled(row)).map(|row| self.most(row)).collect();
        reachable.sort_by(|a, b| b.total_cmp(a));
        // Bonferroni's correction for two tails. As Tarone showed, rows too small ever to pass need not be counted.
        let bar = |tests: usize| (2.0 * tests as f64 / FALSE_ALARMS).ln();
        let suffices = |&tests: &usize| reachable.get(tests).is_none_or(|&next| next < bar(tests));
        let bar = bar((1..reachable.len()).find(suffices).unwrap_or(reachable.len().max(1)));
        let evidence = |row| self.evidence(row).max(totals.map_or(0.0, |totals| totals.evidence(self, row)));
        rows.iter().map(|row| is_sampled(row).then(|| evidence(row) >= bar)).collect()
    }

    fn is_partly_measured(self, row: &[Amount; 2]) -> bool {
        row.iter().zip(self.0).any(|(amount, interval)| (amount.value / interval - amount.samples).abs() > 1e-3)
    }

    /// The share of a row's samples that each side would have if its time had not changed.
    fn even_shares(self) -> [f64; 2] {
        let [before, after] = self.0;
        [after / (before + after), before / (before + after)]
    }

    /// Chance alone gives a change this large, in this direction, at most once in `exp(evidence)` times.
    fn evidence(self, row: &[Amount; 2]) -> f64 {
        let ([before, after], samples) = (row, row[0].samples + row[1].samples);
        if self.is_partly_measured(row) {
            let apart = before.samples * self.0[0].powi(2) + after.samples * self.0[1].powi(2);
            let variance = apart.max(samples * self.0[0] * self.0[1]);
            return (after.value - before.value).powi(2) / (2.0 * variance);
        }
        // Chernoff's bound on the binomial distribution of the samples between the sides.
        let sides = row.iter().zip(self.even_shares()).filter(|(amount, _)| amount.samples > 0.0);
        sides.map(|(amount, share)| amount.samples * (amount.samples / (samples * share)).ln()).sum()
    }

    /// The most evidence that a row with so many samples could give.
    fn most(self, row: &[Amount; 2]) -> f64 {
        let [before, after] = self.even_shares();
        let samples = row[0].samples + row[1].samples;
        if self.is_partly_measured(row) { f64::INFINITY } else { -samples * before.min(after).ln() }
    }
}

fn is_sampled(row: &[Amount; 2]) -> bool {
    row.iter().any(|amount| amount.samples > 0.0)
}

/// The mean weight of a question's selected samples; with none, the trace's interval.
pub fn interval(question: &Question) -> f64 {
    let (count, time) = question
        .scope
        .samples(question.model)
        .fold((0_u64, 0_u64), |(count, time), it| (count + 1, time + u64::from(it.weight)));
    match count {
        0 => question.model.info.sample_interval.unwrap_or(crate::model::MS) as f64,
        _ => time as f64 / count as f64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(random: &mut fastrand::Rng, time: f64, interval: f64) -> Amount {
        let arrivals = std::iter::successors(Some(0.0), |at| Some(at - interval * (1.0 - random.f64()).ln()));
        let samples = arrivals.skip(1).take_while(|&at| at < time).count() as f64;
        Amount { value: samples * interval, samples }
    }

    #[test]
    fn false_alarms_stay_rare_over_many_rows_and_unequal_intervals() {
        for (intervals, measured) in [([1.0, 1.0], 0.0), ([1.0, 8.0], 0.0), ([8.0, 1.0], 0.3)] {
            let has_alarm = |seed: &u64| {
                let random = &mut fastrand::Rng::with_seed(*seed);
                let mut row = |time| intervals.map(|interval| draw(random, time, interval));
                let mut rows: Vec<_> = (1..=500).map(|rank| row(2.0 + 2000.0 / f64::from(rank))).collect();
                rows.iter_mut().flatten().for_each(|amount| amount.value += measured);
                Intervals(intervals).judge(&rows, None).contains(&Some(true))
            };
            let alarms = (0..200).filter(has_alarm).count();
            assert!(alarms <= 10, "{alarms} with {intervals:?}");
        }
    }

    #[test]
    fn rows_too_small_to_pass_do_not_raise_the_bar() {
        let row = |before: f64, after: f64| [before, after].map(|samples| Amount { value: samples, samples });
        // Twelve samples all fall on one given side once in 4,096 times.
        let among = |others| Intervals([1.0; 2]).judge(&[vec![row(0.0, 12.0)], vec![others; 1000]].concat(), None)[0];
        assert_eq!((among(row(1.0, 1.0)), among(row(50.0, 50.0))), (Some(true), Some(false)));
    }
}
