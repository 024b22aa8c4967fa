//! What is wrong with a trace that shows only once its stacks are named and weighed.

use super::View;
use crate::diagnostics::{Code, Diagnostics};

impl View<'_> {
    /// The trace's own, and what naming its stacks has found wrong so far.
    pub fn diagnostics(&self) -> Diagnostics {
        let mut diagnostics = self.model.diagnostics.clone();
        diagnostics.look_from(self.scope.window.start);
        let Some(names) = self.names_so_far() else { return diagnostics };
        for report in names.reports.iter().flatten() {
            report.problems.iter().for_each(|problem| diagnostics.add(Code::SymbolProblem, 1, || problem.clone()));
            diagnostics.count(Code::NoSymbols, (!report.found).into());
        }
        if self.has_weighed_stacks() && self.scope.process_ids().any(|id| self.model.processes[id].is_32_bit) {
            let mut coverage: Vec<_> = self.stack_coverage().into_iter().collect();
            let samples: i64 = coverage.iter().map(|(_, stacks)| stacks.samples).sum();
            coverage.sort_by_key(|(_, stacks)| stacks.whole_samples - stacks.samples);
            for (id, stacks) in coverage.into_iter().filter(|(id, _)| self.model.processes[*id].is_32_bit) {
                let cut = stacks.samples - stacks.whole_samples;
                if cut >= 5 && cut * 5 >= stacks.samples {
                    let detail = || {
                        format!(
                            "only {}% reach it in {}",
                            100 * stacks.whole_samples / stacks.samples,
                            self.model.process_name(id)
                        )
                    };
                    diagnostics.add(Code::IncompleteStacks, cut as u64, detail);
                }
            }
            diagnostics.weigh_against(Code::IncompleteStacks, samples as u64);
        }
        diagnostics
    }
}
