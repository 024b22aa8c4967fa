//! What `etl-analyze mcp` makes of a trace's own text. `python/tests/test_mcp.py` has the rest, through the protocol's
//! official client.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{TraceFile, command};
use crate::synthetic::logged::{START, STOP};
use crate::synthetic::simulator::{Program, Script, Workload};
use crate::synthetic::{Logged, MS};

/// Starts a server in the trace's folder, and gives the structured answer to each call.
fn answers(trace: &TraceFile, options: &[&str], calls: &[(&str, Value)]) -> Vec<Value> {
    let mut server = command();
    server.arg("mcp").args(options).current_dir(trace.folder.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = server.spawn().unwrap();
    let (mut input, mut lines) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "", "version": "" } });
    writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello })).unwrap();
    lines.next().unwrap().unwrap();
    writeln!(input, "{}", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).unwrap();
    let answer = |(id, (tool, arguments)): (u32, &(&str, Value))| {
        let mut call = json!({ "name": tool, "arguments": arguments });
        call["arguments"]["trace"] = "trace.etl".into();
        writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call })).unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"]["structuredContent"].take()
    };
    let answers = (1..).zip(calls).map(answer).collect();
    drop(input);
    assert!(server.wait().unwrap().success());
    answers
}

fn app(command_line: &str) -> TraceFile {
    let script = Script::new().log(Logged::traced("App", "Login", START).text("token", "PRIVATE"));
    let path = r"C:\Users\PRIVATE\notes.txt";
    let script = script.open(path).read(path, 4096, 100 * MS).close(path).log(Logged::traced("App", "Login", STOP));
    let program = Program::new(r"C:\app\app.exe", script.compute(100 * MS)).command_line(command_line);
    TraceFile::new(Workload::new(2).launch(program).play().0)
}

#[test]
fn secrets_are_masked_however_they_are_asked_for() {
    let trace = app("app.exe --password=PRIVATE");
    let sql = |statement: &str| ("sql", json!({ "sql": statement }));
    let calls = [
        ("findings", json!({})),
        ("query", json!({ "query": "processes" })),
        ("query", json!({ "query": "files" })),
        ("query", json!({ "query": "log" })),
        ("query", json!({ "query": "regions --by token" })),
        sql("SELECT substr(command_line, 19) AS rest FROM processes"),
        sql("SELECT value AS it FROM log_fields WHERE field = 'token'"),
        sql("SELECT substr(path, 10) AS rest FROM (SELECT * FROM file_io) AS calls"),
    ];
    let kept = answers(&trace, &["--keep-private"], &calls);
    for ((call, masked), kept) in calls.iter().zip(answers(&trace, &[], &calls)).zip(kept) {
        assert!(kept["rows"].to_string().contains("PRIVATE"), "{call:?} gave {kept}");
        assert!(masked["rows"].is_array() && !masked.to_string().contains("PRIVATE"), "{call:?} gave {masked}");
    }
    let asked = answers(&trace, &[], &[("query", json!({ "query": "processes --keep-private" }))]);
    assert!(asked[0]["error"].as_str().unwrap().contains("only the user can unmask"), "{asked:?}");
}

#[test]
fn long_text_is_cut_and_stays_text() {
    let command_line = format!("app.exe \"}}]}}\n{}", "é\\\u{1}".repeat(2000));
    let asked = |most: u32| {
        ("sql", json!({ "sql": "SELECT command_line FROM processes", "process": "app", "max_bytes": most }))
    };
    let answers = answers(&app(&command_line), &[], &[asked(16_000), asked(1_000_000)]);
    assert!(answers[0].to_string().len() < 16_000 && answers[0]["cut"].as_str().unwrap().contains("max_bytes"));
    let start = answers[0]["rows"][0]["command_line"].as_str().unwrap().strip_suffix('…').unwrap();
    assert!(start.len() > 100 && command_line.starts_with(start));
    assert_eq!([&answers[1]["rows"][0]["command_line"], &answers[1]["cut"]], [&json!(command_line), &Value::Null]);
}
