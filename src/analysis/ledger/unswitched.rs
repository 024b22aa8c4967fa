//! A subject's pieces in a trace with no context switches: from its samples, or failing those from its exits.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::subjects::Subject;
use crate::analysis::graph::{Path, Piece, SamplesByThread};
use crate::analysis::{State, Waits};
use crate::model::{Finish, Model, Sample, Span, ThreadId};

/// Also gives the samples that the pieces stand for.
pub fn path(waits: Waits, subject: &Subject) -> (Path, SamplesByThread) {
    let (model, mut pieces) = (waits.schedule.model, Vec::new());
    let (known, samples) = match model.info.sample_interval {
        Some(interval) => by_samples(waits, subject, interval.max(1)),
        None => (by_exits(model, subject), SamplesByThread::default()),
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
    (Path { pieces, links: Vec::new() }, samples)
}

fn piece_of(thread: ThreadId, span: Span, state: State) -> Piece {
    Piece { span, thread, spell: Piece::NO_SPELL, link: None, state }
}

/// Each interval of sampling goes to one of the threads that were sampled in it. The CPUs take turns.
fn by_samples<'a>(waits: Waits<'a>, subject: &Subject, interval: i64) -> (Vec<Piece>, SamplesByThread) {
    let model = waits.schedule.model;
    let is_its = |sample: &&Sample| match subject.role.is_a_program() {
        true => waits.scope.threads[sample.thread] && subject.has(model.threads[sample.thread].process),
        false => subject.episodes.iter().any(|it| it.thread == sample.thread),
    };
    let blocks = || model.samples.par_iter().map(|block| block.iter().filter(is_its));
    // Jitter must not carry samples into the next interval.
    let phase =
        blocks().filter_map(|block| block.map(|it| it.time).min()).min().map_or(0, |first| first + interval / 2);
    let cpus = i64::from(model.info.cpus.max(1));
    // Dividing is most of the work, so each sample's interval and turn are worked out once.
    let ranked = |sample: &'a Sample| {
        let number = (sample.time - phase).div_euclid(interval);
        (number, ((number + i64::from(sample.cpu)).rem_euclid(cpus), sample))
    };
    let add = |mut chosen: FxHashMap<i64, (i64, &'a Sample)>, (number, new)| {
        let best = chosen.entry(number).or_insert(new);
        if new.0 <= best.0 {
            *best = std::cmp::min_by_key(*best, new, |(turn, it)| (*turn, it.thread, it.time));
        }
        chosen
    };
    let parts = blocks().fold(FxHashMap::default, |chosen, block| block.map(ranked).fold(chosen, add));
    let chosen = parts.reduce(FxHashMap::default, |all, part| part.into_iter().fold(all, add));
    let mut chosen = Vec::from_iter(chosen.into_iter().map(|(number, (_, sample))| (number, sample)));
    chosen.par_sort_unstable_by_key(|(number, _)| *number);
    let piece = |run: &[(i64, &Sample)]| {
        let ((first, sample), (last, _)) = (run.first()?, run.last()?);
        Some(piece_of(
            sample.thread,
            Span::new(phase + first * interval, phase + (last + 1) * interval),
            State::Compute,
        ))
    };
    let mut samples = SamplesByThread::default();
    chosen.iter().for_each(|(_, sample)| samples.entry(sample.thread).or_default().push(**sample));
    let runs = chosen.chunk_by(|(a, one), (b, other)| a + 1 == *b && one.thread == other.thread);
    (runs.filter_map(piece).collect(), samples)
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
