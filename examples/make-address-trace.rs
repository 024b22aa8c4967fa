//! Writes a synthetic trace with one sample at each given address of a real binary, to ask for their names.

use std::error::Error;
use std::path::Path;

#[path = "../tests/synthetic/mod.rs"]
mod synthetic;

use synthetic::{Image, MS, Process, Trace};

const USAGE: &str = "usage: make-address-trace FILE-NAME MAP OUT <OFFSETS
MAP gives the binary's identity, as in testdata/programs; OFFSETS are hex, one a line";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [name, map, out] = args.as_slice() else { return Err(USAGE.into()) };
    let map = Path::new(map).canonicalize()?;
    let image = Image::from_map(&map.to_string_lossy(), &format!(r"C:\absent\{name}"), 0x1000_0000);
    let mut trace = Trace::new();
    trace.existing(Process::new(100, name), &[104], &[&image]);
    let mut time = MS;
    for offset in std::io::stdin().lines() {
        trace.at(time).sample(104, image.at(u64::from_str_radix(&offset?, 16)?));
        time += MS;
    }
    Ok(std::fs::write(out, trace.finish(time))?)
}
