//! Writes a small trace in each form that the test writer knows into the folder given, for other readers to try.
//! Prints how many records each has.

use std::path::PathBuf;

#[path = "../tests/synthetic/mod.rs"]
mod synthetic;

use synthetic::samples::{STORY_END, add_application_events, story, variants};
use synthetic::{Header, MS, Options};

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).expect("usage: make-format-variants FOLDER"));
    let mut traces: Vec<_> =
        variants().into_iter().map(|(name, options)| (name.into(), story(options, None))).collect();
    for header in [Header::System, Header::Compact, Header::Classic, Header::Instance, Header::Event] {
        traces.push((format!("{header:?}-headers"), story(Options::default(), Some(header))));
    }
    for (name, mut trace) in traces {
        add_application_events(&mut trace, MS);
        let (bytes, records) = trace.finish_and_count(STORY_END);
        std::fs::write(folder.join(format!("{name}.etl")), bytes)?;
        println!("{name}.etl {records}");
    }
    Ok(())
}
