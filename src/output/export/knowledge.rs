//! How much an export knows beyond its recording, by which a dataset keeps the better of two copies.

use std::collections::BTreeMap;

use crate::analysis::Naming;
use crate::diagnostics::Code;
use crate::error::Result;
use crate::session::Question;

/// For each module, rules file and the descriptions of events, a score by which more is better.
pub(super) struct Knowledge(BTreeMap<String, [i64; 3]>);

impl Knowledge {
    pub fn of(question: &Question) -> Result<Self> {
        let (names, mut scores) = (question.names()?, BTreeMap::<String, [i64; 3]>::new());
        for frame in names.locations.iter().filter_map(|&location| names.frames(location).next()) {
            let naming = names.functions[frame.function].naming;
            let known =
                [naming == Naming::Symbol, names.lines[frame.line].number.is_some(), naming == Naming::BoundsOnly];
            let score = scores.entry(format!("the names in {}", names.module_name(frame.function))).or_default();
            score.iter_mut().zip(known).for_each(|(count, is_known)| *count += i64::from(is_known));
        }
        for rules in &question.facts.rules.sources {
            let first_line = rules.lines().next().unwrap_or_default();
            let hash = xxhash_rust::xxh3::xxh3_64(rules.as_bytes()) as u16;
            scores.insert(format!("the rules that begin \"{first_line}\" ({hash:04x})"), [1, 0, 0]);
        }
        let lacking = |code| question.model.diagnostics.iter().find(|it| it.code == code).map_or(0, |it| it.count);
        let undescribed = [Code::UndescribedEvent, Code::MisfitEvent, Code::UndecodedBytes].map(lacking);
        scores
            .insert("the descriptions of events".into(), undescribed.map(|count| 0_i64.saturating_sub_unsigned(count)));
        Ok(Self(scores))
    }

    /// Something that this knows better than `other` does.
    pub fn beyond(&self, other: &Self) -> Option<&str> {
        let is_better =
            |(what, score): &(&String, &[i64; 3])| **score > other.0.get(*what).copied().unwrap_or_default();
        self.0.iter().find(is_better).map(|(what, _)| what.as_str())
    }
}
