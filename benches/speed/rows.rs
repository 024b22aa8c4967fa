//! What the benchmark runs on each input.

/// A row of the main table.
pub struct Speed {
    pub input: &'static str,
    pub query: &'static str,
    /// The target, as a ratio to `md5sum`.
    pub time: Option<f64>,
    /// The target, as a ratio to the file's size.
    pub memory: Option<f64>,
}

const fn row(input: &'static str, query: &'static str, time: Option<f64>, memory: Option<f64>) -> Speed {
    Speed { input, query, time, memory }
}

/// A two-hundredth of the time of `wakeups`.
pub const WINDOW: &str = "waits --all --from 500s --to 505s";

/// An input's name may end in `-compressed` for XPRESS buffers, or in `-export`.
pub const SPEEDS: &[Speed] = &[
    row("wakeups", "summary", Some(0.4), Some(0.3)),
    row("wakeups", "findings", Some(0.4), Some(0.3)),
    row("wakeups-compressed", "summary", None, Some(0.3)),
    row("wakeups", "breakdown", Some(0.4), Some(0.3)),
    row("wakeups", "waits --all", Some(0.5), Some(0.3)),
    row("wakeups", WINDOW, Some(0.2), Some(0.1)),
    row("wakeups", "stalls --all", Some(0.5), Some(0.3)),
    row("wakeups", "report --all -o OUT.html", Some(0.8), None),
    row("wakeups", "export OUT", Some(1.2), Some(0.6)),
    row("wakeups-export", "processes", Some(0.1), None),
    row("visual-studio", "hotspots", Some(0.3), Some(0.3)),
    row("visual-studio", "summary", None, None),
    row("powerpoint", "summary", Some(0.4), Some(0.4)),
    row("powerpoint", "hotspots", Some(0.2), Some(0.4)),
    row("events", "regions", Some(1.0), Some(0.4)),
    row("busy", "hotspots", Some(0.5), Some(0.4)),
    row(
        "busy",
        "hotspots --fold ntdll!* --group nt*.exe!*=kernel --exclude kernelbase!* --root kernel32!*",
        Some(0.6),
        Some(0.4),
    ),
    row("busy", "profile -o OUT.pb.gz", Some(1.0), None),
    row("busy", "profile -o OUT.json", Some(1.0), None),
    row("visual-studio", "profile -o OUT.json", Some(1.0), None),
    row("wakeups", "profile -o OUT.json", Some(1.0), None),
    row("build", "timeline -o OUT.json", Some(1.5), None),
    row("build", "summary", None, None),
    row("build", "waits", Some(0.5), Some(0.4)),
    row("build", "what-if", Some(0.7), None),
];

/// Before a query, this has it asked of the trace's export.
pub const ON_EXPORT: &str = "on its export: ";

const OF_ANY_TRACE: &[&str] = &["summary", "events", "processes", "threads", "report -o OUT.html", "export OUT"];
const OF_SAMPLES: &[&str] = &[
    "hotspots",
    "hotspots --by address",
    "calltree",
    "calltree --bottom-up",
    "stack-coverage",
    "flamegraph -o OUT.svg",
    "profile -o OUT.pb.gz",
    "profile -o OUT.json",
    "diff hotspots",
];
const OF_SCHEDULING: &[&str] =
    &["breakdown", "waits", "stalls", "locks", "parallelism", "timeline -o OUT.json", "diff waits"];
/// For a program that never exits.
const PATH_OF_A_THREAD: &[&str] = &["critical-path --thread 2000"];

/// The queries whose cost on a shape is compared with their cost on a tenth of it. Unless `is_exhaustive`, only those
/// for which the shape is hardest.
pub fn growing(shape: &str, is_exhaustive: bool) -> Vec<&'static str> {
    let (hardest, others): (&[&str], &[&[&str]]) = match shape {
        "busy" | "visual-studio" => (&[], &[OF_SAMPLES]),
        "build" => (&[], &[OF_SAMPLES, OF_SCHEDULING, &["what-if", "critical-path", "files", "disk"]]),
        "events" => (&["log"], &[&["regions", "regions --by instance", "regions --by field", "regions --by tree"]]),
        "crowd" => (&["stalls --min 2ms"], &[OF_SCHEDULING, PATH_OF_A_THREAD]),
        "stacks" => (&["hotspots", "export OUT"], &[OF_SAMPLES, &["on its export: hotspots"]]),
        "ping-pong" => (&["summary", "stalls --min 5us", "export OUT"], &[OF_SCHEDULING, PATH_OF_A_THREAD]),
        "paths" => (&["files"], &[&["files --by operation", "files --by process"]]),
        _ => (&[], &[]),
    };
    let mut queries = hardest.to_vec();
    if is_exhaustive {
        for query in others.iter().copied().chain([OF_ANY_TRACE]).flatten() {
            if !queries.contains(query) {
                queries.push(query);
            }
        }
    }
    queries
}
