//! Packing a trace with its symbols for another machine.

use std::fs::{self, File};
use std::io::Read;

use crate::support::{Rows, TraceFile, programs, run, testdata};
use crate::synthetic::{Image, MS, Options, Process, Trace};

fn members(zip: &str) -> Vec<(String, Vec<u8>)> {
    let mut zip = zip::ZipArchive::new(File::open(zip).expect("the bundle")).expect("a zip");
    let count = zip.len();
    let member = |index| {
        let (mut member, mut bytes) = (zip.by_index(index).expect("a member"), Vec::new());
        member.read_to_end(&mut bytes).expect("its bytes");
        (member.name().expect("its name").into_owned(), bytes)
    };
    (0..count).map(member).collect()
}

fn names(zip: &str) -> Vec<String> {
    members(zip).into_iter().map(|(name, _)| name).collect()
}

/// Moves the bundle away from all else first.
fn analyse_elsewhere(zip: &str, args: &[&str]) -> Rows {
    TraceFile::named("moved.zip", fs::read(zip).expect("the bundle")).rows(args)
}

/// One process for each image, with one sample in the named function.
fn sampled(options: Options, images: &[(Image, &str)]) -> TraceFile {
    let mut trace = Trace::with(options);
    for (pid, (image, function)) in (100..).step_by(100).zip(images) {
        trace.existing(Process::new(pid, image.name()), &[pid + 1], &[image]);
        trace.at(u64::from(pid) * MS).sample_with_stack(pid + 1, &[image.function(function).start]);
    }
    TraceFile::new(trace.finish(1000 * MS))
}

fn image(map: &str, path: &str) -> Image {
    Image::from_map(map, path, 0x4000_0000)
}

#[test]
fn it_holds_the_trace_and_its_files_laid_out_as_a_symbol_store() {
    let trace = TraceFile::sample("mixed.etl");
    let zip = trace.scratch("out.zip");
    let output = trace.run(&["bundle", "-o", &zip, "--symbols", &programs("mixed")]).success();
    assert!(output.stderr.contains("4 files") && output.stderr.contains("ntdll.dll"), "{output:#?}");
    // The keys are those in the programs' .map files.
    let expected = [
        ("mixed.etl", "mixed.etl"),
        ("symbols/codec.dll/6553F10011000/codec.dll", "programs/mixed/codec.dll"),
        ("symbols/render.exe/2DC7F65A6000/render.exe", "programs/mixed/render.exe"),
        ("symbols/render.pdb/B6C7B70DDB93B4324C4C44205044422E1/render.pdb", "programs/mixed/render.pdb"),
        ("symbols/viewer.exe/6553F10011000/viewer.exe", "programs/mixed/viewer.exe"),
    ];
    assert_eq!(names(&zip), expected.map(|(name, _)| name));
    assert!(members(&zip) == expected.map(|(name, file)| (name.to_owned(), fs::read(testdata(file)).unwrap())));
}

#[test]
fn elsewhere_it_gives_the_same_source_lines_and_can_be_bundled_again() {
    let trace = TraceFile::sample("mixed.etl");
    let (zip, again, symbols) = (trace.scratch("out.zip"), trace.scratch("again.zip"), programs("mixed"));
    trace.run(&["bundle", "-o", &zip, "--symbols", &symbols]).success();
    let lines = analyse_elsewhere(&zip, &["hotspots", "--by", "line"]);
    assert!(["viewer.c", "render.cpp", "codec.c"].iter().all(|file| format!("{lines:?}").contains(file)));
    assert_eq!(lines, trace.rows(&["hotspots", "--by", "line", "--symbols", &symbols]));
    run([&zip, "bundle", "-o", &again]).success();
    assert!(members(&again) == members(&zip));
}

#[test]
fn builds_that_share_a_name_and_a_separate_debug_file_all_travel() {
    let images = [
        (image("mixed/viewer.map", r"C:\new\viewer.exe"), "parse_token"),
        (image("variants/dwarf2/viewer.map", r"C:\old\viewer.exe"), "layout_page"),
        (image("variants/debuglink/viewer.map", r"C:\release\viewer.exe"), "measure_text"),
    ];
    for image_ids in [true, false] {
        let trace = sampled(Options { image_ids, ..Options::default() }, &images);
        let zip = trace.scratch("out.zip");
        trace.run(&["bundle", "-o", &zip, "--symbols", &programs("")]).success();
        assert_eq!(names(&zip).len(), 5, "{:?}", names(&zip));
        let lines = analyse_elsewhere(&zip, &["hotspots", "--by", "line"]);
        images.iter().for_each(|(_, function)| assert!(lines.one("function", *function).integer("line") > 0));
    }
}

#[test]
fn another_builds_files_are_never_packed() {
    let viewer = (image("mixed/viewer.map", r"C:\viewer.exe"), "parse_token");
    let trace = sampled(Options::default(), &[viewer, (image("mixed/codec.map", r"C:\codec.dll"), "codec_encode")]);
    let zip = trace.scratch("out.zip");
    trace
        .run(&["bundle", "-o", &zip, "--symbols", &programs("variants/x86"), "--strict"])
        .failure(3, &["another build"]);
    assert_eq!(names(&zip), ["trace.etl"]);
}

#[test]
fn it_writes_only_a_zip_and_never_over_its_input() {
    let trace = TraceFile::sample("fast.etl");
    trace.run(&["bundle"]).failure(2, &["-o FILE.zip"]);
    trace.run(&["bundle", "-o", &trace.scratch("app.exe")]).failure(2, &["-o FILE.zip"]);
    let zip = trace.scratch("out.zip");
    trace.run(&["bundle", "-o", &zip, "--symbols", "absent"]).failure(2, &["absent"]);
    assert_eq!(trace.folder.path().read_dir().unwrap().count(), 0);
    trace.run(&["bundle", "-o", &zip]).success();
    run([&zip, "bundle", "-o", &zip]).failure(2, &["is an input"]);
}
