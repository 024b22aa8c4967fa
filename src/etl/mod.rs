//! The file: buffers, decompression and record headers. Knows no events.

mod buffer;
mod clock;
mod extras;
mod fields;
mod file;
mod guid;
pub mod limits;
mod log_header;
mod record;
mod scan;
pub mod write;
mod xpress;

pub use buffer::Buffer;
pub use clock::Clock;
pub use extras::{EventExtras, counter_values};
pub use fields::{Fields, WideStr};
pub use file::{BufferSpace, EtlFile};
pub use guid::Guid;
pub use log_header::LogHeader;
pub use record::{EventKey, LARGE_RECORD, Origin, Record, Records};
