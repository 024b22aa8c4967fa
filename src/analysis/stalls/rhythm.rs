//! A thread's spells, and how long each kind of them usually is.

use rustc_hash::FxHashMap;

use crate::analysis::{Purpose, Waits};
use crate::model::{MS, Span, Spell, ThreadId, ThreadState};

/// A place seen less often than this has no usual time of its own.
const ENOUGH_VISITS: usize = 5;
const ROUTINE_RUNS: usize = 10;
/// A run is still unbroken after a preemption shorter than this.
const BRIEF_PREEMPTION: i64 = 5 * MS;
/// People notice a delay of this length, however seldom the thread has work.
const NOTICEABLE: i64 = 50 * MS;

/// A wait, a ready spell or an unbroken run.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub first: Spell<'a>,
    pub span: Span,
    place: u64,
    is_for_work: bool,
}

impl Candidate<'_> {
    pub fn key(&self) -> (usize, u64) {
        (self.first.state as usize, self.place)
    }
}

/// Shows a thread's candidates to `visit` in the order of their ends, so that they need not be kept.
pub fn visit_candidates<'a>(waits: Waits<'a>, thread: ThreadId, mut visit: impl FnMut(Candidate<'a>)) {
    let (mut last_place, mut open_run) = (0, None::<Candidate>);
    for spell in waits.schedule.timelines[thread].spells() {
        let candidate = Candidate { first: spell, span: spell.span, place: 0, is_for_work: false };
        if spell.state == ThreadState::Running {
            open_run.get_or_insert(Candidate { place: last_place, ..candidate }).span.end = spell.span.end;
            continue;
        }
        let is_brief = spell.state == ThreadState::Ready && spell.span.length() < BRIEF_PREEMPTION;
        if let Some(run) = open_run.take_if(|_| !is_brief) {
            visit(run);
        }
        match (spell.state, spell.wait_reason) {
            (ThreadState::Ready, _) => visit(candidate),
            (ThreadState::Waiting, Some(reason)) => {
                last_place = waits.sites.of(spell.stack).place ^ u64::from(reason.0);
                let is_for_work = waits.judgements.of(thread, spell).purpose == Purpose::ForWork;
                visit(Candidate { place: last_place, is_for_work, ..candidate });
            }
            _ => {}
        }
    }
    if let Some(run) = open_run {
        visit(run);
    }
}

#[derive(Default)]
struct Place {
    visits: usize,
    /// In order. Kept only for the places that will be asked about.
    lengths: Option<Vec<i64>>,
}

/// How long one thread's spells usually are.
pub struct Rhythm {
    by_place: FxHashMap<(usize, u64), Place>,
    /// For running, ready and waiting. Waits for work are left out: they say nothing of how long others should take.
    by_state: [Middle; 3],
    for_work: Middle,
    /// A delay shorter than this is lost in the thread's round of waiting and working.
    pub least_felt: i64,
}

/// The middle of some lengths.
#[derive(Clone, Copy)]
struct Middle {
    count: usize,
    median: Option<i64>,
    /// The median once the longest is left out, which stands for the spell that is being judged.
    of_others: Option<i64>,
}

impl Middle {
    fn of(mut lengths: Vec<i64>) -> Self {
        let count = lengths.len();
        let mut nth = |place: usize| *lengths.select_nth_unstable(place).1;
        Self {
            count,
            median: (count > 0).then(|| nth(count / 2)),
            of_others: count.checked_sub(2).map(|rest| nth(rest / 2)),
        }
    }
}

impl Rhythm {
    /// It can be asked only about candidates with these keys.
    pub fn new(waits: Waits, thread: ThreadId, keys: impl IntoIterator<Item = (usize, u64)>) -> Self {
        let kept = |key| (key, Place { visits: 0, lengths: Some(Vec::new()) });
        let mut by_place: FxHashMap<_, Place> = keys.into_iter().map(kept).collect();
        let (mut by_state, mut for_work) = <([Vec<i64>; 3], Vec<i64>)>::default();
        // `ended` covers every candidate but the last.
        let (mut ended, mut last) = (None::<Span>, None);
        visit_candidates(waits, thread, |candidate| {
            let place = by_place.entry(candidate.key()).or_default();
            place.visits += 1;
            if let Some(lengths) = &mut place.lengths {
                lengths.push(candidate.span.length());
            }
            let alike =
                if candidate.is_for_work { &mut for_work } else { &mut by_state[candidate.first.state as usize] };
            alike.push(candidate.span.length());
            if let Some(before) = last.replace(candidate.span) {
                ended = Some(ended.map_or(before, |ended| ended.hull(before)));
            }
        });
        for lengths in by_place.values_mut().filter_map(|place| place.lengths.as_mut()) {
            lengths.sort_unstable();
        }
        let waits = by_place.iter().filter(|((state, _), _)| *state == ThreadState::Waiting as usize);
        let rounds = waits.map(|(_, place)| place.visits).max().unwrap_or(1);
        let life = ended.map_or(i64::MAX, Span::length);
        let least_felt = if rounds >= ENOUGH_VISITS { NOTICEABLE.min(life / rounds as i64 / 2) } else { NOTICEABLE };
        Self { by_place, by_state: by_state.map(Middle::of), for_work: Middle::of(for_work), least_felt }
    }

    /// Whether the thread has run often enough to have habits. A tool that starts, works and exits has none.
    pub fn has_routine(&self) -> bool {
        self.by_state[ThreadState::Running as usize].count >= ROUTINE_RUNS
    }

    fn at_place(&self, candidate: &Candidate) -> Option<&[i64]> {
        let lengths = self.by_place.get(&candidate.key())?.lengths.as_ref()?;
        (lengths.len() >= ENOUGH_VISITS).then_some(lengths)
    }

    /// The median of the others: those at its place if there are enough, else those of its state.
    pub fn usual(&self, candidate: &Candidate) -> Option<i64> {
        if let Some(lengths) = self.at_place(candidate) {
            return lengths.get((lengths.len() - 2) / 2).copied();
        }
        let own = self.by_state[candidate.first.state as usize];
        // A few long waits in a thread's whole routine do not make one another usual.
        own.of_others.filter(|_| own.count >= ENOUGH_VISITS || !self.has_routine())
    }

    /// What is told as usual of a wait that has no like.
    pub fn usual_idle_wait(&self, candidate: &Candidate) -> Option<i64> {
        let applies = candidate.first.state == ThreadState::Waiting && self.for_work.count >= ENOUGH_VISITS;
        self.for_work.median.filter(|&usual| applies && usual < candidate.span.length())
    }

    /// What a wait is set beside where it has no like.
    pub fn usual_run(&self) -> Option<i64> {
        self.by_state[ThreadState::Running as usize].median
    }

    /// Whether the waits at its place come like clockwork. Work that arrives in bursts does not.
    pub fn is_steady(&self, candidate: &Candidate) -> bool {
        let lengths = self.at_place(candidate).filter(|lengths| lengths.len() >= ROUTINE_RUNS);
        lengths.is_some_and(|lengths| {
            let tenth = lengths.len().div_ceil(10);
            lengths[lengths.len() - 1 - tenth] <= 2 * lengths[tenth]
        })
    }
}
