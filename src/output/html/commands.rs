//! The commands that give the page's figures in a terminal.

use serde::Serialize;

use crate::model::to_ms;
use crate::output::Mask;
use crate::query::Options;
use crate::session::Question;
use crate::text::quoted;

/// In parts, which the script swaps for those of a selection. Each option follows a space.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Commands {
    /// The program and the trace.
    pub start: String,
    /// For the queries that read stacks.
    for_stacks: String,
    processes: String,
    threads: String,
    from: String,
    to: String,
    region: String,
}

impl Commands {
    /// `name` is the trace's file name.
    pub fn new(question: &Question, options: &Options, name: &str, mask: &Mask) -> Self {
        let each = |option: &str, values: &[String]| -> String {
            values.iter().map(|value| format!(" {option} {}", quoted(&mask.text(value)))).collect()
        };
        let (selection, params) = (&options.selection, &options.params);
        let mut for_stacks = each("--module", &selection.modules) + &each("--mine", &params.mine);
        for_stacks += &mask.text(&params.reshaping.arguments());
        for_stacks.extend(params.include_idle.then_some(" --include-idle"));
        for_stacks.extend(params.min.map(|min| format!(" --min {}", to_ms(min))));
        let threads = each("--thread", &selection.threads);
        let (from, to) = (each("--from", selection.from.as_slice()), each("--to", selection.to.as_slice()));
        let region = each("--region", selection.region.as_slice());
        let mut processes =
            each("--process", &selection.processes) + &each("--process", guessed_program(question, options).as_slice());
        processes += &each("--not-process", &selection.not_processes);
        processes.extend(
            [(selection.all, " --all"), (selection.no_children, " --no-children")]
                .map(|(is_set, flag)| if is_set { flag } else { "" }),
        );
        Self { start: format!("etl-analyze {}", quoted(name)), for_stacks, processes, threads, from, to, region }
    }

    /// Without the scope.
    pub fn query(&self, words: &str, uses_stacks: bool) -> String {
        format!("{} {words}{}", self.start, if uses_stacks { &self.for_stacks } else { "" })
    }

    pub fn scope(&self) -> String {
        [&self.processes, &self.threads, &self.from, &self.to, &self.region].map(String::as_str).concat()
    }
}

/// What makes a query that takes the whole machine by default take the page's program.
fn guessed_program(question: &Question, options: &Options) -> Option<String> {
    let (model, scope) = (question.model, &question.scope);
    let ([root], [], None) = (scope.roots.as_slice(), options.selection.processes.as_slice(), model.info.command)
    else {
        return None;
    };
    let is_namesake =
        |id: crate::model::ProcessId| !scope.processes[id] && model.processes[id].tool == model.processes[*root].tool;
    let name = model.process_name(*root);
    let pid = model.processes[*root].pid.filter(|_| model.process_ids().any(is_namesake) || name.starts_with('['));
    Some(pid.map_or(name.to_owned(), |pid| pid.to_string()))
}
