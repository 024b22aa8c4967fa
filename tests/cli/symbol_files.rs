//! Finding symbol files on disk, and refusing the wrong ones.

use std::fs;
use std::path::Path;

use crate::support::{Output, Rows, TraceFile, command};
use crate::synthetic::{Image, MS, Options, Process, Trace, programs_folder};

pub const RENDER_FUNCTION: &str = "gfx::Canvas::shade_row";
const CODEC_FUNCTION: &str = "transform_block";

pub fn fixture(relative: &str) -> Vec<u8> {
    fs::read(programs_folder().join(relative)).expect("the fixture")
}

/// Built with a PDB.
pub fn render() -> Image {
    Image::from_map("mixed/render.map", r"C:\absent\render.exe", 0x1000_0000)
}

/// Built with DWARF.
pub fn codec() -> Image {
    Image::from_map("mixed/codec.map", r"C:\absent\codec.dll", 0x2000_0000)
}

/// One sample in each image, at the first instruction of [`RENDER_FUNCTION`] and of [`CODEC_FUNCTION`].
pub fn trace_of(render_image: &Image, options: Options) -> TraceFile {
    let mut trace = Trace::with(options);
    trace.existing(Process::new(100, "render.exe"), &[104], &[render_image, &codec()]);
    trace.at(MS).sample(104, render().function(RENDER_FUNCTION).start);
    trace.at(2 * MS).sample(104, codec().function(CODEC_FUNCTION).start);
    TraceFile::new(trace.finish(3 * MS))
}

pub fn trace() -> TraceFile {
    trace_of(&render(), Options::default())
}

/// `render.pdb`'s folder in a store.
pub fn render_key() -> String {
    let guid = render().pdb.expect("a PDB").guid;
    [3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15].map(|index| format!("{:02X}", guid[index])).concat() + "1"
}

pub fn put(folder: impl AsRef<Path>, relative: &str, bytes: &[u8]) {
    let path = folder.as_ref().join(relative);
    fs::create_dir_all(path.parent().expect("a parent")).expect("the folder is made");
    fs::write(path, bytes).expect("the file is written");
}

/// The functions of `render.exe` and `codec.dll` in the rows of `hotspots`.
#[track_caller]
pub fn functions(rows: &Rows) -> [String; 2] {
    ["render.exe", "codec.dll"].map(|module| rows.one("module", module).text("function").to_owned())
}

fn status(trace: &TraceFile, symbols: &str, module: &str) -> String {
    trace.rows(&["modules", "--symbols", symbols]).one("module", module).text("symbols").to_owned()
}

#[test]
fn a_copied_build_tree_names_both_formats_with_or_without_image_ids() {
    for image_ids in [true, false] {
        let trace = trace_of(&render(), Options { image_ids, ..Options::default() });
        let tree = trace.scratch("my build; größe");
        put(&tree, "bin/RENDER.EXE", &fixture("mixed/render.exe"));
        put(&tree, "obj/x64/Release/Render.pdb", &fixture("mixed/render.pdb"));
        put(&tree, "obj/x86/render.pdb", &fixture("variants/x86/render.pdb"));
        put(&tree, "codec.dll", &fixture("variants/x86/codec.dll"));
        put(&tree, "plugins/Codec.dll", &fixture("mixed/codec.dll"));
        // Without its ids, render.exe has nothing but a size to be known by.
        assert_eq!(trace.run(&["hotspots", "--symbols", &tree, "--strict"]).code, Some(if image_ids { 0 } else { 3 }));
        let rows = trace.rows(&["hotspots", "--symbols", &tree]);
        assert_eq!(functions(&rows), [RENDER_FUNCTION, CODEC_FUNCTION]);
    }
}

#[test]
fn files_beside_the_trace_need_no_option_and_no_symbols_leaves_them() {
    let trace = trace();
    put(&trace.folder, "render.pdb", &fixture("mixed/render.pdb"));
    put(&trace.folder, "codec.dll", &fixture("mixed/codec.dll"));
    assert_eq!(functions(&trace.rows(&["hotspots"])), [RENDER_FUNCTION, CODEC_FUNCTION]);
    assert_eq!(functions(&trace.rows(&["hotspots", "--no-symbols"])), ["[render.exe]", "[codec.dll]"]);
}

#[test]
fn the_environment_may_name_a_store() {
    let trace = trace();
    let store = trace.scratch("store");
    put(&store, &format!("render.pdb/{}/render.pdb", render_key()), &fixture("mixed/render.pdb"));
    let mut command = command();
    command.env("_NT_SYMBOL_PATH", format!("no/such/folder;SRV*{store}"));
    let rows = Output::of(command.arg(&trace.path).args(["hotspots", "--format", "json"])).rows();
    assert_eq!(functions(&rows), [RENDER_FUNCTION, "[codec.dll]"]);
}

#[test]
fn without_any_file_addresses_are_ranked_and_the_option_is_named() {
    let trace = trace();
    let offset = render().function(RENDER_FUNCTION).start - render().base;
    trace.rows(&["hotspots", "--by", "address"]).one("address", format!("render.exe+{offset:#x}"));
    let output = trace.run(&["hotspots"]).success();
    assert!((output.stdout + &output.stderr).contains("--symbols FOLDER"));
}

#[test]
fn a_windows_module_without_its_pdb_gets_the_option_for_microsofts_server() {
    let mut image = render();
    image.path = r"C:\Windows\System32\render.exe".into();
    let trace = trace_of(&image, Options::default());
    let gives_option = || {
        let output = trace.run(&["hotspots"]).success();
        (output.stdout + &output.stderr).contains("srv*https://msdl.microsoft.com/download/symbols")
    };
    assert!(gives_option());
    put(&trace.folder, "render.exe", &fixture("mixed/render.exe"));
    assert!(gives_option());
    put(&trace.folder, "render.pdb", &fixture("mixed/render.pdb"));
    assert!(!gives_option());
}

#[test]
fn a_bad_file_costs_its_module_the_names_and_nothing_else() {
    let (pdb, dll) = (fixture("mixed/render.pdb"), fixture("mixed/codec.dll"));
    for (name, bytes, cause) in [
        ("render.pdb", &fixture("variants/x86/render.pdb")[..], "another build"),
        ("render.pdb", &pdb[..pdb.len() / 2], "cut short"),
        ("render.pdb", b"BSJB\x01\0\x01\0", "portable"),
        ("render.pdb", b"Microsoft MSFZ Container\r\n\x1aALD\0\0", "MSFZ"),
        ("codec.dll", &fixture("variants/x86/codec.dll"), "another build"),
        ("codec.dll", &dll[..dll.len() / 2], "corrupt"),
        ("codec.dll", &dll[..dll.len() - 100], "cut short"),
        ("codec.dll", b"", "not a Windows binary"),
    ] {
        let trace = trace();
        let folder = trace.scratch("out");
        put(&folder, "render.pdb", &pdb);
        put(&folder, "codec.dll", &dll);
        put(&folder, name, bytes);
        let (module, expected) = match name {
            "render.pdb" => ("render.exe", ["[render.exe]", CODEC_FUNCTION]),
            _ => ("codec.dll", [RENDER_FUNCTION, "[codec.dll]"]),
        };
        let output = trace.run(&["hotspots", "--symbols", &folder, "--format", "json"]);
        assert!(output.stderr.contains(cause) && output.stderr.contains(name), "{output:#?}");
        assert_eq!(functions(&output.rows()), expected);
        let status = status(&trace, &folder, module);
        assert!(status.contains(cause) && status.contains(name), "{status}");
        assert_eq!(trace.run(&["hotspots", "--symbols", &folder, "--strict"]).code, Some(3));
    }
}

#[test]
fn a_mistyped_folder_is_wrong_usage() {
    trace().run(&["hotspots", "--symbols", "no/such/folder"]).failure(2, &["no/such/folder"]);
}

#[test]
fn a_path_in_the_trace_never_leads_out_of_the_given_folder() {
    for path in ["../outside/render.pdb", r"..\outside\render.pdb", "..", "ABSOLUTE"] {
        let outer = tempfile::tempdir().unwrap();
        put(&outer, "outside/render.pdb", &fixture("mixed/render.pdb"));
        put(&outer, "given/pingme.txt", b"");
        let absolute = outer.path().join("outside/render.pdb").display().to_string();
        let mut image = render();
        // On Windows the recorded path is one of the places to look.
        image.pdb.as_mut().unwrap().path = if path == "ABSOLUTE" && !cfg!(windows) { absolute } else { path.into() };
        let given = outer.path().join("given");
        let rows = trace_of(&image, Options::default()).rows(&["hotspots", "--symbols", given.to_str().unwrap()]);
        assert_eq!(functions(&rows)[0], "[render.exe]", "{path}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn ngen_pdbs_beside_a_real_trace_name_precompiled_methods() {
    let folder = tempfile::tempdir().unwrap();
    let archive = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces/perfview-net45-x86-win7.etl.zip");
    let mut archive = zip::ZipArchive::new(fs::File::open(archive).unwrap()).unwrap();
    for index in 0..archive.len() {
        let (mut member, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
        std::io::copy(&mut member, &mut bytes).unwrap();
        put(&folder, &String::from_utf8_lossy(member.name_raw()).replace('\\', "/"), &bytes);
    }
    let trace = TraceFile { path: folder.path().join("PerfViewData.etl"), folder };
    let rows = trace.rows(&["hotspots", "--by", "address"]);
    for (offset, method) in
        [(0x2c1f7b, "System.TimeZoneInfo.GetLocalTimeZone"), (0x3592ee, "System.DateTime.ToLocalTime")]
    {
        assert_eq!(rows.one("address", format!("mscorlib.ni.dll+{offset:#x}")).text("function"), method);
    }
}

#[test]
fn a_plain_folder_of_the_environment_is_also_searched_by_the_modules_extension() {
    for (for_exe, for_dll, expected) in [
        ("exe", "Symbols/DLL", [RENDER_FUNCTION, CODEC_FUNCTION]),
        ("symbols/exe", "dll", [RENDER_FUNCTION, CODEC_FUNCTION]),
        ("dll", "exe", ["[render.exe]", "[codec.dll]"]),
    ] {
        let trace = trace();
        let folder = trace.scratch("elsewhere");
        put(&folder, &format!("{for_exe}/render.pdb"), &fixture("mixed/render.pdb"));
        put(&folder, &format!("{for_dll}/codec.dll"), &fixture("mixed/codec.dll"));
        let mut command = command();
        command.env("_NT_SYMBOL_PATH", folder).arg(&trace.path).args(["hotspots", "--format", "json"]);
        assert_eq!(functions(&Output::of(&mut command).rows()), expected);
    }
}

#[test]
fn cut_stacks_are_a_warning_only_for_the_main_work() {
    let warnings = |samples_of_main: u64| {
        let ntdll = Image::new(r"C:\Windows\SysWOW64\ntdll.dll", 0x7700_0000, 0x1_0000);
        let tool = Image::new(r"C:\old\tool.exe", 0x40_0000, 0x1_0000);
        let mut trace = Trace::new();
        trace.existing(Process::new(100, "main.exe"), &[104], &[]);
        // Ten runs of one 32-bit tool have four cut stacks each.
        let pids = || (200..300).step_by(10);
        pids().for_each(|pid| trace.existing(Process::new(pid, "tool.exe").wow64(), &[pid + 4], &[&tool, &ntdll]));
        for (ms, pid) in (1..=40).zip(pids().cycle()) {
            trace.at(ms * MS).sample_with_stack(pid + 4, &[tool.at(0x1000), tool.at(0x2000)]);
        }
        for ms in 41..41 + samples_of_main {
            trace.at(ms * MS).sample(104, 0x1000);
        }
        TraceFile::new(trace.finish(1000 * MS)).run(&["calltree", "--all"]).success().stderr
    };
    assert!(!warnings(400).contains("tool.exe"));
    let warned = warnings(50);
    assert!(["tool.exe", "frame pointers", "192 frames"].iter().all(|words| warned.contains(words)), "{warned}");
}

#[test]
fn names_from_a_binary_that_only_its_size_matches_are_not_passed_as_certain() {
    let (trace, symbols) = (TraceFile::sample("pascal.etl"), crate::support::programs("pascal"));
    trace.run(&["hotspots", "--symbols", &symbols, "--strict"]).warned(&["primes", "name and size alone"]);
    let export = trace.scratch("export");
    trace.run(&["export", &export, "--symbols", &symbols]).success();
    crate::support::run([&export, "hotspots", "--strict"]).warned(&["name and size alone"]);
}

#[test]
fn symbols_are_found_however_many_files_the_traces_folder_has() {
    let trace = trace();
    let folder = trace.folder.path();
    fs::create_dir(folder.join("logs")).unwrap();
    for number in 0..20_001 {
        fs::write(folder.join(format!("logs/{number}")), b"").unwrap();
    }
    put(folder, "out/render.pdb", &fixture("mixed/render.pdb"));
    let rows = Output::of(command().arg(folder).args(["hotspots", "--format", "json"])).rows();
    assert!(rows.texts("function").contains(&RENDER_FUNCTION), "{rows:?}");
}
