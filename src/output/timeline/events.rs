//! The records of the Trace Event Format.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};
use serde_json::{Serializer, Value, json};

use crate::analysis::State;
use crate::model::{Span, US};
use crate::output::printable;

/// Times are to the nearest eighth of a microsecond, which floats hold exactly. Otherwise a viewer's `ts + dur` can pass
/// the next slice's start, and it takes that slice for a child.
fn eighths(ns: i64) -> i64 {
    const EIGHTH: i64 = US / 8;
    ns.saturating_add(EIGHTH / 2).div_euclid(EIGHTH)
}

pub fn microseconds(ns: i64) -> f64 {
    eighths(ns) as f64 / 8.0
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

#[derive(Serialize)]
pub struct RequestFacts<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<&'a str>,
    pub bytes: u64,
}

pub fn without_nulls(mut args: Value) -> Value {
    if let Value::Object(fields) = &mut args {
        fields.retain(|_, value| !value.is_null());
    }
    args
}

/// Perfetto 52 misses the end of a string such as `"C:\\"`, and then refuses the whole file. It shows a backslash's
/// other spelling as it is written, so only a last one gets that.
#[derive(Default)]
struct ForPerfetto {
    owes_a_backslash: bool,
}

impl ForPerfetto {
    fn pay<W: Write + ?Sized>(&mut self, out: &mut W, spelling: &[u8]) -> io::Result<()> {
        if std::mem::take(&mut self.owes_a_backslash) { out.write_all(spelling) } else { Ok(()) }
    }
}

impl Formatter for ForPerfetto {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        self.pay(out, br"\\")?;
        out.write_all(fragment.as_bytes())
    }

    fn write_char_escape<W: Write + ?Sized>(&mut self, out: &mut W, escape: CharEscape) -> io::Result<()> {
        self.pay(out, br"\\")?;
        self.owes_a_backslash = matches!(escape, CharEscape::ReverseSolidus);
        if self.owes_a_backslash { Ok(()) } else { CompactFormatter.write_char_escape(out, escape) }
    }

    fn end_string<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.pay(out, br"\u005c")?;
        out.write_all(b"\"")
    }
}

/// Events, each after a comma. Spells, arrows and requests can number millions, so they are put together piece by piece.
#[derive(Default)]
pub struct Lines(Vec<u8>);

impl Lines {
    /// Only for our own words, which need no escapes.
    fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn json(&mut self, value: &(impl Serialize + ?Sized)) -> io::Result<&mut Self> {
        value.serialize(&mut Serializer::with_formatter(&mut self.0, ForPerfetto::default()))?;
        Ok(self)
    }

    fn time(&mut self, eighths: i64) -> io::Result<&mut Self> {
        const FRACTIONS: [&str; 8] = ["", ".125", ".25", ".375", ".5", ".625", ".75", ".875"];
        let (sign, size) = (if eighths < 0 { "-" } else { "" }, eighths.unsigned_abs());
        Ok(self.raw(sign).json(&(size / 8))?.raw(FRACTIONS[size as usize % 8]))
    }

    fn begin(&mut self, phase: &str, category: &str, Track { pid, tid }: Track, time: i64) -> io::Result<&mut Self> {
        self.raw(",\n{\"ph\":\"").raw(phase).raw(r#"","cat":""#).raw(category);
        self.raw(r#"","pid":"#).json(&pid)?.raw(r#","tid":"#).json(&tid)?.raw(r#","ts":"#).time(eighths(time))
    }

    /// `name` is in parts, and our own.
    pub fn slice(
        &mut self,
        track: Track,
        span: Span,
        name: &[&str],
        state: State,
        args: &SpellFacts,
    ) -> io::Result<()> {
        let length = eighths(span.end) - eighths(span.start);
        if length == 0 {
            return Ok(());
        }
        // Chrome's names for colours.
        let colour = match state {
            State::Compute => "thread_state_running",
            State::Ready => "thread_state_runnable",
            State::Io => "thread_state_iowait",
            State::Child | State::Wait => "thread_state_sleeping",
            State::Unknown => "thread_state_unknown",
        };
        self.begin("X", state.name(), track, span.start)?.raw(r#","dur":"#).time(length)?.raw(r#","name":""#);
        for part in name {
            self.raw(part);
        }
        self.raw(r#"","cname":""#).raw(colour).raw(r#"","args":"#).json(args)?.raw("}");
        Ok(())
    }

    pub fn wake_up(&mut self, waker: Track, woken: Track, time: i64, id: usize) -> io::Result<()> {
        for (phase, track) in [("s", waker), ("f", woken)] {
            self.begin(phase, "wakeup", track, time)?.raw(r#","bp":"e","name":"wakes","id":"#).json(&id)?.raw("}");
        }
        Ok(())
    }
}

pub struct EventWriter<'a> {
    out: &'a mut dyn Write,
    /// One event is put together here, since each write to `out` is a call through a pointer.
    lines: Lines,
    is_empty: bool,
    overlapping: usize,
}

impl<'a> EventWriter<'a> {
    pub fn begin(out: &'a mut dyn Write) -> io::Result<Self> {
        out.write_all(br#"{"displayTimeUnit":"ms","traceEvents":["#)?;
        Ok(Self { out, lines: Lines::default(), is_empty: true, overlapping: 0 })
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")
    }

    /// Writes them, and leaves them empty.
    pub fn take(&mut self, Lines(bytes): &mut Lines) -> io::Result<()> {
        let has_needless_comma = !bytes.is_empty() && std::mem::take(&mut self.is_empty);
        self.out.write_all(&bytes[usize::from(has_needless_comma)..])?;
        bytes.clear();
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut lines = std::mem::take(&mut self.lines);
        self.take(&mut lines).map(|()| self.lines = lines)
    }

    pub fn add(&mut self, mut event: Value) -> io::Result<()> {
        if let Some(args) = event.get_mut("args") {
            *args = without_nulls(args.take());
        }
        self.lines.raw(",\n").json(&event)?;
        self.flush()
    }

    pub fn describe(&mut self, what: &str, Track { pid, tid }: Track, name: &str, place: usize) -> io::Result<()> {
        let (name, place) = (json!({"name": printable(name)}), json!({"sort_index": place}));
        self.add(json!({"ph": "M", "name": format!("{what}_name"), "pid": pid, "tid": tid, "args": name}))?;
        self.add(json!({"ph": "M", "name": format!("{what}_sort_index"), "pid": pid, "tid": tid, "args": place}))
    }

    /// What may overlap a thread's states, or others of its kind, is drawn apart from them as an asynchronous event.
    pub fn overlapping(
        &mut self,
        kind: &str,
        track: Track,
        span: Span,
        name: &str,
        args: &impl Serialize,
    ) -> io::Result<()> {
        self.overlapping += 1;
        let (id, name) = (format!(r#","id2":{{"local":"{:#x}"}},"name":"#, self.overlapping), printable(name));
        self.lines.begin("b", kind, track, span.start)?.raw(&id).json(&name)?.raw(r#","args":"#).json(args)?.raw("}");
        self.lines.begin("e", kind, track, span.end)?.raw(&id).json(&name)?.raw(r#","args":{}}"#);
        self.flush()
    }
}
