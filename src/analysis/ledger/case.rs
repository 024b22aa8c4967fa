//! What a check is shown of one subject, and how it answers.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use super::finding::Party;
use super::subjects::Subject;
use crate::analysis::graph::{Cpus, Disks, IsMember, Levels, LinkId, Path, Piece, SamplesByThread, Spins, Via};
use crate::analysis::sites::Site;
use crate::analysis::what_if::Replay;
use crate::analysis::{Facts, Frame, FrameReader, State, Wait, Waits};
use crate::diagnostics::Code;
use crate::events::Source;
use crate::model::{ImageId, Model, PathId, Sample, Span, Spell, StackId, ThreadId};

pub struct Case<'a> {
    pub facts: &'a Facts,
    pub model: &'a Model,
    pub waits: Waits<'a>,
    pub subject: &'a Subject,
    pub path: &'a Path,
    pub disks: &'a Disks,
    is_member: IsMember<'a>,
    /// Where many stacks are known to be some other moment's, none can blame anybody.
    trusts_stacks: bool,
    /// Those of the roots, in time order.
    samples: &'a SamplesByThread,
    /// The same for other threads of the subject, which only a replay needs.
    other_samples: OnceCell<SamplesByThread>,
    sites: RefCell<FxHashMap<StackId, Site>>,
    /// For the time before a thread's sample, whether it has enough samples.
    gaps: RefCell<FxHashMap<(ThreadId, usize), bool>>,
    levels: OnceCell<Levels>,
    replay: OnceCell<Option<Replay<'a>>>,
}

/// A piece of the subject's time, or of a run the part that one sample stands for.
pub struct Slice<'a> {
    pub span: Span,
    /// The root.
    pub thread: ThreadId,
    pub state: State,
    pub spell: Option<Spell<'a>>,
    /// If the root was waiting.
    pub wait: Option<Wait<'a>>,
    pub link: Option<LinkId>,
    /// The wait's, or the sample's.
    pub stack: Option<StackId>,
    pub in_interrupt: bool,
}

/// The function, driver or file at a root.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// The code that ran on this stack.
    Code(StackId),
    /// The place in the user's code from which this stack was called.
    Caller(StackId),
    Module(ImageId),
    File(PathId),
}

/// A check's answer: this much of a slice is of its kind.
#[derive(Clone, Copy)]
pub struct Claim {
    /// When, and how much of that.
    pub span: Span,
    pub time: i64,
    pub culprit: Party,
    pub place: Option<Place>,
    /// In place of the way by which the walk came.
    pub via: Option<Via>,
    /// Whether the trace only suggests it.
    pub is_inferred: bool,
}

/// Reads slices in time order, and adds its claims to the list.
pub type Reader<'a> = Box<dyn FnMut(&Slice, &mut Vec<Claim>) + 'a>;

impl Slice<'_> {
    /// All of it, for the root and the code that it was in.
    pub fn claim(&self) -> Claim {
        let (time, culprit) = (self.span.length(), Party::Thread(self.thread));
        let place = self.stack.map(if self.wait.is_some() { Place::Caller } else { Place::Code });
        Claim { span: self.span, time, culprit, place, via: None, is_inferred: false }
    }

    /// Each part of it that lies in `spans`, which are in order and do not overlap.
    pub fn claims_within(&self, spans: &[Span]) -> impl Iterator<Item = Claim> {
        self.span.overlapping(spans).iter().filter_map(|span| self.claim_during(*span))
    }

    pub fn claim_during(&self, span: Span) -> Option<Claim> {
        span.clip(self.span).map(|span| Claim { span, time: span.length(), ..self.claim() })
    }
}

impl Claim {
    pub fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }

    pub fn inferred_if(self, is_inferred: bool) -> Self {
        Self { is_inferred, ..self }
    }
}

impl<'a> Case<'a> {
    pub fn new(
        facts: &'a Facts,
        waits: Waits<'a>,
        subject: &'a Subject,
        is_member: IsMember<'a>,
        path: &'a Path,
        samples: &'a SamplesByThread,
        disks: &'a Disks,
    ) -> Self {
        let (model, (other_samples, sites, gaps, levels, replay)) = (&facts.model, Default::default());
        let trusts_stacks = !model.diagnostics.warnings().any(|found| found.code == Code::StackMismatch);
        Self {
            facts,
            model,
            waits,
            subject,
            path,
            disks,
            is_member,
            trusts_stacks,
            samples,
            other_samples,
            sites,
            gaps,
            levels,
            replay,
        }
    }

    /// Every instant of a run takes the stack of its thread's nearest sample, if that can speak for it.
    pub fn slices(&self, piece: Piece, mut visit: impl FnMut(&Slice<'a>)) {
        let Piece { span, thread, state, link, .. } = piece;
        let spell = piece.spell(self.waits);
        let wait = spell.filter(|_| matches!(state, State::Io | State::Child | State::Wait));
        let wait = wait.map(|wait| self.waits.judge(thread, wait));
        let stack = wait.and_then(|wait| wait.spell.stack).filter(|_| self.trusts_stacks);
        let mut slice = Slice { span, thread, state, spell, wait, link, stack, in_interrupt: false };
        let samples = if state == State::Compute { self.samples_of(thread) } else { &[] };
        let first = samples.partition_point(|sample| sample.time < span.start).saturating_sub(1);
        for (place, sample) in samples.iter().enumerate().skip(first) {
            let end = samples.get(place + 1).map_or(span.end, |next| sample.time.midpoint(next.time).min(span.end));
            if end > slice.span.start {
                slice.span.end = end;
                let tells = self.speaks_for(samples, place, slice.span);
                (slice.stack, slice.in_interrupt) =
                    (sample.stack.filter(|_| tells && self.trusts_stacks), tells && sample.in_interrupt);
                visit(&slice);
                slice.span = Span::new(end, span.end);
            }
            if end == span.end {
                return;
            }
        }
        visit(&slice);
    }

    /// A thread that a timer wakes can run between the samples for a long time, and then they say nothing of it.
    fn speaks_for(&self, samples: &[Sample], place: usize, span: Span) -> bool {
        const MOST_INTERVALS: i64 = 16;
        let sample = samples[place];
        let (reach, is_later) = (MOST_INTERVALS * i64::from(sample.weight), span.start > sample.time);
        let is_sampled = || {
            let neighbour = if is_later { samples.get(place + 1) } else { samples[..place].last() };
            let far_end = neighbour.map_or(if is_later { Span::ALWAYS.end } else { Span::ALWAYS.start }, |it| it.time);
            let gap = Span::new(far_end.min(sample.time), far_end.max(sample.time));
            self.waits.schedule.timelines[sample.thread].running_time(gap) <= reach
        };
        (span.start - sample.time).max(sample.time - span.end) < reach
            || *self.gaps.borrow_mut().entry((sample.thread, place + usize::from(is_later))).or_insert_with(is_sampled)
    }

    pub fn samples_of(&self, thread: ThreadId) -> &[Sample] {
        let of_others = || self.other_samples.get()?.get(&thread);
        self.samples.get(&thread).or_else(of_others).map_or(&[], Vec::as_slice)
    }

    /// Those that were taken on the path.
    pub fn samples(&self) -> impl Iterator<Item = &Sample> {
        self.path.pieces.iter().filter(|piece| piece.state == State::Compute).flat_map(|piece| {
            let samples = self.samples_of(piece.thread);
            let later = &samples[samples.partition_point(|sample| sample.time < piece.span.start)..];
            later.iter().take_while(|sample| sample.time < piece.span.end)
        })
    }

    pub fn site(&self, stack: Option<StackId>) -> Site {
        let find = || self.waits.sites.of_any(stack, self.waits).into_owned();
        stack.map_or_else(find, |stack| *self.sites.borrow_mut().entry(stack).or_insert_with(find))
    }

    /// Makes a question about a stack's frames cheap to ask again and again.
    pub fn by_stack<T: Copy + Default>(&self, answer: impl Fn(&[Frame]) -> T) -> impl FnMut(Option<StackId>) -> T {
        let (mut reader, mut known) = (FrameReader::new(self.model, self.waits.names), FxHashMap::default());
        move |stack| match stack {
            Some(stack) => *known.entry(stack).or_insert_with(|| answer(reader.read(Some(stack)))),
            None => T::default(),
        }
    }

    /// For each image, whether its name is wanted. `None` if none is.
    pub fn images_named(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Vec<bool>> {
        let images: Vec<bool> = self.waits.names.code.modules.images.iter().map(|it| is_wanted(&it.name)).collect();
        images.contains(&true).then_some(images)
    }

    /// Whether somebody was stuck until the root went on.
    pub fn is_urgent(&self, slice: &Slice) -> bool {
        slice.link.is_some_and(|link| self.path.links[link].is_urgent)
    }

    /// From the first piece to the last.
    pub fn span(&self) -> Span {
        self.path.pieces.iter().map(|piece| piece.span).reduce(Span::hull).unwrap_or_default()
    }

    pub fn levels(&self) -> &Levels {
        self.levels.get_or_init(|| Levels::of(self.waits, &self.subject.threads(self.model), self.span()))
    }

    /// `None` where too little of the time was spent ready to be worth looking into.
    pub fn cpus(&self) -> Option<Cpus<'_>> {
        const LEAST_PART: i64 = 50;
        let is_long = |piece: &&Piece| piece.state == State::Ready && piece.span.length() >= Cpus::DISPATCH;
        let ready: Vec<Span> = self.path.pieces.iter().filter(is_long).map(|piece| piece.span).collect();
        let [time, all] = [ready.iter().map(|span| span.length()).sum::<i64>(), self.subject.time()];
        (time >= all / LEAST_PART && time > 0)
            .then(|| Cpus::new(self.waits.schedule, self.is_member, self.levels(), ready))
    }

    /// `None` where it could not be trusted, or would only repeat one thread's wait.
    pub fn replay(&self) -> Option<&Replay<'a>> {
        let replay = || {
            let scope = self.subject.scope(self.waits).filter(|_| self.model.has(Source::Switches))?;
            let replay = Replay::new(self.facts, self.waits, &scope, false).ok().filter(Replay::is_close)?;
            let is_missing =
                |thread: ThreadId| !self.samples.contains_key(&thread) && self.model.threads[thread].tid != 0;
            self.other_samples.get_or_init(|| Spins::samples_by_thread(self.waits, is_missing));
            Some(replay)
        };
        self.replay.get_or_init(replay).as_ref()
    }
}
