//! What a file that is passed on holds of other programs, and of secrets. Each private word is in capitals.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use polars_parquet::parquet::read::{BasicDecompressor, get_page_iterator, read_metadata};

use crate::support::{Output, TraceFile, command, programs, run};
use crate::synthetic::logged::{START, STOP};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{Logged, MS};

const ASK: &str = r"Global\ask";
const ANSWER: &str = r"Global\answer";
const OWN: [&str; 4] = ["OWNFIELD", "OWNMARK", "OWNSECRET", "OWNUSER"];

/// app.exe waits for vpn.exe, which reads a file of its own meanwhile, and curl.exe has nothing to do with either.
fn machine(vpn_ms: u64) -> TraceFile {
    let region = |script: Script, token: &str, work: &dyn Fn(Script) -> Script| {
        let start = Logged::traced("App", "Login", START).text("token", token).text("url", "/cart");
        work(script.log(start)).log(Logged::traced("App", "Login", STOP))
    };
    let reading = |script: Script, path: &str, ms: u64| script.open(path).read(path, 4096, ms * MS).close(path);
    let vpn = region(Script::named("WAKERTHREAD").wait_for_work(ASK), "WAKERFIELD", &|it| {
        reading(it, r"C:\Users\WAKERUSER\WAKERFILE.docx", vpn_ms).compute(50 * MS)
    });
    let vpn = Program::new(r"C:\WAKERFOLDER\vpn.exe", vpn.signal(ANSWER).wait_for_work(ASK));
    let curl = reading(Script::named("BYSTANDERTHREAD").compute(100 * MS), r"D:\BYSTANDERFILE.pdf", 200);
    let curl = Program::new(r"C:\BYSTANDERFOLDER\curl.exe", curl).and_thread(Script::new().compute(MS));
    let app = region(Script::new().mark("retry --token=OWNMARK").compute(300 * MS), "OWNFIELD", &|it| {
        reading(it.signal(ASK).wait(ANSWER), r"C:\Users\OWNUSER\notes.txt", 100)
    });
    // So long that a report cuts it, between the secret's name and the secret.
    let command_line = format!("app.exe {} --password={}OWNSECRET", "-v ".repeat(50), "x".repeat(400));
    let workload = Workload::new(4)
        .existing(vpn.and_thread(Script::new().wait_for_work("never")).command_line("vpn.exe --host WAKERHOST"))
        .launch(Program::new(r"C:\app\app.exe", app.compute(100 * MS)).command_line(&command_line))
        .launch(curl.command_line("curl.exe https://BYSTANDERHOST/"));
    TraceFile::new(workload.stop_at(1500 * MS).play().0)
}

/// With the pages of a Parquet file unpacked behind it.
fn unpacked(path: &Path) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    if bytes.starts_with(b"PAR1") {
        let whole = polars_buffer::Buffer::from(bytes.clone());
        let metadata = read_metadata(&mut std::io::Cursor::new(&bytes)).unwrap();
        for column in metadata.row_groups.iter().flat_map(|group| group.parquet_columns()) {
            let pages = get_page_iterator(column, std::io::Cursor::new(whole.clone()), Vec::new(), usize::MAX).unwrap();
            let mut pages = BasicDecompressor::new(pages, Vec::new());
            bytes.extend(pages.read_dict_page().unwrap().iter().flat_map(|page| page.buffer.to_vec()));
            while let Some(page) = pages.next() {
                bytes.extend(page.unwrap().decompress(&mut pages).unwrap().buffer());
            }
        }
    }
    bytes
}

/// The private words in a file, or in any file of a folder.
fn private_words(path: impl AsRef<Path>) -> Vec<String> {
    let word =
        regex::bytes::Regex::new("(OWN|WAKER|BYSTANDER)(SECRET|USER|FILE|FOLDER|FIELD|HOST|THREAD|MARK)").unwrap();
    let files = walkdir::WalkDir::new(path).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let mut words = BTreeSet::new();
    for bytes in files.map(|file| unpacked(file.path())) {
        words.extend(word.find_iter(&bytes).map(|found| String::from_utf8_lossy(found.as_bytes()).into_owned()));
    }
    Vec::from_iter(words)
}

/// Runs a command whose last word is the name of what it writes.
#[track_caller]
fn written(trace: &TraceFile, line: &str, options: &[&str]) -> (Vec<String>, Output) {
    let (words, name) = line.rsplit_once(' ').unwrap();
    let path = trace.scratch(name);
    let output = trace.run(&[&Vec::from_iter(words.split(' ')), &[path.as_str()][..], options].concat()).success();
    (private_words(path), output)
}

const FILES: [&str; 12] = [
    "export tables",
    "export --format csv csv",
    "export --dataset dataset",
    "report -o r.html",
    "timeline -o t.json",
    "summary -o s.txt",
    "summary -o s.md",
    "findings -o f.parquet",
    "findings -o f.arrow",
    "stalls --min 50ms -o s.json",
    "critical-path --by step -o p.csv",
    "waits --by waker -o w.md",
];

#[test]
fn no_file_of_a_scope_holds_an_outsiders_command_line_file_thread_or_field() {
    let [trace, whole] = [machine(400), machine(400)];
    for line in FILES {
        let (words, _) = written(&trace, line, &["--process", "app", "--keep-private"]);
        assert!(words.iter().all(|word| word.starts_with("OWN")), "{line} has {words:?}");
        // The search does find them where they belong.
        let (words, _) = written(&whole, line, &["--process", "app", "--process", "vpn", "--keep-private"][..]);
        let is_exempt = line.starts_with("critical") && words.is_empty();
        assert!(is_exempt || words.iter().any(|word| word.starts_with("WAKER")), "{line} has {words:?}");
    }
}

#[test]
fn the_same_holds_for_every_way_to_choose_a_scope() {
    let trace = machine(400);
    for (line, options, others) in [
        ("report -o r.html", &["--keep-private"][..], &["WAKER", "BYSTANDER"][..]),
        ("export tables", &["--region", "Login[token=OWN*]"], &["WAKER", "BYSTANDER"]),
        ("export tables", &["--thread", "WAKERTHREAD"], &["OWNSECRET", "OWNUSER", "BYSTANDER"]),
        ("export tables", &["--from", "500ms"], &["BYSTANDER"]),
    ] {
        let (words, _) = written(&trace, line, options);
        let is_of_others = |word: &String| others.iter().any(|other| word.starts_with(other));
        assert!(!words.is_empty() && !words.iter().any(is_of_others), "{options:?} has {words:?}");
    }
}

#[test]
fn an_outsider_keeps_its_name_and_its_figures() {
    let trace = machine(400);
    let shown = trace.rows(&["findings", "--process", "app"]).one("place", r"C:\Users\WAKERUSER\WAKERFILE.docx");
    trace.run(&["findings", "--process", "app", "-o", &trace.scratch("f.json")]).success();
    let stored: Vec<serde_json::Value> = serde_json::from_slice(&fs::read(trace.scratch("f.json")).unwrap()).unwrap();
    let stored = stored.iter().find(|row| row["place"] == "[a file outside the scope]").unwrap();
    assert_eq!([&stored["kind"], &stored["culprit"]], ["disk", "vpn.exe"]);
    crate::support::assert_near(stored["time_ms"].as_f64().unwrap(), 400.0, 1.0);
    assert_eq!(stored["cost_ms"], *shown.get("cost_ms"));
}

#[test]
fn a_comparison_in_markdown_names_no_outsiders_file() {
    let [before, after] = [machine(10), machine(400)];
    let diff = |format| {
        Output::of(command().arg("diff").args([&before.path, &after.path]).args([
            "--process",
            "app",
            "--format",
            format,
        ]))
    };
    assert!(diff("table").success().stdout.contains("WAKERFILE"));
    let markdown = diff("markdown").success().stdout;
    assert!(markdown.contains("vpn.exe") && !markdown.contains("WAKER"), "{markdown}");
}

#[test]
fn files_for_people_are_masked_unless_asked_and_say_so() {
    let trace = machine(400);
    for (line, private) in [
        ("report -o r.html", &OWN[..]),
        ("timeline -o t.json", &OWN),
        ("profile -o p.json", &["OWNFIELD"]),
        ("processes -o p.md", &["OWNSECRET"]),
        ("regions --by instance -o r.md", &["OWNFIELD"]),
        ("regions --by token -o r.md", &["OWNFIELD"]),
        ("files -o f.txt", &["OWNUSER"]),
        ("summary -o s.txt", &["OWNUSER"]),
        ("flamegraph --region Login*[token=OWNFIELD] --time wall --all -o f.svg", &[]),
    ] {
        let scope: &[&str] = if private.is_empty() { &[] } else { &["--process", "app"] };
        let (words, output) = written(&trace, line, scope);
        assert_eq!(words, [""; 0], "{line}");
        let (words, kept) = written(&trace, line, &[scope, &["--keep-private"]].concat());
        assert_eq!(words, private, "{line}");
        assert_eq!(
            [output, kept].map(|it| it.stderr.matches("Masked").count()),
            [usize::from(!private.is_empty()), 0],
            "{line}"
        );
    }
    let (_, output) = written(&trace, "timeline -o t.json", &["--process", "app"]);
    assert!(output.stderr.contains("note: Masked 3 secrets and 1 user name; --keep-private keeps them.\n"));
    assert!(!trace.run(&["processes", "--format", "markdown"]).success().stdout.contains("OWNSECRET"));
}

#[test]
fn what_programs_read_is_exact() {
    let trace = machine(400);
    assert_eq!(written(&trace, "export tables", &["--process", "app"]).0, OWN);
    assert_eq!(written(&trace, "processes -o p.csv", &["--process", "app"]).0, ["OWNSECRET"]);
    let of_the_whole = written(&trace, "export tables", &[]).0;
    assert_eq!(of_the_whole.len(), OWN.len() + 10, "{of_the_whole:?}");
}

#[test]
fn a_report_names_none_of_the_analysts_folders() {
    let trace = TraceFile::sample("mixed.etl");
    let folder = trace.scratch("OWNFOLDER");
    fs::create_dir(&folder).unwrap();
    fs::copy(programs("variants/x86/viewer.exe"), Path::new(&folder).join("viewer.exe")).unwrap();
    for line in ["report -o r.html", "hotspots -o h.md", "export tables"] {
        let (words, output) = written(&trace, line, &["--symbols", &folder]);
        assert!(words.is_empty() && output.stderr.contains("another build"), "{line} has {words:?}: {output:#?}");
    }
    assert!(trace.run(&["hotspots", "--symbols", &folder]).success().stderr.contains("OWNFOLDER"));
}

#[test]
fn a_bundle_takes_no_scope() {
    let trace = machine(10);
    for scope in [["--process", "app"], ["--thread", "1"], ["--from", "1ms"], ["--to", "9ms"], ["--region", "Login"]] {
        let args = [&["bundle", "-o", &trace.scratch("b.zip")], &scope[..]].concat().join("\n");
        trace
            .run(&Vec::from_iter(args.lines()))
            .failure(2, &["whole machine", &format!("export DIR {}", scope.join(" "))]);
    }
    assert!(!Path::new(&trace.scratch("b.zip")).exists());
    assert!(!run(["bundle", "--help"]).success().stdout.contains("--from"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_scripted_case_and_a_real_desktop_keep_their_outsiders_to_themselves() {
    let shared = |name| TraceFile::sample(&format!("../../shared/{name}"));
    let case = shared("cases/private.etl");
    for line in FILES {
        let expected: &[&str] =
            if line.starts_with("export") || line.starts_with("critical") { &["OWNSECRET"] } else { &[] };
        let (mut words, _) = written(&case, line, &["--process", "app"]);
        words.retain(|word| word != "OWNUSER" || !line.starts_with("export"));
        assert_eq!(words, expected, "{line}");
    }
    let real = shared("traces/win10-wakeups.etl.zip");
    let command_lines = |scope: &[&str]| -> BTreeSet<String> {
        let sql = "SELECT command_line FROM processes WHERE regexp_matches(command_line, '(?i)exe.? +[^ ]')";
        real.rows(&[&["sql", sql], scope].concat()).texts("command_line").into_iter().map(Into::into).collect()
    };
    let others = &command_lines(&["--all"]) - &command_lines(&["--process", "xperf"]);
    assert!(others.len() > 20);
    for line in FILES {
        written(&real, line, &["--process", "xperf", "--keep-private"]);
    }
    for file in
        walkdir::WalkDir::new(&real.folder).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file())
    {
        let plain = |text: &str| text.replace(['\\', '"'], "");
        let text = plain(&String::from_utf8_lossy(&unpacked(file.path())));
        assert_eq!(others.iter().find(|line| text.contains(&plain(line))), None, "{:?}", file.path());
    }
}
