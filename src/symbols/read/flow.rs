//! Where a function ends, by following its branches, for code that no table describes.
//! In doubt it ends early: that leaves an address unnamed, where a late end would name it wrongly.

use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, Register};

use crate::symbols::file::u32_at;
use crate::symbols::pe::{Machine, Pe};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Plain,
    Call,
    /// Does nothing. It aligns a loop, or the next function.
    Nop,
    Branch(u32),
    Jump(u32),
    /// A return, an indirect jump or a deliberate fault.
    Stop,
    /// What fills the space between functions.
    Filler,
}

/// The end of the function at `start`, no later than `limit`. It is `start` itself if no function is there.
pub fn function_end(pe: &Pe, start: u32, limit: u32) -> u32 {
    let mut furthest_target = start;
    let mut previous = Step::Stop;
    let mut end = start;
    for (step, next) in steps(pe, start..limit) {
        let may_be_outside = end > furthest_target || end == start;
        match step {
            Step::Filler if may_be_outside => break,
            // After a call that never returns comes the next function, unless this is the head of a loop.
            Step::Nop
                if may_be_outside
                    && previous == Step::Call
                    && !loops_back(pe, end..limit, end..end.saturating_add(16)) =>
            {
                return next;
            }
            Step::Branch(target) if target < limit => furthest_target = furthest_target.max(target),
            // A jump over a loop's body to its test; any other jump forward may be a tail call.
            Step::Jump(target) if target > next && loops_back(pe, target..limit, next..target) => {
                furthest_target = furthest_target.max(target);
            }
            Step::Jump(_) | Step::Stop if next > furthest_target => return next,
            _ => {}
        }
        (previous, end) = (step, next);
    }
    end
}

/// Whether the straight run of code at the start of `code` branches into `body`.
fn loops_back(pe: &Pe, code: Range<u32>, body: Range<u32>) -> bool {
    const LONGEST_RUN: usize = 256;
    steps(pe, code)
        .take(LONGEST_RUN)
        .take_while(|(step, _)| !matches!(step, Step::Jump(_) | Step::Stop | Step::Filler))
        .any(|(step, _)| matches!(step, Step::Branch(target) if body.contains(&target)))
}

/// Each instruction in `range`, with the address after it.
fn steps<'a>(pe: &Pe<'a>, range: Range<u32>) -> impl Iterator<Item = (Step, u32)> + 'a {
    let code = pe.bytes_at(range.start);
    let code = code.get(..range.len()).unwrap_or(code);
    let machine = pe.machine;
    let bits = if machine == Machine::X86 { 32 } else { 64 };
    let mut decoder = Decoder::with_ip(bits, code, range.start.into(), DecoderOptions::NONE);
    let mut offset = 0;
    std::iter::from_fn(move || {
        let at = range.start.wrapping_add(offset as u32);
        let (step, length) = match machine {
            Machine::Arm64 => (arm64(u32_at(code, offset)?, at), 4),
            Machine::X86 | Machine::X64 => {
                let instruction = Some(decoder.decode()).filter(|instruction| !instruction.is_invalid())?;
                let is_zeros = code.get(offset..offset + 2) == Some(&[0, 0]);
                (if is_zeros { Step::Filler } else { x86(&instruction) }, instruction.len())
            }
            Machine::Other => return None,
        };
        offset += length;
        Some((step, at.wrapping_add(length as u32)))
    })
}

fn x86(instruction: &Instruction) -> Step {
    let target = u32::try_from(instruction.near_branch_target()).unwrap_or(u32::MAX);
    // 32-bit gcc pads with `lea esi, [esi + 0]`.
    let is_idle_lea = instruction.mnemonic() == Mnemonic::Lea
        && instruction.op0_register() == instruction.memory_base()
        && instruction.memory_index() == Register::None
        && instruction.memory_displacement64() == 0;
    match instruction.flow_control() {
        _ if instruction.code() == Code::Int3 => Step::Filler,
        _ if instruction.mnemonic() == Mnemonic::Nop || is_idle_lea => Step::Nop,
        FlowControl::ConditionalBranch => Step::Branch(target),
        FlowControl::UnconditionalBranch => Step::Jump(target),
        FlowControl::Call | FlowControl::IndirectCall => Step::Call,
        FlowControl::Return | FlowControl::IndirectBranch | FlowControl::Exception => Step::Stop,
        _ => Step::Plain,
    }
}

fn arm64(word: u32, at: u32) -> Step {
    // A signed count of instructions, `bits` wide, from bit `low`.
    let target =
        |low: u32, bits: u32| at.wrapping_add_signed((((word << (32 - low - bits)) as i32) >> (32 - bits)) * 4);
    match word >> 24 {
        0x00 => Step::Filler,
        0x14..=0x17 => Step::Jump(target(0, 26)),                        // b
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Step::Branch(target(5, 19)), // b.cond, cbz, cbnz
        0x36 | 0x37 | 0xb6 | 0xb7 => Step::Branch(target(5, 14)),        // tbz, tbnz
        0xd6 if word & 0x0020_0000 == 0 => Step::Stop,                   // br, ret
        0xd4 if word & 0x00e0_0000 == 0x0020_0000 => Step::Stop,         // brk
        _ => Step::Plain,
    }
}
