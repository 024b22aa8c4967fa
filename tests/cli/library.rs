//! The Rust library. Expected figures are those of the scripts in `tests/synthetic/samples`.

use std::error::Error as _;
use std::fs;

use etl_analyze::{Error, ErrorKind, Options, Sources, Trace};

use crate::support::{TraceFile, assert_near, programs, testdata};

#[test]
fn a_damaged_trace_warns_with_its_rows() -> Result<(), Error> {
    let (whole, options) = (fs::read(testdata("build.etl")).unwrap(), Options::new());
    let cut = Trace::open(&TraceFile::new(&whole[..whole.len() / 2]).path)?;
    let (before, sql) = (Trace::open(testdata("build.etl"))?, "SELECT pid FROM processes");
    let answers = [
        cut.summary(&options)?,
        cut.answer("summary", &options)?,
        cut.answer("events", &options)?,
        cut.answer_sql(sql, &options)?,
        before.diff(&cut, "breakdown", &options)?,
    ];
    for answer in answers {
        assert!(answer.warnings.iter().any(|warning| warning.contains("cut short")), "{answer:?}");
    }
    assert_eq!(before.answer_sql(sql, &options)?.warnings, [""; 0]);
    Ok(())
}

#[test]
fn a_diff_has_a_verdict() -> Result<(), Error> {
    let (fast, slow) = (Trace::open(testdata("fast.etl"))?, Trace::open(testdata("slow.etl"))?);
    let change = fast.diff(&slow, "hotspots", &Options::new().by("module"))?;
    assert!(change.verdict[0].starts_with("Slower by"), "{change:?}");
    assert_near(change.rows.column("delta_ms").unwrap().f64().unwrap().get(0).unwrap(), 2400.0, 50.0);

    let shop = Trace::open(testdata("request.etl"))?;
    let [usual, slowest] = ["Request#usual", "Request#slowest"].map(|region| Options::new().region(region));
    let change = shop.diff_parts(&shop, "hotspots", &usual, &slowest)?;
    assert_near(change.rows.column("delta_ms").unwrap().f64().unwrap().get(0).unwrap(), 45.0, 1.0);
    Ok(())
}

#[test]
fn it_writes_the_files_that_the_command_writes() -> Result<(), Error> {
    let (file, symbols) = (TraceFile::sample("mixed.etl"), programs("mixed"));
    let trace = Trace::open_with(&file.path, &Sources::new().symbols(&symbols))?;
    let options = Options::new().not_process("viewer").fold("gfx::*").group("codec!*", "Codec").root("main");
    let typed = ["--not-process", "viewer", "--fold", "gfx::*", "--group", "codec!*=Codec", "--root", "main"];
    trace.flamegraph(file.scratch("ours.folded"), &options)?;
    trace.profile(file.scratch("ours.json"), &options)?;
    for (command, ending) in [("flamegraph", "folded"), ("profile", "json")] {
        let [ours, theirs] = ["ours", "theirs"].map(|name| file.scratch(&format!("{name}.{ending}")));
        file.run(&[&[command, "--symbols", &symbols, "-o", &theirs][..], &typed].concat()).success();
        let ours = fs::read_to_string(ours).unwrap();
        assert!(ours.contains("Codec") && ours == fs::read_to_string(theirs).unwrap(), "{command}");
    }
    let misfit = trace.timeline(file.scratch("t.json"), &Options::new().by("module")).unwrap_err();
    assert_eq!((misfit.kind(), misfit.to_string().as_str()), (ErrorKind::Usage, "timeline takes no --by"));
    Ok(())
}

#[test]
fn no_file_replaces_the_trace() -> Result<(), Error> {
    let file = TraceFile::named("trace.json", fs::read(testdata("build.etl")).unwrap());
    let error = Trace::open(&file.path)?.timeline(&file.path, &Options::new()).unwrap_err();
    assert!(error.to_string().contains("is an input"), "{error}");
    Ok(())
}

#[test]
fn an_error_of_the_system_is_the_source() {
    let error = Trace::open("no-such-file.etl").unwrap_err();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>());
    assert_eq!(cause.map(std::io::Error::kind), Some(std::io::ErrorKind::NotFound));
}
