//! The `etl-analyze` command.

fn main() {}
