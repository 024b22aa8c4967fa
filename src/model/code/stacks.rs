//! The distinct stacks. Their addresses are kept once for all processes, and placed in modules only when read.

use rayon::prelude::*;

use super::stack_join::StackJoin;
use crate::decode::{Interned, Interner, Key, RawStack, StackHalves, fingerprint};
use crate::model::{Location, Modules, Place, PlacedStacks, Process, ProcessId, Sample, StackId, ToolId};

#[derive(Clone, Copy)]
pub struct Stack {
    frames: Frames,
    /// Those of any one of its uses. All are by one tool, with the same modules in the same places.
    process: ProcessId,
    time: i64,
}

#[derive(Clone, Copy)]
enum Frames {
    /// At least one of the two is there.
    Recorded(StackHalves),
    /// The address of a sample with no stack. As bytes it needs no padding, and there can be millions of stacks.
    Lone([u8; 8]),
}

/// The trace's modules, and the stacks that run through them.
#[derive(Default)]
pub struct Code {
    pub modules: Modules,
    pub stacks: Stacks,
}

impl Code {
    /// Replaces `locations` with the stack's, innermost first.
    #[inline]
    pub fn read_stack(&self, stack: StackId, locations: &mut Vec<Location>) {
        self.stacks.read(stack, &self.modules, locations);
    }

    pub fn innermost(&self, stack: StackId) -> Location {
        self.stacks.innermost(stack, &self.modules)
    }

    /// `module+0x…`, or the bare address of code in no module.
    pub fn address_label(&self, location: Location) -> String {
        match location.place() {
            Place::Image(image, offset) => format!("{}+{offset:#x}", self.modules.images[image].name),
            Place::Method(method, offset) => format!("{}+{offset:#x}", self.modules.methods[method]),
            Place::Unknown(address) => format!("{address:#x}"),
        }
    }
}

#[derive(Default)]
pub struct Stacks {
    raw: Interned<RawStack>,
    stacks: Vec<Stack>,
    /// An export's, in place of the others.
    placed: PlacedStacks,
}

impl Stacks {
    pub fn placed(placed: PlacedStacks) -> Self {
        Self { placed, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.stacks.len() + self.placed.stacks.len()
    }

    /// Whether it is just a sample's own address, because no stack was recorded or it could not be believed.
    pub fn is_lone_address(&self, id: StackId) -> bool {
        if let Some(placed) = self.placed.get(id) {
            return placed.is_lone_address;
        }
        matches!(self.stacks[id].frames, Frames::Lone(_))
    }

    pub fn innermost_address(&self, id: StackId) -> u64 {
        if let Some(placed) = self.placed.get(id) {
            return placed.innermost_address;
        }
        match self.stacks[id].frames {
            Frames::Recorded(halves) => halves.inner.or(halves.user).map_or(0, |half| self.raw[half].innermost),
            Frames::Lone(address) => u64::from_ne_bytes(address),
        }
    }

    fn innermost(&self, id: StackId, modules: &Modules) -> Location {
        if let Some(placed) = self.placed.get(id) {
            return self.placed.location(placed.frames[0]);
        }
        let Stack { process, time, .. } = self.stacks[id];
        Location::new(modules.place(process, self.innermost_address(id), time), false)
    }

    #[inline]
    fn read(&self, id: StackId, modules: &Modules, locations: &mut Vec<Location>) {
        locations.clear();
        if let Some(placed) = self.placed.get(id) {
            return locations.extend(placed.frames.iter().map(|&frame| self.placed.location(frame)));
        }
        let Stack { frames, process, time } = self.stacks[id];
        let mut from_kernel = None;
        let mut locate = |address: u64| {
            let in_kernel = address >= modules.kernel_start;
            // Where the kernel was entered may be an interrupted instruction and not a return address.
            let is_return = from_kernel.replace(in_kernel).is_some_and(|from_kernel| in_kernel || !from_kernel);
            // A call can be the last instruction of its module or method.
            let past_call = u8::from(is_return && address > 0);
            Location::new(modules.place(process, address - u64::from(past_call), time).plus(past_call), is_return)
        };
        let halves = match frames {
            Frames::Recorded(halves) => halves,
            Frames::Lone(address) => return locations.push(locate(u64::from_ne_bytes(address))),
        };
        for half in [halves.inner, halves.user].into_iter().flatten() {
            let addresses = &self.raw[half].addresses;
            addresses.prefetch();
            for address in addresses.iter() {
                locations.push(locate(address));
            }
        }
    }
}

/// Hands out provisional ids from any thread. [`StackRegistry::finish`] renumbers them reproducibly.
pub struct StackRegistry<'a> {
    pub join: StackJoin,
    pub modules: &'a Modules,
    /// For each process.
    tools: Vec<ToolId>,
    interner: Interner<Stack>,
}

impl<'a> StackRegistry<'a> {
    pub fn new(join: StackJoin, modules: &'a Modules, processes: &[Process]) -> Self {
        let interner = Interner::for_about(3 * join.raw.slots());
        Self { join, modules, tools: processes.iter().map(|process| process.tool).collect(), interner }
    }

    /// A stack and its hash, for [`Self::register`]. `lone_address` counts only where there are no halves.
    #[inline(always)]
    pub fn describe(&self, halves: StackHalves, lone_address: u64, process: ProcessId, time: i64) -> (u128, Stack) {
        let layout = self.modules.layout(process, time);
        let has_halves = halves != StackHalves::default();
        let slot = |half: Option<Key<RawStack>>| half.map_or(0, |key| key.slot() as u64 + 1);
        let number = if has_halves { slot(halves.inner) << 32 | slot(halves.user) } else { lone_address };
        let identity = (u128::from(number) << 64 | u128::from(layout)).to_le_bytes();
        let seed = (self.tools[process].index() as u64) << 1 | u64::from(has_halves);
        let frames = if has_halves { Frames::Recorded(halves) } else { Frames::Lone(lone_address.to_ne_bytes()) };
        (fingerprint(&identity, seed), Stack { frames, process, time })
    }

    #[inline(always)]
    pub fn register(&self, (hash, stack): (u128, Stack)) -> StackId {
        StackId::new(self.interner.intern_hashed(hash, || stack).slot())
    }

    /// Numbers the stacks by their first use. Every sample's stack must be among `uses`.
    pub fn finish<'u>(self, uses: impl Iterator<Item = &'u mut StackId>, samples: &mut [Vec<Sample>]) -> Stacks {
        let provisional = self.interner.finish();
        let mut numbers: Vec<Option<StackId>> = vec![None; provisional.slots()];
        let mut order = Vec::new();
        uses.for_each(|id| {
            *id = *numbers[*id].get_or_insert_with(|| {
                order.push(*id);
                StackId::new(order.len() - 1)
            });
        });
        if !order.is_empty() {
            samples
                .par_iter_mut()
                .flatten_iter()
                .for_each(|sample| sample.stack = sample.stack.and_then(|id| numbers[id]));
        }
        Stacks {
            placed: PlacedStacks::default(),
            raw: self.join.raw,
            stacks: order.par_iter().map(|id| *provisional.at_slot(id.index())).collect(),
        }
    }
}
