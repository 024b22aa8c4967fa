//! What each event holds: bytes to plain structs, with raw timestamps and Windows' own ids.
//!
//! Each parser gives `None` for a payload that is too short. Longer payloads and newer versions are accepted, because
//! Windows appends fields.

mod about;
pub mod clr;
pub mod described;
pub mod families;
pub mod image;
pub mod names;
pub mod opcode;
pub mod process;
pub mod provider;
pub mod sample;
pub mod schema;
pub mod script;
mod source;
pub mod stack;
pub mod status;
pub mod switch;
pub mod system;
pub mod thread;
mod wait_reason;

pub use about::{KernelFlag, Profile};
pub use source::{Recorded, Source};
pub use wait_reason::WaitReason;

/// What an event says about the life of a process, thread, image or method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Start,
    End,
    /// A rundown: it exists now, which marks neither a birth nor a death.
    Present,
    /// A rundown of a process that is already dead.
    Defunct,
}

impl Phase {
    /// For the opcodes that the process, thread and image groups share.
    fn of_opcode(opcode: u8) -> Self {
        match opcode {
            opcode::START | opcode::IMAGE_LOAD => Self::Start,
            opcode::END => Self::End,
            opcode::DEFUNCT => Self::Defunct,
            _ => Self::Present,
        }
    }
}
