//! Writes the synthetic traces in `testdata`, or into the folder given, and prints how many records each has.

use std::path::{Path, PathBuf};

#[path = "../tests/synthetic/mod.rs"]
mod synthetic;

fn main() -> std::io::Result<()> {
    let testdata = || Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata");
    let folder = std::env::args_os().nth(1).map_or_else(testdata, PathBuf::from);
    for (name, workload) in synthetic::samples::all() {
        let (bytes, truth) = workload.play();
        std::fs::write(folder.join(name), bytes)?;
        println!("{name} {}", truth.records);
    }
    Ok(())
}
