//! `profile`: what goes into the file. `.ci/checks/profiles` has the viewers' own programs read it.

use std::io::Read;

use serde_json::Value;

use crate::scenes::{A, EXE, MAIN, NTDLL, app, finish, sample};
use crate::support::{TraceFile, programs};
use crate::synthetic::{MS, US};

fn written(trace: &TraceFile, name: &str, options: &[&str]) -> Vec<u8> {
    let (path, mut bytes) = (trace.scratch(name), Vec::new());
    trace.run(&[&["profile", "-o", &path], options].concat()).success();
    let mut file = std::fs::File::open(path).unwrap();
    match name.ends_with(".gz") {
        true => flate2::read::MultiGzDecoder::new(file).read_to_end(&mut bytes).unwrap(),
        false => file.read_to_end(&mut bytes).unwrap(),
    };
    bytes
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn samples_keep_their_times_and_unequal_ones_their_weights() {
    let mut trace = app();
    sample(&mut trace, MAIN, 2..4, &[A, EXE, NTDLL]);
    trace.at(5 * MS).interval_changes(MS, 250 * US);
    sample(&mut trace, MAIN, 7..8, &[EXE, NTDLL]);
    let trace = finish(trace, 10);
    let read = |options| serde_json::from_slice::<Value>(&written(&trace, "out.json.gz", options)).unwrap();
    let (even, uneven) = (read(&["--to", "5ms"]), read(&[]));
    assert_eq!(
        (&even["meta"]["interval"], numbers(&even["threads"][0]["samples"]["weight"])),
        (&1.0.into(), vec![1.0; 2])
    );
    assert_eq!(uneven["meta"]["interval"], 0.001);
    assert_eq!(numbers(&uneven["threads"][0]["samples"]["weight"]), [1000.0, 1000.0, 250.0]);
    assert_eq!(numbers(&uneven["threads"][0]["samples"]["timeDeltas"]), [2.5, 1.0, 4.0]);
}

#[test]
fn a_file_holds_nothing_from_outside_its_scope() {
    let (trace, symbols) = (TraceFile::sample("mixed.etl"), programs("mixed"));
    for name in ["out.json", "out.pb.gz"] {
        let text = |options: &[&str]| {
            String::from_utf8_lossy(&written(&trace, name, &[options, &["--symbols", &symbols]].concat())).into_owned()
        };
        let (all, narrow) = (text(&[]), text(&["--process", "render", "--exclude", "save_image"]));
        for word in ["viewer.exe", "parse_token", "viewer", "codec.dll", "pack_bits"] {
            assert!(all.contains(word) && !narrow.contains(word), "{word} in {name}");
        }
    }
    let shop = TraceFile::sample("request.etl");
    let markers = |options| String::from_utf8(written(&shop, "out.json", options)).unwrap().contains("/catalog");
    assert!(markers(&[]) && !markers(&["--thread", "resizer"]));
}

#[test]
fn the_bytes_do_not_depend_on_the_jobs() {
    let trace = TraceFile::sample("build.etl");
    for name in ["out.json", "out.pb.gz"] {
        assert_eq!(
            written(&trace, name, &["--time", "wall", "-j1"]),
            written(&trace, name, &["--time", "wall", "-j3"])
        );
    }
}

#[test]
fn a_wrong_request_leaves_no_file() {
    let trace = TraceFile::sample("mixed.etl");
    let (wrong, right) = (trace.scratch("out.svg"), trace.scratch("out.json"));
    trace.run(&["profile"]).failure(2, &[".pb.gz", "Firefox", "hotspots"]);
    trace.run(&["profile", "-o", &wrong]).failure(2, &[".pb.gz"]);
    trace.run(&["profile", "-o", &right, "--by", "line"]).failure(2, &["--by"]);
    trace.run(&["profile", "-o", &right, "--process", "cmd", "--no-children"]).failure(1, &["no CPU time"]);
    assert_eq!(std::fs::read_dir(trace.folder.path()).unwrap().count(), 0);
    let input = TraceFile::named("trace.json", std::fs::read(&trace.path).unwrap());
    input.run(&["profile", "-o", input.path.to_str().unwrap()]).failure(2, &["is an input"]);
}
