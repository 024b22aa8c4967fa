//! Tests of the real binary, a module per topic. They share one test binary because each would link polars anew.

mod bundle;
mod pictures;
mod real_traces;
mod record;
mod support;
mod symbol_files;
mod symbol_server;
#[path = "../synthetic/mod.rs"]
mod synthetic;
mod testdata;
