//! Time in which a thread ran, but only to wait: it yielded in a loop, or was in a function that is known to spin.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Frame, FrameReader, Waits};
use crate::model::{ImageId, Location, Place, Sample, Span, StackId, ThreadId};

const YIELDING_CALLS: [&str; 2] = ["NtYieldExecution", "NtDelayExecution"];
/// The rest of a loop lies within this many bytes of its call.
const LOOPS_SIZE: u32 = 64;
/// With fewer samples a share of them says nothing.
const FEWEST_SAMPLES: usize = 20;
/// A system call that goes deeper than this into the kernel does real work.
const DEEPEST_EMPTY_CALL: usize = 4;

/// Each in time order.
pub type SamplesByThread = FxHashMap<ThreadId, Vec<Sample>>;

/// The stacks on which some threads were spinning.
#[derive(Default)]
pub struct Spins {
    stacks: FxHashSet<StackId>,
    /// Whether only their shape says so, as the calls have no names.
    pub is_inferred: bool,
}

/// What a stack has to do with spinning.
#[derive(Clone, Copy)]
enum Shape {
    /// In a function or call that only waits, from this place in the user's code.
    Yields(Option<Location>),
    /// In a system call of no known name that returns at once, from there.
    EmptyCall(Location),
    /// In the user's code.
    At(Location),
    Other,
}

impl Spins {
    /// `samples` are those of the threads in question.
    pub fn find<'s>(waits: Waits, samples: impl Iterator<Item = &'s Sample>) -> Self {
        let (mut counts, mut all) = (FxHashMap::<StackId, usize>::default(), 0);
        for stack in samples.filter_map(|sample| sample.stack) {
            (*counts.entry(stack).or_default(), all) = (counts.get(&stack).map_or(1, |count| count + 1), all + 1);
        }
        let mut reader = FrameReader::new(waits.schedule.model, waits.names);
        let shapes: Vec<_> =
            counts.iter().map(|(&id, &count)| (id, shape(waits, reader.read(Some(id))), count)).collect();

        let mut by_caller: FxHashMap<Location, (usize, bool)> = FxHashMap::default();
        for &(_, shape, count) in &shapes {
            if let Shape::Yields(Some(caller)) | Shape::EmptyCall(caller) = shape {
                let (calls, is_named) = by_caller.entry(caller).or_default();
                (*calls, *is_named) = (*calls + count, *is_named || matches!(shape, Shape::Yields(_)));
            }
        }
        let is_beside = |caller: Location, shape: Shape| matches!(shape, Shape::At(place) if are_near(caller, place));
        let is_a_loop = |caller: Location| shapes.iter().any(|&(_, shape, _)| is_beside(caller, shape));
        by_caller.retain(|&caller, &mut (calls, is_named)| {
            calls >= FEWEST_SAMPLES && (is_named || 3 * calls >= all && is_a_loop(caller))
        });

        let spins = |shape: Shape| match shape {
            Shape::Yields(_) => true,
            Shape::EmptyCall(caller) => by_caller.contains_key(&caller),
            _ => by_caller.keys().any(|&caller| is_beside(caller, shape)),
        };
        Self {
            stacks: shapes.iter().filter(|(_, shape, _)| spins(*shape)).map(|(stack, ..)| *stack).collect(),
            is_inferred: by_caller.values().any(|(_, is_named)| !is_named),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    pub fn has(&self, stack: Option<StackId>) -> bool {
        stack.is_some_and(|stack| self.stacks.contains(&stack))
    }

    /// The unbroken stretches of it. `samples` are one thread's, in time order.
    pub fn spans(&self, samples: &[Sample]) -> Vec<Span> {
        let stretch = |samples: &[Sample]| {
            let (first, last) = (samples.first().filter(|first| self.has(first.stack))?, samples.last()?);
            Some(Span::new(first.time - i64::from(first.weight) / 2, last.time + i64::from(last.weight) / 2))
        };
        samples.chunk_by(|a, b| self.has(a.stack) && self.has(b.stack)).filter_map(stretch).collect()
    }

    /// The thread whose work ended with a stretch of spinning, and when. Samples place that only to within two.
    pub fn awaited(waits: Waits, thread: ThreadId, spin: Span) -> Option<(ThreadId, i64)> {
        let slack = 2 * waits.schedule.model.info.sample_interval?;
        super::finisher(waits, thread, spin.start - slack, Span::new(spin.end - slack, spin.end + slack))
    }

    /// For the threads that are wanted.
    pub fn samples_by_thread(waits: Waits, is_wanted: impl Fn(ThreadId) -> bool) -> SamplesByThread {
        let mut by_thread = SamplesByThread::default();
        for sample in waits.schedule.model.samples.iter().flatten().filter(|sample| is_wanted(sample.thread)) {
            by_thread.entry(sample.thread).or_default().push(*sample);
        }
        by_thread.values_mut().for_each(|samples| samples.sort_by_key(|sample| sample.time));
        by_thread
    }
}

fn shape(waits: Waits, frames: &[Frame]) -> Shape {
    let names = waits.names;
    let own = frames.iter().position(|frame| names.functions[frame.function].is_own);
    let caller = own.map(|own| frames[own].location);
    let is_kernel = |frame: &&Frame| frame.location.image().is_some_and(|image| names.code.modules.is_kernel[image]);
    let in_kernel = frames.iter().take_while(is_kernel).count();
    let stub = waits.system_calls.stub_of(frames.iter().map(|frame| frame.location)).map(|(stub, _)| stub);
    let call = stub.and_then(|stub| waits.system_calls.at(stub));
    let called = &frames[..own.map_or(frames.len(), |own| own + 1)];
    if call.is_some_and(|call| YIELDING_CALLS.contains(&call))
        || called.iter().any(|it| waits.sites.spins_in(it.function))
    {
        return Shape::Yields(caller);
    }
    let image = |frame: &Frame| -> Option<ImageId> { frame.location.image() };
    let is_empty_call = stub.is_some()
        && !waits.system_calls.knows_any()
        && (1..=DEEPEST_EMPTY_CALL).contains(&in_kernel)
        && frames[..in_kernel].iter().all(|frame| image(frame) == image(&frames[0]));
    match caller {
        Some(caller) if own == Some(0) => Shape::At(caller),
        Some(caller) if is_empty_call => Shape::EmptyCall(caller),
        _ => Shape::Other,
    }
}

fn are_near(one: Location, other: Location) -> bool {
    match (one.place(), other.place()) {
        (Place::Image(a, at), Place::Image(b, other_at)) => a == b && at.abs_diff(other_at) <= LOOPS_SIZE,
        (Place::Method(a, at), Place::Method(b, other_at)) => a == b && at.abs_diff(other_at) <= LOOPS_SIZE,
        _ => false,
    }
}
