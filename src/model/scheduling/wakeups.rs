//! Who woke each thread, from where, and through which driver.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cpu_switches::Cpu;
use crate::decode::{Key, PackedAddresses, RawStack, ReadyRow, StackHalves};
use crate::model::code::stacks::StackRegistry;
use crate::model::processes::census::Census;
use crate::model::{ImageId, Modules, ThreadId, Wakeup};

/// The driver that wakes a thread is two or three frames from the event. One further out was only interrupted.
const NEAREST_FRAMES: usize = 6;

/// The driver of each stack, for each layout of the kernel's modules.
type Drivers = FxHashMap<(Key<RawStack>, u64), Option<ImageId>>;

/// A wake-up on the way to its thread's timeline.
#[derive(Clone, Copy)]
pub struct Woken {
    pub time: i64,
    pub thread: ThreadId,
    pub wakeup: Wakeup,
}

// Only then does a block's memory serve again.
const _: () = assert!(size_of::<Woken>() <= size_of::<ReadyRow>());

/// Uses up the CPU's rows of wake-ups, a block at a time.
pub fn wakeups_on(cpu: &mut Cpu, census: &Census, stacks: Option<&StackRegistry>) -> Vec<Vec<Woken>> {
    let blocks = std::mem::take(&mut cpu.readies).into_blocks();
    let of_block = |drivers: &mut Drivers, readies| of_block(readies, cpu, census, stacks, drivers);
    blocks.into_par_iter().map_init(Drivers::default, of_block).collect()
}

fn of_block(
    readies: Vec<ReadyRow>,
    cpu: &Cpu,
    census: &Census,
    stacks: Option<&StackRegistry>,
    drivers: &mut Drivers,
) -> Vec<Woken> {
    let of_row = |ReadyRow { time, tid, waker_tid, stack }| {
        let thread = census.tids.at(tid, time)?;
        let is_from_dpc = waker_tid == ReadyRow::DPC;
        let tid_on_cpu =
            || if is_from_dpc || waker_tid == ReadyRow::ON_CPU { cpu.tid_at(time) } else { Some(waker_tid) };
        let waker_tid = if is_from_dpc { None } else { tid_on_cpu().filter(|&waker| waker != 0 && waker != tid) };
        let waker = waker_tid.and_then(|tid| census.tids.at(tid, time));
        let mut wakeup = Wakeup { waker, stack: None, driver: None };
        if let Some(stacks) = stacks {
            let owner = waker_tid.or_else(|| stack.inner.is_none().then(tid_on_cpu).flatten());
            let halves = owner.map_or(stack, |tid| stacks.join.complete(stack, tid, time, cpu.number));
            if let Some(inner) = halves.inner {
                let find = || driver(stacks.modules, &stacks.join.raw[inner].addresses, time);
                wakeup.driver = *drivers.entry((inner, stacks.modules.kernel.layout(time))).or_insert_with(find);
            }
            if let Some(waker) = waker.filter(|_| halves != StackHalves::default()) {
                wakeup.stack = Some(stacks.register(stacks.describe(halves, 0, census.threads[waker].process, time)));
            }
        }
        Some(Woken { time, thread, wakeup })
    };
    readies.into_iter().filter_map(of_row).collect()
}

/// The first module of a stack after the kernel itself, in which every wake-up is logged.
fn driver(modules: &Modules, addresses: &PackedAddresses, time: i64) -> Option<ImageId> {
    let in_kernel = addresses.iter().take(NEAREST_FRAMES).take_while(|&address| address >= modules.kernel_start);
    let mut images = in_kernel.map_while(|address| modules.kernel.find(address, time)).map(|(image, _)| image);
    let kernel = images.next()?;
    images.find(|&image| image != kernel)
}
