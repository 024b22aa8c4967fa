//! Applications' own events: their fields, their regions, and .NET's pauses.

mod baselines;
mod fields;
mod pairing;
mod real;
mod runtimes;
mod scoping;
mod window_delays;

use serde_json::Value;

use crate::support::Row;

fn fields_of(row: &Row) -> Value {
    serde_json::from_str(row.text("fields")).unwrap()
}
