//! A subject's pieces in a trace with no context switches: from its samples, or failing those from its exits.

use rustc_hash::FxHashMap;

use super::subjects::Subject;
use crate::analysis::graph::{Path, Piece};
use crate::analysis::{State, Waits};
use crate::model::{Finish, Model, Sample, Span, ThreadId};

pub fn path(waits: Waits, subject: &Subject) -> Path {
    let (model, mut pieces) = (waits.schedule.model, Vec::new());
    let known = match model.info.sample_interval {
        Some(interval) => by_samples(waits, subject, interval.max(1)),
        None => by_exits(model, subject),
    };
    for &Finish { thread, span } in &subject.episodes {
        let Some(span) = span.clip(waits.scope.window) else { continue };
        let mut now = span.start;
        let later = &known[known.partition_point(|piece| piece.span.end <= span.start)..];
        for piece in later.iter().take_while(|piece| piece.span.start < span.end) {
            pieces.extend(Span::new(now, piece.span.start).clip(span).map(|gap| piece_of(thread, gap, State::Unknown)));
            pieces.extend(piece.span.clip(span).map(|span| Piece { span, ..*piece }));
            now = piece.span.end;
        }
        pieces.extend(Span::new(now, span.end).clip(span).map(|gap| piece_of(thread, gap, State::Unknown)));
    }
    Path { pieces, links: Vec::new() }
}

fn piece_of(thread: ThreadId, span: Span, state: State) -> Piece {
    Piece { span, thread, spell: Piece::NO_SPELL, link: None, state }
}

/// Each interval of sampling goes to one of the threads that were sampled in it. The CPUs take turns.
fn by_samples(waits: Waits, subject: &Subject, interval: i64) -> Vec<Piece> {
    let model = waits.schedule.model;
    let is_its = |sample: &&Sample| match subject.role.is_a_program() {
        true => waits.scope.threads[sample.thread] && subject.has(model.threads[sample.thread].process),
        false => subject.episodes.iter().any(|it| it.thread == sample.thread),
    };
    let samples = || model.samples.iter().flatten().filter(is_its);
    // Jitter must not carry samples into the next interval.
    let phase = samples().map(|sample| sample.time).min().map_or(0, |first| first + interval / 2);
    let (mut chosen, cpus) = (FxHashMap::<i64, (i64, ThreadId)>::default(), i64::from(model.info.cpus.max(1)));
    for sample in samples() {
        let number = (sample.time - phase).div_euclid(interval);
        let candidate = ((number + i64::from(sample.cpu)).rem_euclid(cpus), sample.thread);
        chosen.entry(number).and_modify(|best| *best = candidate.min(*best)).or_insert(candidate);
    }
    let mut chosen = Vec::from_iter(chosen);
    chosen.sort_unstable();
    let piece = |run: &[(i64, (i64, ThreadId))]| {
        let ((first, (_, thread)), (last, _)) = (run.first()?, run.last()?);
        Some(piece_of(*thread, Span::new(phase + first * interval, phase + (last + 1) * interval), State::Compute))
    };
    chosen.chunk_by(|(a, (_, one)), (b, (_, other))| a + 1 == *b && one == other).filter_map(piece).collect()
}

/// The time up to each exit goes to the process that then ended, as whatever follows may have waited for it.
fn by_exits(model: &Model, subject: &Subject) -> Vec<Piece> {
    let exited = subject.members.iter().map(|&id| &model.processes[id]).filter(|process| process.exited_at.is_some());
    let mut exits: Vec<_> = exited.filter_map(|it| Some((it.life.end, it.life.start, *it.threads.first()?))).collect();
    exits.sort_unstable();
    let mut last_exit = i64::MIN;
    let piece = |(end, start, thread): (i64, i64, ThreadId)| {
        piece_of(thread, Span::new(std::mem::replace(&mut last_exit, end).max(start), end), State::Unknown)
    };
    exits.into_iter().map(piece).collect()
}
