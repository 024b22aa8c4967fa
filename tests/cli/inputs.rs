//! Traces as users have them give the same answer as a clean `.etl`, or a message that names the cause.

mod compound;

use std::fs;
use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::{Output, TraceFile, command, programs, run, testdata};
use crate::symbol_files::{RENDER_FUNCTION, render_key};
use crate::synthetic::samples::{STORY_END, add_application_events, story, variants};
use crate::synthetic::{Image, MS, Options, Process, SECOND, Trace, US};

/// Offsets in a 64-bit file, of fields of its log header.
pub mod header {
    pub const TIMESTAMP: usize = 88;
    pub const BUFFER_SIZE: usize = 104;
    pub const CPUS: usize = 116;
    pub const END_TIME: usize = 120;
    pub const MODE: usize = 136;
    pub const BUFFERS_WRITTEN: usize = 140;
    pub const EVENTS_LOST: usize = 152;
    pub const BOOT_TIME: usize = 352;
    pub const FREQUENCY: usize = 360;
    pub const START_TIME: usize = 368;
}

pub fn patched(mut file: Vec<u8>, at: usize, bytes: &[u8]) -> Vec<u8> {
    file[at..at + bytes.len()].copy_from_slice(bytes);
    file
}

/// Moves times in the header, which are in units of 100 ns, by `ns`.
pub fn moved(file: Vec<u8>, fields: &[usize], ns: i64) -> Vec<u8> {
    fields.iter().fold(file, |file, &at| {
        let time = i64::from_le_bytes(*file[at..].first_chunk().unwrap());
        patched(file, at, &(time + ns / 100).to_le_bytes())
    })
}

pub fn clean() -> Vec<u8> {
    story(Options::default(), None).finish(STORY_END)
}

pub fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(CompressionMethod::Deflated, members)
}

pub fn zip_with(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

pub fn folder(files: &[(&str, &[u8])]) -> TraceFile {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    TraceFile { path: folder.path().into(), folder }
}

/// Checks what [`story`] scripted.
#[track_caller]
pub fn assert_tells_the_story(trace: &TraceFile, more: &[&str]) {
    let modules = trace.rows(&[&["hotspots", "--by", "module", "--process", "app"], more].concat());
    for (module, samples) in [("app.exe", 200.0), ("lib.dll", 70.0), ("ntoskrnl.exe", 30.0)] {
        modules.one("module", module).assert(&[("samples", samples), ("self_ms", samples)]);
    }
    let times = [("wall_ms", 352.0), ("compute_ms", 300.0), ("ready_ms", 2.0), ("io_ms", 50.0)];
    trace.rows(&[&["breakdown"], more].concat()).one("tool", "app.exe").assert(&times);
}

pub const NO_WARNING: &[&str] = &["--strict"];

#[test]
fn any_wrapping_under_any_name_gives_the_same_answer() {
    let etl = clean();
    let (first, second) = etl.split_at(20_000);
    let perfview = zip(&[("PerfViewData.etl", &etl), ("PerfViewLogFile.txt", b"log")]);
    let in_package = |name| zip(&[("[Content_Types].xml", b"<Types/>"), (name, &etl), ("metadata.xml", b"")]);
    for (name, bytes) in [
        ("PerfViewData.etl.zip", perfview.clone()),
        ("stored.zip", zip_with(CompressionMethod::Stored, &[(r"runs\monday\trace.ETL", &etl)])),
        ("from Explorer.zip", fs::read(testdata("deflate64.zip")).unwrap()),
        ("from a mac.zip", zip(&[("t.etl", &etl), ("__MACOSX/._t.etl", b"\0\x05\x16\x07")])),
        ("Report.diagsession", in_package("8D1C/sc.user_aux.etl")),
        ("Report.vspx", in_package("VSProfilingData/Report%201.bin")),
        ("trace.etl.gz", gzip(&etl)),
        ("in two parts.gz", [gzip(first), gzip(second)].concat()),
        ("padded.gz", [gzip(first), vec![0; 3], gzip(second), vec![0; 100_000]].concat()),
        ("artifact.zip", zip(&[("PerfViewData.etl.zip", &perfview)])),
        ("both.zip.gz", gzip(&zip(&[("trace.etl.gz", &gzip(&etl))]))),
        ("really a zip.etl", perfview.clone()),
        ("really a trace.zip", etl.clone()),
        ("ТРАССА 数据 (1).ETL", etl.clone()),
    ] {
        eprintln!("{name}");
        assert_tells_the_story(&TraceFile::named(name, bytes), NO_WARNING);
    }
}

#[test]
fn any_machine_clock_and_buffer_size_gives_the_same_answer() {
    for (name, options) in variants() {
        eprintln!("{name}");
        assert_tells_the_story(&TraceFile::new(story(options, None).finish(STORY_END)), NO_WARNING);
    }
}

/// Runs with a temporary folder of its own, which must be empty afterwards.
fn run_tidily(trace: &TraceFile, args: &[&str]) -> Output {
    let temporary = trace.folder.path().join("a/b/temporary");
    fs::create_dir_all(&temporary).unwrap();
    let output = Output::of(command().arg(&trace.path).args(args).env("TMPDIR", &temporary).env("TMP", &temporary));
    let left: Vec<_> = walkdir::WalkDir::new(trace.folder.path()).into_iter().flatten().collect();
    assert_eq!(left.iter().filter(|entry| entry.file_type().is_file()).count(), 1, "{left:#?}");
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
    output
}

#[test]
fn symbols_in_an_archive_are_used_wherever_they_lie_and_leave_nothing_behind() {
    let read = |name: &str| fs::read(testdata(name)).unwrap();
    let (etl, viewer, pdb) = (read("mixed.etl"), read("programs/mixed/viewer.exe"), read("programs/mixed/render.pdb"));
    for (viewer_name, pdb_name) in [
        ("viewer.exe", "render.pdb"),
        (r"build\out\bin\VIEWER.EXE", r"symbols\render.pdb\0123456789ABCDEF0123456789ABCDEF1\render.pdb"),
        ("../../viewer.exe", r"C:\..\..\..\render.pdb"),
    ] {
        let trace = TraceFile::named("t.zip", zip(&[("t.etl", &etl), (viewer_name, &viewer), (pdb_name, &pdb)]));
        let functions = run_tidily(&trace, &["hotspots", "--format", "json"]).rows();
        assert_eq!(functions.one("function", "parse_token").text("module"), "viewer.exe");
        assert!(
            functions.with("module", "render.exe").texts("function").iter().any(|name| name.ends_with("shade_row"))
        );
        let modules = trace.rows(&["modules"]);
        let source = modules.one("module", "render.exe");
        assert!(source.text("symbols").starts_with("PDB in render.pdb"), "{source:?}");
    }
}

#[test]
fn a_7_zip_archive_gives_its_trace_and_symbols_or_names_its_damage() {
    let archive = fs::read(testdata("mixed.7z")).unwrap();
    let expected = TraceFile::sample("mixed.etl").rows(&["hotspots", "--symbols", &programs("mixed")]);
    for bytes in [archive.clone(), zip(&[("t.7z", &gzip(&archive))])] {
        let output = run_tidily(&TraceFile::new(bytes), &["hotspots", "--strict", "--format", "json"]);
        assert_eq!(output.rows(), expected);
    }
    let nested = (0..4).fold(archive.clone(), |inner, _| gzip(&inner));
    TraceFile::new(nested).run(&[]).failure(1, &["nested"]);
    TraceFile::new(&archive[..archive.len() / 2]).run(&[]).failure(1, &["cut short"]);
    for at in (100..archive.len()).step_by(4000) {
        let output = TraceFile::new(patched(archive.clone(), at, b"damage")).run(&["hotspots", "--strict"]);
        assert!(matches!(output.code, Some(1 | 3)) && output.stderr.contains("archive"), "{output:#?}");
    }
}

#[test]
fn symbols_in_a_folders_subfolders_are_used() {
    let read = |name: &str| fs::read(testdata(name)).unwrap();
    let unpacked = folder(&[
        ("traces/t.etl", &read("mixed.etl")),
        ("build/out/bin/VIEWER.EXE", &read("programs/mixed/viewer.exe")),
        ("build/old/render.pdb", &read("programs/variants/x86/render.pdb")),
        (&format!("cache/render.pdb/{}/render.pdb", render_key()), &read("programs/mixed/render.pdb")),
    ]);
    let functions = unpacked.rows(&["hotspots", "--strict"]);
    functions.one("function", "parse_token");
    functions.one("function", RENDER_FUNCTION);
}

#[test]
fn what_follows_a_gzip_file_is_damage_unless_it_is_zeros() {
    let bytes = [gzip(&clean()), vec![0; 10], b"something else entirely".to_vec()].concat();
    TraceFile::new(bytes).run(&["hotspots", "--strict"]).warned(&["archive_damaged"]);
}

#[test]
fn an_archive_or_folder_without_a_trace_says_what_it_holds() {
    TraceFile::new(zip(&[("notes.txt", b"hello")])).run(&[]).failure(1, &["no .etl trace", "notes.txt"]);
    TraceFile::new(zip(&[])).run(&[]).failure(1, &["no .etl trace"]);
    let tar = patched(vec![0; 1024], 257, b"ustar");
    TraceFile::named("t.tar.gz", gzip(&tar)).run(&[]).failure(1, &["tar -xf"]);
    folder(&[("t.zip", &zip(&[("t.etl", &clean())]))]).run(&[]).failure(1, &["no .etl trace", "t.zip"]);
    folder(&[("new.etl.gz", &gzip(&clean())), ("old/t.etl", &clean())]).run(&[]).failure(1, &["new.etl.gz"]);
    folder(&[("kernel.etl", &clean()), ("user.etl", b"")]).run(&[]).failure(1, &["user.etl", "empty"]);
    run(["no such trace.etl"]).failure(1, &["no such trace.etl"]);
}

#[test]
fn a_member_that_cannot_be_unpacked_is_refused_by_name() {
    let archive = zip(&[("t.etl", &clean())]);
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    // The flags and the method, in the member's own header and in the list of members.
    for (offset, value, word) in [(6, 1, "encrypted"), (8, 12, "bzip2"), (8, 14, "LZMA")] {
        let archive = patched(patched(archive.clone(), offset, &[value]), entry + offset + 2, &[value]);
        TraceFile::new(archive).run(&[]).failure(1, &["t.etl", word, "another tool"]);
    }
}

#[test]
fn other_formats_are_told_what_they_are() {
    for (start, words) in [
        (&b"ElfFile\0"[..], [".evtx", "Event Viewer"]),
        (b"Nettrace\x14\0\0\0!FastSerialization.1", [".nettrace", "dotnet-trace"]),
        (b"PK\x07\x08PK\x03\x04", ["zip made in parts", "7z x"]),
        (b"PERFILE2", ["perf.data", "perf report"]),
        (b"MZ\x90\0", ["program", "etl-analyze record"]),
        (b"version https://git-lfs.github.com/spec/v1", ["pointer", "git lfs pull"]),
        (b"hello", ["not an ETW trace", "header"]),
    ] {
        TraceFile::new([start, &[0; 600]].concat()).run(&["hotspots"]).failure(1, &words);
    }
    let last_part = [&[7; 600][..], b"PK\x05\x06\x01\0", &[0; 16]].concat();
    TraceFile::new(last_part).run(&[]).failure(1, &["zip made in parts"]);
    TraceFile::new([]).run(&[]).failure(1, &["empty"]);
}

#[test]
fn a_trace_without_kernel_events_says_what_to_record() {
    let mut trace = Trace::with(Options { interval: None, volume_table: false, ..Options::default() });
    add_application_events(&mut trace, MS);
    let trace = TraceFile::new(trace.finish(SECOND));
    trace.run(&["hotspots"]).failure(1, &["no kernel events", "etl-analyze record"]);
    assert!(trace.run(&[]).success().stdout.contains("no CPU samples or context switches"));
    assert_eq!(trace.rows(&["events"]).sum("count"), 6.0);
}

#[test]
fn arm64_return_addresses_lose_their_authentication_bits() {
    let app = Image::new(r"C:\app\app.exe", 0x7FF6_0000_0000, 0x1_0000);
    let lib = Image::new(r"C:\app\lib.dll", 0x7FFA_0000_0000, 0x1_0000);
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[104], &[&app, &lib]);
    trace.at(MS).sample_with_stack(104, &[lib.at(0x1000), 0xA35B << 48 & !(1 << 55) | app.at(0x2004)]);
    let modules = TraceFile::new(trace.finish(2 * MS)).rows(&["hotspots", "--by", "module"]);
    assert_eq!(modules.texts("module"), ["lib.dll", "app.exe"]);
    modules.one("module", "app.exe").assert(&[("total_ms", 1.0)]);
}

#[test]
fn each_sample_weighs_the_interval_in_force() {
    let mut trace = Trace::new();
    trace.existing(Process::new(100, "app.exe"), &[104], &[]);
    (1..=10).for_each(|sample| _ = trace.at(sample * MS).sample(104, 0x1000));
    trace.at(10 * MS + US).interval_changes(MS, 125 * US);
    (1..=40).for_each(|sample| _ = trace.at(10 * MS + sample * 125 * US).sample(104, 0x1000));
    let rows = TraceFile::new(trace.finish(20 * MS)).rows(&["hotspots", "--by", "process"]);
    rows.one("process", "app.exe").assert(&[("samples", 50.0), ("self_ms", 15.0)]);
}

#[test]
fn nothing_is_written_to_a_read_only_folder() {
    let trace = TraceFile::named("t.zip", zip(&[("t.etl", &clean())]));
    let usual = fs::metadata(trace.folder.path()).unwrap().permissions();
    for path in [&trace.path, trace.folder.path()] {
        let mut permissions = fs::metadata(path).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(path, permissions).unwrap();
    }
    // An administrator may write anywhere, but that would change the folder's date.
    let modified = || fs::metadata(trace.folder.path()).unwrap().modified().unwrap();
    let before = modified();
    assert_tells_the_story(&trace, NO_WARNING);
    assert_eq!(modified(), before);
    [&trace.path, trace.folder.path()].iter().for_each(|path| fs::set_permissions(path, usual.clone()).unwrap());
}

#[test]
fn query_and_rules_files_are_read_as_windows_editors_save_them() {
    let trace = TraceFile::new(clean());
    let utf8 = |text: &str| format!("\u{feff}{text}").into_bytes();
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [&utf8 as &dyn Fn(&str) -> Vec<u8>, &utf16] {
        let (query, rules) = (trace.scratch("Mine.SQL"), trace.scratch("Rules.TOML"));
        fs::write(&query, encode("-- Samples: all\r\nSelect COUNT(*) As n\r\nFrom Samples;\r\n")).unwrap();
        assert_eq!(trace.rows(&[&query])[0].integer("n"), 300);
        fs::write(&rules, encode("# Not ours\r\nRuntimes = [\r\n  \"LIB.DLL\",\r\n]\r\n")).unwrap();
        let own = trace.rows(&["hotspots", "--by", "own-function", "--rules", &rules]);
        assert_eq!(own.with("module", "app.exe").sum("samples"), 300.0);
    }
}

#[test]
fn text_in_an_old_code_page_is_refused_unless_it_is_a_comment() {
    let trace = TraceFile::new(clean());
    let (query, rules) = (trace.scratch("q.sql"), trace.scratch("r.toml"));
    fs::write(&query, b"-- caf\xe9\r\nSELECT COUNT(*) AS n FROM samples").unwrap();
    fs::write(&rules, b"# caf\xe9\r\nruntimes = ['lib.dll']").unwrap();
    assert_eq!(trace.rows(&[&query, "--rules", &rules])[0].integer("n"), 300);
    fs::write(&query, b"SELECT * FROM processes WHERE process = 'caf\xe9.exe'").unwrap();
    assert!(trace.run(&[&query]).stderr.contains("save it as UTF-8"));
    fs::write(&rules, b"runtimes = ['caf\xe9.dll']").unwrap();
    trace.run(&["hotspots", "--rules", &rules]).failure(1, &["r.toml", "save it as UTF-8"]);
    trace.run(&["q.sql.txt"]).failure(2, &["must end in .sql"]);
}
