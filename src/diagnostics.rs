//! Everything that can be wrong with, or missing from, a trace: counted under a name, with advice.

use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Figures may be affected.
    Warning,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

/// The reports that an anomaly touches; only those warn of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Everything,
    Samples,
    Stacks,
    Scheduling,
    /// Reports that fall back on samples where there are no context switches.
    Estimates,
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $topic:ident $message:literal $advice:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($variant),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str { match self { $(Self::$variant => $name),* } }
            pub fn severity(self) -> Severity { match self { $(Self::$variant => Severity::$severity),* } }
            pub fn topic(self) -> Topic { match self { $(Self::$variant => Topic::$topic),* } }
            pub fn message(self) -> &'static str { match self { $(Self::$variant => $message),* } }
            pub fn advice(self) -> &'static str { match self { $(Self::$variant => $advice),* } }
        }
    };
}

codes! {
    EventsLost "events_lost" Warning Everything
        "Windows lost events while recording, so totals are too low"
        "Record with more or larger buffers, fewer events, or to a faster disk."
    BuffersLost "buffers_lost" Warning Everything
        "Windows lost whole buffers of events while recording, so totals are too low"
        "Record with more or larger buffers, fewer events, or to a faster disk."
    FileTruncated "file_truncated" Warning Everything
        "The file is cut short, so the answer is partial"
        "Copy the file again; if the disk was full, record again."
    FileNotClosed "file_not_closed" Warning Everything
        "The recording was never stopped, so its last events and some names may be missing"
        "Stop the recording before copying the file."
    FileChanged "file_changed" Warning Everything
        "The file changed while it was being read, so the answer may be partial"
        "Wait for the recording or the copying to finish."
    ArchiveDamaged "archive_damaged" Warning Everything
        "Parts of the archive could not be unpacked or failed its checksum, so the answer may be partial or wrong"
        "Copy the archive again, in binary mode."
    PartMissing "part_missing" Warning Everything
        "Part of the recording is in another file, so the answer is partial"
        "Put all of its files in a folder of their own, and give that folder."
    SecondTrace "second_trace" Warning Everything
        "Another trace follows the first in this file, and was not read"
        "Keep each trace in a file of its own."
    RepeatedBuffer "repeated_buffer" Warning Everything
        "Copies of earlier buffers were skipped; if they took the place of others, the answer is partial"
        "Copy the file again, in binary mode."
    CorruptBuffer "corrupt_buffer" Warning Everything
        "Damaged buffers were skipped, so the answer is partial"
        "Copy the file again, in binary mode."
    CorruptRecord "corrupt_record" Warning Everything
        "Damaged records were skipped with the rest of their buffers, so the answer is partial"
        "Copy the file again, in binary mode."
    MalformedEvent "malformed_event" Warning Everything
        "Events too short for their kind were skipped, so the answer is partial"
        "Copy the file again; if it is sound, please report this."
    BadTimestamp "bad_timestamp" Warning Everything
        "Records dated outside the recording were skipped, so the answer is partial"
        "Copy the file again, in binary mode."
    TimeOutOfOrder "time_out_of_order" Warning Everything
        "Records are dated after those that follow them, so some times are wrong"
        "Copy the file again, in binary mode."
    Contradiction "contradiction" Warning Everything
        "The trace's own description does not fit its records, so figures may be wrong"
        "Copy the file again. If it is sound, record again without changing the machine's clock or CPUs meanwhile."
    UnsupportedVersion "unsupported_event_version" Warning Everything
        "Events in a layout from before Windows 7 were skipped"
        "Record on Windows 7 or later."
    RingWrapped "ring_wrapped" Info Everything
        "The recording's start is missing, as when a ring overwrites its oldest events, so it covers only the end of the run"
        "To keep more, record with a larger ring, or without one."
    RaggedStart "ragged_start" Warning Everything
        "At first only some CPUs' events are left, so totals there are too low and waiting is counted as unknown"
        "Look at the later part, or record with `etl-analyze record --ring`, which keeps only what is whole."
    NoRundown "no_rundown" Warning Everything
        "The trace does not list what was already running, so older processes and their modules have no names"
        "Stop the recording cleanly (xperf -d, wpr -stop), and use a trace that has not been filtered."
    UnnamedProcess "unnamed_process" Info Everything
        "Processes that the trace never names are shown by their id"
        "Record with process and thread events (xperf: PROC_THREAD), and stop the recording cleanly."
    IntervalEstimated "sample_interval_estimated" Warning Samples
        "The trace does not state its sampling interval, so times rest on the usual gap between samples"
        "Sample counts and shares are exact. For exact times, use a trace that has not been filtered."
    IntervalAssumed "sample_interval_assumed" Warning Samples
        "The trace does not state its sampling interval and has too few samples to tell, so 1 ms is assumed"
        "Sample counts and shares are exact. For exact times, record for longer."
    StackKeyResolved "stack_key_resolved" Info Stacks
        "References to cached stacks were resolved"
        "Nothing to do."
    StackKeyUnresolved "stack_key_unresolved" Warning Stacks
        "References to cached stacks have no fitting definition, so those callers are unknown"
        "Use a trace that has not been filtered or cut, or record without stack caching."
    StackMismatch "stack_mismatch" Warning Stacks
        "Stacks that do not begin at their sample's address were dropped, so those callers are unknown"
        "Use a trace that has not been filtered or cut, or record without stack caching."
    SampleWithoutStack "sample_without_stack" Info Stacks
        "Samples have no stack and count toward their innermost function only"
        "Record with stacks on samples (xperf: -stackwalk Profile)."
    IncompleteStacks "incomplete_stacks" Warning Stacks
        "Stacks of 32-bit code stop short of the thread's start, so callers' totals are too low"
        "Keep frame pointers: -fno-omit-frame-pointer (gcc, clang), /Oy- (MSVC), -OoNOSTACKFRAME (Free Pascal). \
         Windows also cuts any stack at 192 frames, which no option cures."
    SwitchChainBroken "switch_chain_broken" Warning Scheduling
        "The chain of context switches has gaps; time that they hide is counted as unknown"
        "Use a trace that has not been filtered and lost no events."
    SamplesContradictSwitches "samples_contradict_switches" Warning Scheduling
        "Context switches say that a thread was on a CPU for a time in which no sample was taken there, so that time is counted as unknown"
        "Record again, and keep the machine awake and unpaused meanwhile."
    NoSwitches "no_context_switches" Warning Estimates
        "Context switches were not recorded, so compute is estimated from samples and the rest is unknown"
        "Record with `etl-analyze record`, or add CSWITCH+DISPATCHER to xperf's flags."
    UndescribedEvent "undescribed_event" Info Everything
        "The trace does not describe some applications' events, so they are shown by number, with their bytes"
        "Merge the trace on the machine that recorded it (xperf -merge), or give the provider's manifest with --manifest."
    MisfitEvent "misfit_event" Info Everything
        "Applications' events that do not fit their description are shown with their bytes"
        "Give the manifest of the version that logged them, with --manifest."
    UndecodedBytes "undecoded_bytes" Info Everything
        "Applications' events go on beyond their description, and the rest is shown as bytes"
        "Give the manifest of the version that logged them, with --manifest."
    BadSchema "bad_schema" Info Everything
        "Descriptions of applications' events are incomplete or damaged, and were not used"
        "Give the provider's manifest with --manifest."
    ProfilerInterrupts "profiler_interrupts" Info Everything
        "The interrupts that took the samples are the recording's own cost, and are in no table"
        "Nothing to do."
    CounterGap "counter_gap" Info Everything
        "Runs whose counters cannot be believed were not counted, so counts are too low"
        "Use a trace that has not been filtered and lost no events."
    CountersCorrupted "counters_corrupted" Info Everything
        "Other software reprogrammed the hardware counters, and nothing was counted meanwhile"
        "Stop other profilers and monitoring tools, and record again."
    ExportCut "export_cut" Warning Scheduling
        "The export was cut to a scope, so wakers, kinds of wait and usual times that depend on the rest may differ"
        "Export the whole trace, and give the scope when querying."
    FromNewerExport "from_newer_export" Warning Everything
        "A newer etl-analyze noted a fault in the trace that this one does not know"
        "Read the export's diagnostics table, or upgrade."
    SymbolProblem "symbol_problem" Warning Stacks
        "Symbols could not be used, or may give wrong names"
        "The `modules` query says what was looked for, and what is wrong with it."
    NoSymbols "no_symbols" Info Stacks
        "Modules without symbols are shown as [module]"
        "Give --symbols FOLDER for your own; for Windows', --symbols srv*https://msdl.microsoft.com/download/symbols"
}

impl Code {
    /// Whether records may be missing from the middle of the trace.
    pub fn may_hide_buffers(self) -> bool {
        use Code::*;
        matches!(self, EventsLost | BuffersLost | CorruptBuffer | CorruptRecord | RepeatedBuffer | PartMissing)
    }
}

/// One kind of anomaly as met in one trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub code: Code,
    pub count: u64,
    /// Where it was first met, or in what; may be empty.
    pub detail: String,
    /// Too rare to move any figure.
    pub is_negligible: bool,
    /// It touches nothing from this time on.
    pub until: Option<i64>,
}

impl Diagnostic {
    pub fn severity(&self) -> Severity {
        if self.is_negligible { Severity::Info } else { self.code.severity() }
    }
    pub fn message(&self) -> String {
        match self.detail.as_str() {
            "" => self.code.message().to_owned(),
            detail => format!("{} ({detail})", self.code.message()),
        }
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} [{}: {}]. {}", self.message(), self.code.name(), self.count, self.code.advice())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Diagnostics(BTreeMap<Code, Diagnostic>);

impl Diagnostics {
    pub fn count(&mut self, code: Code, count: u64) {
        self.add(code, count, String::new);
    }

    /// Only the first detail of each code is kept.
    pub fn add(&mut self, code: Code, count: u64, detail: impl FnOnce() -> String) {
        if count > 0 {
            let found = self.0.entry(code).or_insert_with(|| Diagnostic {
                code,
                count: 0,
                detail: detail(),
                is_negligible: false,
                until: None,
            });
            // An export states its own counts.
            found.count = found.count.saturating_add(count);
        }
    }

    /// Even sound traces have a few odd stacks, so under one in a hundred is no cause for a warning.
    pub fn weigh_against(&mut self, code: Code, all: u64) {
        self.0.entry(code).and_modify(|found| found.is_negligible = found.count.saturating_mul(100) < all);
    }

    /// For a fault that lies wholly before `until`.
    pub fn confine(&mut self, code: Code, until: i64, is_negligible: bool) {
        self.0.entry(code).and_modify(|found| (found.until, found.is_negligible) = (Some(until), is_negligible));
    }

    /// Faults that lie before `start` are no cause for a warning.
    pub fn look_from(&mut self, start: i64) {
        self.0.values_mut().for_each(|found| found.is_negligible |= found.until.is_some_and(|until| until <= start));
    }

    pub fn insert(&mut self, found: Diagnostic) {
        self.0.insert(found.code, found);
    }

    pub fn at_offset(&mut self, code: Code, file_offset: u64) {
        self.add(code, 1, || format!("first near byte {file_offset}"));
    }

    pub fn merge(&mut self, other: &Self) {
        for found in other.iter() {
            self.add(found.code, found.count, || found.detail.clone());
        }
    }

    pub fn has(&self, code: Code) -> bool {
        self.0.contains_key(&code)
    }

    /// The warnings that touch every report.
    pub fn faults(&self) -> impl Iterator<Item = &Diagnostic> {
        self.warnings().filter(|found| found.code.topic() == Topic::Everything)
    }

    /// What may explain why something is not in the trace, as lines to follow an error.
    pub fn losses(&self) -> String {
        self.faults().map(|found| format!("\nThis may be why: {found}")).collect()
    }

    /// To follow a picture's title, since a picture is passed on without the warnings.
    pub fn caveat(&self) -> String {
        let more = if self.faults().count() > 1 { ", …" } else { "" };
        self.faults().next().map_or(String::new(), |first| format!(" (warning: {}{more})", first.code.name()))
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.iter().filter(|found| found.severity() == Severity::Warning)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Diagnostic> {
        self.0.values()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_exactly_these_codes() {
        let row = |code: &Code| format!("| `{}` | {} | {} |", code.name(), code.severity().name(), code.message());
        let rows: Vec<String> = Code::ALL.iter().map(row).collect();
        let (_, section) = include_str!("../docs/inputs.md").split_once("## Diagnostic codes").unwrap();
        let listed: Vec<&str> = section.lines().filter(|line| line.starts_with("| `")).collect();
        assert!(listed == rows, "the table in docs/inputs.md should be:\n{}", rows.join("\n"));
    }
}
