//! Analysis of Windows ETW traces on any OS.

mod diagnostics;
mod error;
mod etl;
mod events;
mod model;
mod record;
mod symbols;
