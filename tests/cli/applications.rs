//! Applications' own events: their fields, their regions, and .NET's pauses.

mod baselines;
mod collections;
mod dotnet;
mod fields;
mod pairing;
mod real;
mod region_tree;
mod runtime_costs;
mod runtimes;
mod scoping;
mod split_stacks;
mod window_delays;
mod windows;

use serde_json::Value;

use crate::support::Row;

fn fields_of(row: &Row) -> Value {
    serde_json::from_str(row.text("fields")).unwrap()
}
