//! The records of the Trace Event Format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::State;
use crate::model::{Span, US};
use crate::output::printable;

/// To the nearest eighth, which floats hold exactly. Otherwise a viewer's `ts + dur` can pass the next slice's start,
/// and it takes that slice for a child.
pub fn microseconds(ns: i64) -> f64 {
    (ns as f64 * 8.0 / US as f64).round() / 8.0
}

pub fn start_and_length(span: Span) -> (f64, f64) {
    (microseconds(span.start), microseconds(span.end) - microseconds(span.start))
}

/// A row in the viewer.
#[derive(Clone, Copy)]
pub struct Track {
    pub pid: u32,
    pub tid: u32,
}

/// What a viewer shows of a chosen spell.
#[derive(Default, Serialize)]
pub struct SpellFacts<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub site: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_in: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waker: Option<&'a str>,
}

/// Spells and arrows can number millions, so they are written with no [`Value`] in between.
#[derive(Serialize)]
struct Slice<'a> {
    ph: &'a str,
    cat: &'a str,
    name: &'a str,
    pid: u32,
    tid: u32,
    ts: f64,
    dur: f64,
    cname: &'a str,
    args: &'a SpellFacts<'a>,
}

pub struct EventWriter<'a> {
    out: &'a mut dyn Write,
    /// One event is put together here, since each write to `out` is a call through a pointer.
    line: Vec<u8>,
    count: usize,
}

impl<'a> EventWriter<'a> {
    pub fn begin(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(br#"{"displayTimeUnit":"ms","traceEvents":["#)?;
        Ok(Self { out, line: Vec::new(), count: 0 })
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")
    }

    fn write(&mut self, event: &impl Serialize) -> io::Result<()> {
        self.line.clear();
        self.line.extend_from_slice(if self.count == 0 { b"\n" } else { b",\n" });
        self.count += 1;
        serde_json::to_writer(&mut self.line, event)?;
        self.out.write_all(&self.line)
    }

    pub fn add(&mut self, mut event: Value) -> io::Result<()> {
        if let Some(Value::Object(args)) = event.get_mut("args") {
            args.retain(|_, value| !value.is_null());
        }
        self.write(&event)
    }

    pub fn describe(&mut self, what: &str, Track { pid, tid }: Track, name: &str, place: usize) -> io::Result<()> {
        let (name, place) = (json!({"name": printable(name)}), json!({"sort_index": place}));
        self.add(json!({"ph": "M", "name": format!("{what}_name"), "pid": pid, "tid": tid, "args": name}))?;
        self.add(json!({"ph": "M", "name": format!("{what}_sort_index"), "pid": pid, "tid": tid, "args": place}))
    }

    pub fn slice(&mut self, track: Track, span: Span, name: &str, state: State, args: &SpellFacts) -> io::Result<()> {
        let ((ts, dur), Track { pid, tid }) = (start_and_length(span), track);
        if dur == 0.0 {
            return Ok(());
        }
        // Chrome's names for colours.
        let cname = match state {
            State::Compute => "thread_state_running",
            State::Ready => "thread_state_runnable",
            State::Io => "thread_state_iowait",
            State::Child | State::Wait => "thread_state_sleeping",
            State::Unknown => "thread_state_unknown",
        };
        self.write(&Slice { ph: "X", cat: state.name(), name, pid, tid, ts, dur, cname, args })
    }

    pub fn wake_up(&mut self, waker: Track, woken: Track, time: i64) -> io::Result<()> {
        #[derive(Serialize)]
        struct ArrowEnd<'a> {
            ph: &'a str,
            bp: &'a str,
            cat: &'a str,
            name: &'a str,
            id: usize,
            pid: u32,
            tid: u32,
            ts: f64,
        }
        let (id, ts) = (self.count, microseconds(time));
        for (ph, Track { pid, tid }) in [("s", waker), ("f", woken)] {
            self.write(&ArrowEnd { ph, bp: "e", cat: "wakeup", name: "wakes", id, pid, tid, ts })?;
        }
        Ok(())
    }

    /// What may overlap a thread's states, or others of its kind, is drawn apart from them as an asynchronous event.
    pub fn overlapping(&mut self, kind: &str, track: Track, span: Span, name: &str, args: Value) -> io::Result<()> {
        let (id, name) = (format!("{:#x}", self.count), printable(name));
        for (phase, time, args) in [("b", span.start, args), ("e", span.end, json!({}))] {
            self.add(json!({"ph": phase, "cat": kind, "name": name, "id2": {"local": id}, "pid": track.pid,
                "tid": track.tid, "ts": microseconds(time), "args": args}))?;
        }
        Ok(())
    }
}
