//! Tests of the real binary, a module per topic. They share one test binary because each would link polars anew.

// Clippy excuses only the test functions themselves, not their helpers.
#![allow(clippy::unwrap_used)]

mod agents;
mod applications;
mod awkward_cases;
mod bundle;
mod call_tree;
mod compatibility;
mod costs;
mod critical_path;
mod cygwin_build;
mod damage;
mod dating;
mod diff;
mod export;
mod findings;
mod formats;
mod help;
mod identity;
mod inputs;
mod io_reports;
mod layout;
mod library;
mod limits;
mod loading;
mod manual;
mod missing_buffers;
mod missing_events;
mod mutations;
mod named_profiles;
mod newcomers;
mod overwriting;
mod own_code;
mod picture_events;
mod pictures;
mod privacy;
mod profile_files;
mod random_workloads;
mod reader;
mod real_traces;
mod record;
mod reference;
mod reshaping;
mod sampling;
mod scenes;
mod scope;
#[path = "../scoring/mod.rs"]
mod scoring;
mod sql;
mod stacks;
mod stalls;
mod support;
mod symbol_files;
mod symbol_server;
#[path = "../synthetic/mod.rs"]
mod synthetic;
mod testdata;
mod thread_states;
mod unmerged;
mod wait_kinds;
mod waiting;
