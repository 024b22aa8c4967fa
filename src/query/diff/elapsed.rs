//! How long a selection took.

use crate::analysis::critical_path::finish_of;
use crate::model::Span;
use crate::session::Question;

/// `None` where an edge of the trace would stand in for the selection's start or end.
pub fn span(question: &Question) -> Option<Span> {
    let (model, scope) = (question.model, &question.scope);
    let (processes, threads) = (&model.processes, &model.threads);
    let has_exited = |id: crate::model::ProcessId| processes[id].exited_at.is_some();
    let (has_start, end) = if scope.names_threads {
        let end = scope.thread_ids().all(|id| threads[id].ended).then(|| scope.life(model).end);
        (scope.thread_ids().all(|id| threads[id].started), end)
    } else {
        let is_program = !scope.roots.is_empty();
        let finish = finish_of(model, &scope.roots, &Vec::from_iter(scope.process_ids()));
        let end = finish.map(|it| it.span.end).filter(|_| scope.roots.iter().all(|&id| has_exited(id)));
        (is_program && scope.roots.iter().all(|&id| processes[id].started), end)
    };
    let is_start_known = has_start || scope.window.start != i64::MIN;
    let is_end_known = end.is_some() || scope.window.end != i64::MAX;
    let life = scope.life(model);
    Span::new(life.start, end.unwrap_or(life.end)).clip(scope.window).filter(|_| is_start_known && is_end_known)
}

/// The same as a length: for several regions, their mean.
pub fn length(question: &Question) -> Option<i64> {
    match question.scope.regions.as_ref().filter(|regions| regions.count > 1) {
        Some(regions) => Some(regions.total / regions.count as i64),
        None => span(question).map(Span::length),
    }
}

/// Whether both ends are only those that `--from` and `--to` gave.
pub fn is_the_window(question: &Question) -> bool {
    question.scope.regions.is_none() && span(question) == Some(question.scope.window)
}
