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
mod phase;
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
pub use phase::Phase;
pub use source::{Recorded, Source};
pub use wait_reason::WaitReason;
