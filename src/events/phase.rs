//! The steps in the life of a process, thread, image or method.

use super::opcode;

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
    pub(super) fn of_opcode(opcode: u8) -> Self {
        match opcode {
            opcode::START | opcode::IMAGE_LOAD => Self::Start,
            opcode::END => Self::End,
            opcode::DEFUNCT => Self::Defunct,
            _ => Self::Present,
        }
    }
}
