//! Analysis of Windows ETW traces on any OS.

mod model;
mod symbols;
