//! Downloads, from a real HTTP server on loopback.

// Only there does the platform's verifier take its authorities from the environment.
#[cfg(target_os = "linux")]
mod https;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Cursor, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use std::time::{Duration, SystemTime};

use crate::support::{Output, TraceFile, command};
use crate::symbol_files::{RENDER_FUNCTION, codec, fixture, functions, put, render, render_key, trace, trace_of};
use crate::synthetic::Options;

struct Server {
    url: String,
    /// The head of each request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `answer` gets the path of each request, on a thread of its own.
    fn new(answer: impl Fn(&str, &mut TcpStream) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
        let url = format!("http://{}/symbols", listener.local_addr().expect("an address"));
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let shared = Arc::new((answer, requests.clone()));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                    let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                    shared.1.lock().expect("the log").push(head.clone());
                    shared.0(head.split(' ').nth(1).unwrap_or_default(), &mut stream);
                });
            }
        });
        Self { url, requests }
    }

    /// Lacks everything but `path`.
    fn with(path: String, answer: impl Fn(&mut TcpStream) + Send + Sync + 'static) -> Self {
        Self::new(move |asked, stream| if asked == path { answer(stream) } else { send(stream, "404 Not Found", b"") })
    }

    fn holding(path: String, bytes: Vec<u8>) -> Self {
        Self::with(path, move |stream| send(stream, "200 OK", &bytes))
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().expect("the log"))
    }
}

fn send_head(stream: &mut TcpStream, status: &str, length: usize) {
    let _ = write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n");
}

fn send(stream: &mut TcpStream, status: &str, body: &[u8]) {
    send_head(stream, status, body.len());
    let _ = stream.write_all(body);
}

/// Says nothing until the client hangs up.
fn stall(stream: &mut TcpStream) {
    let _ = stream.read(&mut [0]);
}

fn pdb() -> Vec<u8> {
    fixture("mixed/render.pdb")
}

fn pdb_in_store() -> String {
    format!("render.pdb/{}/render.pdb", render_key())
}

fn pdb_path() -> String {
    format!("/symbols/{}", pdb_in_store())
}

/// The binary with its trace, and with no proxy.
fn shielded(trace: &TraceFile) -> Command {
    let mut command = command();
    for proxy in ["all_proxy", "http_proxy", "https_proxy", "no_proxy"] {
        command.env_remove(proxy).env_remove(proxy.to_uppercase());
    }
    command.arg(&trace.path);
    command
}

fn query(trace: &TraceFile, name: &str, symbols: &str) -> Command {
    let mut command = shielded(trace);
    command.args([name, "--format", "json", "--symbols", symbols]);
    command
}

fn hotspots(trace: &TraceFile, symbols: &str) -> Command {
    query(trace, "hotspots", symbols)
}

fn through_cache(trace: &TraceFile, url: &str) -> Command {
    hotspots(trace, &format!("srv*{}*{url}", trace.scratch("cache")))
}

#[track_caller]
fn render_function(command: &mut Command) -> String {
    functions(&Output::of(command).rows())[0].clone()
}

/// The files below `folder`, apart from the notes of misses.
fn stored(folder: impl AsRef<Path>) -> Vec<String> {
    let files = walkdir::WalkDir::new(&folder).sort_by_file_name().into_iter().flatten();
    let files = files.filter(|entry| entry.file_type().is_file());
    let paths = files.map(|entry| {
        entry.path().strip_prefix(&folder).expect("a path below").to_str().expect("UTF-8").replace('\\', "/")
    });
    paths.filter(|path| !path.starts_with(".misses/")).collect()
}

#[test]
fn a_hit_is_kept_in_every_store_and_never_fetched_again() {
    let (trace, server) = (trace(), Server::holding(pdb_path(), pdb()));
    let symbols = format!("srv*{}*{}*{}", trace.scratch("near"), trace.scratch("far"), server.url);
    assert_eq!(render_function(hotspots(&trace, &symbols).arg("--strict")), RENDER_FUNCTION);
    for store in ["near", "far"].map(|name| trace.scratch(name)) {
        assert_eq!(stored(&store), [pdb_in_store()]);
        assert!(fs::read(Path::new(&store).join(pdb_in_store())).unwrap() == pdb());
    }
    assert!(server.take_requests().iter().all(|head| head.contains("Microsoft-Symbol-Server/")));
    assert_eq!(render_function(&mut hotspots(&trace, &symbols)), RENDER_FUNCTION);
    assert_eq!(server.take_requests(), [""; 0]);
}

#[test]
fn the_environment_may_name_a_server_and_no_symbols_silences_it() {
    let (trace, server) = (trace(), Server::holding(pdb_path(), pdb()));
    let path = format!("cache*{};symsrv*symsrv.dll*{}/", trace.scratch("cache"), server.url);
    Output::of(command().env("_NT_SYMBOL_PATH", &path).arg(&trace.path).args(["hotspots", "--no-symbols"])).success();
    assert_eq!(server.take_requests(), [""; 0]);
    let mut command = hotspots(&trace, &trace.scratch(""));
    assert_eq!(render_function(command.env("_NT_SYMBOL_PATH", &path)), RENDER_FUNCTION);
    assert_eq!(stored(trace.scratch("cache")), [pdb_in_store()]);
}

#[test]
fn a_redirect_is_followed_without_the_password() {
    let (trace, blobs) = (trace(), Server::holding("/symbols/blob?signature=1".into(), pdb()));
    let found = format!("302 Found\r\nLocation: {}/blob?signature=1", blobs.url);
    let server = Server::with(pdb_path(), move |stream| send(stream, &found, b""));
    let url = server.url.replace("://", "://user:secret@");
    assert_eq!(render_function(&mut through_cache(&trace, &url)), RENDER_FUNCTION);
    assert!(server.take_requests()[0].contains("Basic dXNlcjpzZWNyZXQ="));
    assert!(!blobs.take_requests()[0].contains("Basic"));
    let modules = Output::of(&mut query(&trace, "modules", &format!("srv*{}*{url}", trace.scratch("cache")))).success();
    assert!(modules.stdout.contains("a symbol server") && !modules.stdout.contains("secret"), "{modules:#?}");
}

#[test]
fn a_cabinet_is_unpacked_even_from_a_bucket_that_forbids_what_it_lacks() {
    let mut builder = cab::CabinetBuilder::new();
    builder.add_folder(cab::CompressionType::MsZip).add_file("render.pdb");
    let mut writer = builder.build(Cursor::new(Vec::new())).unwrap();
    while let Some(mut file) = writer.next_file().unwrap() {
        file.write_all(&pdb()).unwrap();
    }
    let cabinet = writer.finish().unwrap().into_inner();
    for lacking in ["404 Not Found", "403 Forbidden"] {
        let (trace, cabinet) = (trace(), cabinet.clone());
        let server = Server::new(move |path, stream| match path.ends_with(&format!("{}/render.pd_", render_key())) {
            true => send(stream, "200 OK", &cabinet),
            false => send(stream, lacking, b""),
        });
        assert_eq!(render_function(&mut through_cache(&trace, &server.url)), RENDER_FUNCTION);
        assert_eq!(stored(trace.scratch("cache")), [pdb_in_store()]);
    }
}

#[test]
fn a_server_with_lower_case_keys_is_understood() {
    let (trace, server) = (trace(), Server::holding(pdb_path().to_lowercase(), pdb()));
    assert_eq!(render_function(&mut through_cache(&trace, &server.url)), RENDER_FUNCTION);
}

#[test]
fn an_age_over_nine_is_asked_for_in_each_spelling_and_symstores_first() {
    let mut image = render();
    image.pdb.as_mut().unwrap().age = 0x1a;
    let mut aged = pdb();
    // The debug stream's header starts with -1 and its version, and then has the age.
    let header = aged.windows(8).position(|bytes| bytes == b"\xff\xff\xff\xff\x77\x09\x31\x01").unwrap();
    aged[header + 8] = 0x1a;
    let guid = &render_key()[..32];
    let symstores = format!("render.pdb/{guid}1a/render.pdb");
    for key in [format!("{guid}1a"), format!("{guid}1A"), format!("{guid}1a").to_lowercase()] {
        let trace = trace_of(&image, Options::default());
        let server = Server::holding(format!("/symbols/render.pdb/{key}/render.pdb"), aged.clone());
        assert_eq!(render_function(&mut through_cache(&trace, &server.url)), RENDER_FUNCTION, "{key}");
        let first = server.take_requests().into_iter().find(|head| head.contains("render.pdb")).unwrap();
        assert!(first.contains(&symstores), "{first}");
        assert_eq!(stored(trace.scratch("cache")), [symstores.as_str()]);
    }
}

#[test]
fn a_binary_is_fetched_by_its_stamp_and_size() {
    let path = format!("/symbols/codec.dll/6553F100{:x}/codec.dll", codec().size);
    let (trace, server) = (trace(), Server::holding(path, fixture("mixed/codec.dll")));
    assert_eq!(functions(&Output::of(&mut through_cache(&trace, &server.url)).rows())[1], "transform_block");
}

#[test]
fn a_pdb_of_public_symbols_brings_its_binary_along() {
    let mut stripped = pdb();
    // The debug stream's header starts with -1 and its version, and has its flags at 56.
    let header = stripped.windows(8).position(|bytes| bytes == b"\xff\xff\xff\xff\x77\x09\x31\x01").unwrap();
    stripped[header + 56] |= 2;
    let server = Server::new(move |path, stream| match path.rsplit('/').next() {
        Some("render.pdb") => send(stream, "200 OK", &stripped),
        Some("render.exe") => send(stream, "200 OK", &fixture("mixed/render.exe")),
        _ => send(stream, "404 Not Found", b""),
    });
    let trace = trace();
    assert_eq!(render_function(&mut through_cache(&trace, &server.url)), RENDER_FUNCTION);
    let binary = format!("render.exe/{:08X}{:x}/render.exe", render().timestamp, render().size);
    assert_eq!(stored(trace.scratch("cache")), [binary, pdb_in_store()]);
}

#[test]
fn a_miss_is_no_warning_and_is_remembered_for_a_day_and_for_that_server() {
    let (trace, server) = (trace(), Server::new(|_, stream| send(stream, "404 Not Found", b"no such key")));
    let requests_of_a_run = || {
        assert_eq!(render_function(through_cache(&trace, &server.url).arg("--strict")), "[render.exe]");
        server.take_requests().len()
    };
    let first = requests_of_a_run();
    assert!(first > 0);
    assert_eq!(requests_of_a_run(), 0);
    for miss in fs::read_dir(trace.scratch("cache/.misses")).unwrap() {
        let file = File::options().write(true).open(miss.unwrap().path()).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(25 * 60 * 60)).unwrap();
    }
    assert_eq!(requests_of_a_run(), first);
    let second = Server::holding(pdb_path(), pdb());
    let both = format!("srv*{0}*{1};srv*{0}*{2}", trace.scratch("cache"), server.url, second.url);
    assert_eq!(render_function(&mut hotspots(&trace, &both)), RENDER_FUNCTION);
}

/// The fault must be reported, cost one module its names, leave nothing in the cache, and not be remembered.
#[track_caller]
fn assert_survived(cause: &str, fault: impl Fn(&mut TcpStream) + Send + Sync + 'static) {
    let is_mended = Arc::new(AtomicBool::new(false));
    let seen = is_mended.clone();
    let server = Server::with(pdb_path(), move |stream| match seen.load(Ordering::SeqCst) {
        true => send(stream, "200 OK", &pdb()),
        false => fault(stream),
    });
    let trace = trace();
    put(&trace.folder, "codec.dll", &fixture("mixed/codec.dll"));
    let patience = if cause == "timeout" { "2" } else { "60" };
    let output = Output::of(through_cache(&trace, &server.url).env("ETL_ANALYZE_SYMBOL_TIMEOUT", patience));
    assert!(output.stderr.contains(cause) && output.stderr.contains("http://127.0.0.1:"), "{output:#?}");
    assert_eq!(functions(&output.rows()), ["[render.exe]", "transform_block"]);
    assert_eq!(stored(trace.scratch("cache")), [""; 0]);
    is_mended.store(true, Ordering::SeqCst);
    assert_eq!(render_function(&mut through_cache(&trace, &server.url)), RENDER_FUNCTION);
}

#[test]
fn an_error_status_is_survived() {
    assert_survived("HTTP 503", |stream| send(stream, "503 Service Unavailable", b""));
    assert_survived("HTTP 403", |stream| send(stream, "403 Forbidden", b""));
    assert_survived("redirects", |stream| send(stream, &format!("302 Found\r\nLocation: {}", pdb_path()), b""));
}

#[test]
fn a_stall_is_survived() {
    assert_survived("timeout", stall);
    assert_survived("timeout", |stream| {
        send_head(stream, "200 OK", pdb().len());
        let _ = stream.write_all(&pdb()[..5000]);
        stall(stream);
    });
}

#[test]
fn a_cut_body_is_survived() {
    assert_survived("no answer", |_| {});
    assert_survived("download of render.pdb failed", |stream| {
        send_head(stream, "200 OK", pdb().len());
        let _ = stream.write_all(&pdb()[..5000]);
    });
    assert_survived("cut short", |stream| {
        let _ = stream.write_all(&[b"HTTP/1.0 200 OK\r\n\r\n", &pdb()[..5000]].concat());
    });
}

#[test]
fn a_wrong_file_is_survived() {
    assert_survived("not a PDB", |stream| send(stream, "200 OK", b"<html>Please sign in</html>"));
    assert_survived("another build", |stream| send(stream, "200 OK", &fixture("variants/x86/render.pdb")));
    assert_survived("corrupt", |stream| {
        // Its identity is whole, but the type stream's header, which starts with a version and its size, is not.
        let mut bytes = pdb();
        let types = bytes.windows(8).position(|bytes| bytes == b"\x0b\xca\x31\x01\x38\0\0\0").unwrap();
        bytes[types + 4..types + 16].fill(0xff);
        send(stream, "200 OK", &bytes);
    });
}

#[test]
fn a_corrupt_file_in_the_cache_is_replaced() {
    let (trace, server) = (trace(), Server::holding(pdb_path(), pdb()));
    put(trace.scratch("cache"), &pdb_in_store(), &pdb()[..5000]);
    assert_eq!(render_function(through_cache(&trace, &server.url).arg("--strict")), RENDER_FUNCTION);
    assert!(fs::read(Path::new(&trace.scratch("cache")).join(pdb_in_store())).unwrap() == pdb());
}

#[test]
fn two_runs_share_one_cache_in_the_middle_of_a_download() {
    let both_halfway = Barrier::new(2);
    let server = Server::with(pdb_path(), move |stream| {
        send_head(stream, "200 OK", pdb().len());
        let _ = stream.write_all(&pdb()[..5000]);
        both_halfway.wait();
        let _ = stream.write_all(&pdb()[5000..]);
    });
    let trace = trace();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(render_function(&mut through_cache(&trace, &server.url)), RENDER_FUNCTION));
        }
    });
    assert_eq!(stored(trace.scratch("cache")), [pdb_in_store()]);
}

#[test]
fn downloads_overlap_even_with_one_job() {
    let both_asked = Barrier::new(2);
    let server = Server::new(move |path, stream| {
        both_asked.wait();
        send(stream, "200 OK", &if path == pdb_path() { pdb() } else { fixture("mixed/codec.dll") });
    });
    let rows = Output::of(through_cache(&trace(), &server.url).args(["--jobs", "1", "--strict"])).rows();
    assert_eq!(functions(&rows), [RENDER_FUNCTION, "transform_block"]);
}

#[test]
fn a_name_from_the_trace_stays_one_part_of_the_url_and_of_the_cache() {
    for (path, name, in_url) in [(r"..\..\a #1%.pdb", "a #1%.pdb", "a%20%231%25.pdb"), ("../..", "", "")] {
        let mut image = render();
        image.pdb.as_mut().unwrap().path = path.into();
        let trace = trace_of(&image, Options::default());
        let server = Server::new(|_, stream| send(stream, "200 OK", &pdb()));
        Output::of(&mut hotspots(&trace, &format!("srv*{}*{}", trace.scratch("a/b/cache"), server.url))).success();
        let key = render_key();
        let asked: Vec<String> = server.take_requests().into_iter().filter(|head| head.contains(&key)).collect();
        if name.is_empty() {
            assert_eq!((asked, stored(&trace.folder)), (vec![], vec!["trace.etl".into()]));
        } else {
            assert!(asked[0].starts_with(&format!("GET /symbols/{in_url}/{key}/{in_url} ")), "{asked:?}");
            assert_eq!(stored(&trace.folder), [format!("a/b/cache/{name}/{key}/{name}"), "trace.etl".into()]);
        }
    }
}

#[test]
fn an_open_trace_tries_a_failed_download_again() {
    let is_up = Arc::new(Mutex::new(false));
    let server = Server::with(pdb_path(), {
        let is_up = is_up.clone();
        move |stream| match *is_up.lock().unwrap() {
            true => send(stream, "200 OK", &pdb()),
            false => send(stream, "503 Service Unavailable", b""),
        }
    });
    let file = trace();
    let sources = etl_analyze::Sources::new().symbols(&format!("srv*{}*{}", file.scratch("cache"), server.url));
    let open = etl_analyze::Trace::open_with(&file.path, &sources).unwrap();
    let is_named = || {
        let rows = open.query("hotspots", &etl_analyze::Options::new()).unwrap();
        rows.column("function").unwrap().str().unwrap().iter().any(|name| name == Some(RENDER_FUNCTION))
    };
    assert!(!is_named());
    *is_up.lock().unwrap() = true;
    assert!(is_named());
    server.take_requests();
    assert!(is_named() && server.take_requests().is_empty());
}

#[test]
fn no_table_names_the_users_folders_or_the_servers_url() {
    let (trace, server) = (trace(), Server::new(|_, stream| send(stream, "500 Broken", b"")));
    let (folder, url) = (trace.scratch("PRIVATE-folder"), format!("{}/PRIVATE-token", server.url));
    put(&folder, "PRIVATE-below/codec.dll", &fixture("mixed/codec.dll"));
    put(&folder, "PRIVATE-below/render.pdb", b"no PDB");
    let symbols = format!("{folder};srv*{}*{url}", trace.scratch("PRIVATE-cache"));
    let export = trace.scratch("export");
    let output = Output::of(query(&trace, "hotspots", &symbols).arg("--strict")).warned(&["PRIVATE-below"]);
    assert!(!output.stderr.contains("PRIVATE-token"), "{}", output.stderr);

    let mut command = shielded(&trace);
    Output::of(command.args(["export", &export, "--format", "csv", "--symbols", &symbols])).success();
    let text = |name: &str| fs::read_to_string(Path::new(&export).join(name)).unwrap();
    assert!(
        text("modules.csv").contains("DWARF in codec.dll") && text("modules.csv").contains("render.pdb: not a PDB")
    );
    for name in stored(&export) {
        assert!(!text(&name).contains("PRIVATE") && !text(&name).contains("127.0.0.1"), "{name}: {}", text(&name));
    }
}
