//! `etl-analyze QUERY --help`: what one query answers, with its groupings, options, columns and an example.

use std::ffi::OsString;
use std::path::Path;

use clap::builder::Resettable;
use clap::{Arg, CommandFactory, Id, Parser};

use super::analyze::is_query_name;
use super::command::Cli;
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use crate::output::{has_extension, printable};
use crate::query::{Options, Query, built_ins, column_meaning};

const WIDEST: usize = 100;
const COMMON_OPTIONS: &str = "Also --process, --thread, --from, --to, --region and --all for the scope, and --top, --format \
                              and -o for the output: see `etl-analyze --help`.";

/// What may stand where a query's name does, and is no query.
struct OtherCommand {
    name: &'static str,
    after_name: &'static str,
    about: &'static str,
    options: &'static [&'static str],
    example: &'static str,
}

const OTHER_COMMANDS: &[OtherCommand] = &[
    OtherCommand {
        name: "summary",
        after_name: "",
        about: "What the trace holds, where the time went, and what to run next",
        options: &["symbols", "mine", "manifest"],
        example: "build.etl",
    },
    OtherCommand {
        name: "sql",
        after_name: " \"SELECT ...\"",
        about: "Your own question, over the tables that `etl-analyze tables` lists",
        options: &["param", "time", "weight", "symbols"],
        example: "build.etl sql \"SELECT path, sum(bytes) AS bytes FROM file_io GROUP BY path ORDER BY bytes DESC\"",
    },
    OtherCommand {
        name: "export",
        after_name: " DIR",
        about: "Writes the tables as Parquet or CSV. A Parquet export can be asked what its trace can",
        options: &["dataset", "label", "symbols", "rules", "manifest"],
        example: "build.etl export tables",
    },
    OtherCommand {
        name: "report",
        after_name: " -o FILE.html",
        about: "One page that works offline: select a time, a process or a thread, and follow a wait",
        options: &[
            "weight",
            "include_idle",
            "mine",
            "fold",
            "group",
            "exclude",
            "root",
            "symbols",
            "manifest",
            "keep_private",
        ],
        example: "build.etl report -o build.html",
    },
    OtherCommand {
        name: "flamegraph",
        after_name: " -o FILE.svg",
        about: "A flame graph of CPU time, of waiting or of another weight",
        options: &["time", "weight", "bottom_up", "module", "fold", "group", "exclude", "root", "symbols"],
        example: "packets.etl flamegraph --time wait -o waits.svg",
    },
    OtherCommand {
        name: "timeline",
        after_name: " -o FILE.json",
        about: "Every thread's states over time, for ui.perfetto.dev",
        options: &["symbols", "manifest", "keep_private"],
        example: "build.etl timeline -o build.json",
    },
    OtherCommand {
        name: "profile",
        after_name: " -o FILE",
        about: "The profile for another viewer: FILE.pb.gz for pprof, FILE.json or FILE.json.gz for the Firefox Profiler",
        options: &["time", "weight", "module", "fold", "group", "exclude", "root", "symbols", "keep_private"],
        example: "mixed.etl profile --symbols programs/mixed -o mixed.pb.gz",
    },
    OtherCommand {
        name: "bundle",
        after_name: " -o FILE.zip",
        about: "The whole machine's trace and the symbols that it needs, in one file. To send less, use export",
        options: &["symbols", "all"],
        example: "mixed.etl bundle --symbols programs/mixed -o mixed.zip",
    },
];

/// The query on which `words` ask for help, if they do: `QUERY --help`, `TRACE QUERY -h` or `help QUERY`.
pub fn subject(words: &[OsString]) -> Option<String> {
    let is_help = |(place, word): &(usize, &OsString)| {
        *word == "--help" || *word == "-h" || *place == 1 && *word == "help" && !Path::new(word).exists()
    };
    let (flags, others): (Vec<_>, Vec<_>) = words.iter().enumerate().partition(is_help);
    if flags.is_empty() {
        return None;
    }
    let Ok(Cli { command: None, analyze }) = Cli::try_parse_from(others.into_iter().map(|(_, word)| word)) else {
        return None;
    };
    let first = analyze.trace.and_then(|path| path.into_os_string().into_string().ok());
    [analyze.query, first].into_iter().flatten().find(|word| is_query_name(word) || has_extension(word.as_ref(), "sql"))
}

pub fn print(name: &str) -> Result<()> {
    let mut page = match OTHER_COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name)) {
        Some(OtherCommand { name, after_name, about, options, example }) => {
            let ending = ending(Some(example));
            let ending = if *name == "bundle" { ending.replace(COMMON_OPTIONS, "").trim().into() } else { ending };
            page(&format!("{name}{after_name}"), about, options).after_help(ending)
        }
        None => query_page(name)?,
    };
    // A closed pipe is no failure.
    let _ = page.print_help();
    Ok(())
}

/// The options are those of the real command, so their words cannot drift from it.
fn page(usage: &str, about: &str, options: &[&str]) -> clap::Command {
    let real = Cli::command();
    let find = |id: &&str| real.get_arguments().find(|option| option.get_id() == *id);
    // The options that it requires or excludes may not be on this page.
    let alone = |option: &Arg| {
        let none = || Resettable::<Id>::Reset;
        option.clone().help_heading(None).conflicts_with(none()).requires(none())
    };
    clap::Command::new("etl-analyze")
        .about(format!("{}.", printable(about)))
        .override_usage(format!("etl-analyze TRACE {} [OPTIONS]", printable(usage)))
        .args(options.iter().filter_map(find).map(alone))
        .disable_help_flag(true)
        .max_term_width(WIDEST)
}

fn ending(example: Option<&str>) -> String {
    let example = example.map(|words| format!("\n\nExample:\n  etl-analyze {}", printable(words)));
    format!("{COMMON_OPTIONS}{}", example.unwrap_or_default())
}

fn query_page(name: &str) -> Result<clap::Command> {
    let usual = Query::find(name, None)?;
    let mut groupings = Vec::new();
    for by in built_ins().filter(|query| query.name == usual.name).filter_map(|query| query.by) {
        groupings.push((by, Query::find(name, Some(by))?));
    }
    let described = groupings.iter().map(|(by, query)| (*by, query.header.description.as_str()));
    let mut columns: Vec<&str> = Vec::new();
    for query in std::iter::once(&usual).chain(groupings.iter().map(|(_, query)| query)) {
        for column in &query.header.columns {
            if !columns.contains(&column.as_str()) {
                columns.push(column);
            }
        }
    }
    let meaning = |column| column_meaning(&usual.name, column).filter(|_| usual.is_built_in).unwrap_or_default();
    let lists = [
        list("Groupings for --by, the first being the default", described.collect()),
        list("Columns", columns.into_iter().map(|column| (column, meaning(column))).collect()),
    ];
    let argument = usual.header.argument.as_ref().map(|argument| format!(" {argument}")).unwrap_or_default();
    let page = page(&format!("{}{argument}", usual.name), &usual.header.description, &options_of(&usual));
    Ok(page.after_help(lists.concat() + &ending(usual.header.example.as_deref())))
}

/// The options that change this query's answer, beyond the common ones.
fn options_of(query: &Query) -> Vec<&'static str> {
    let params = Options::new().params;
    let needs = query.tables.iter().fold(Needs::NOTHING, |needs, table| needs | table.needs(&params, false));
    let is = |names: &[&str]| names.contains(&query.name.as_str());
    let judges_waits = needs.has(Needs::WAIT_STACKS) && !is(&["modules", "diagnostics"]);
    let candidates: &[(bool, &[&str])] = &[
        (query.is_profile(), &["time", "weight"]),
        (is(&["calltree"]), &["bottom_up"]),
        (is(&["annotate"]), &["source"]),
        (is(&["stalls"]), &["min"]),
        (is(&["parallelism", "memory"]), &["step"]),
        (is(&["what-if"]), &["cores", "slots", "faster", "without"]),
        (!query.is_built_in, &["param"]),
        (judges_waits, &["include_idle", "rules"]),
        (
            judges_waits || query.is_profile() || is(&["exceptions"]),
            &["module", "mine", "fold", "group", "exclude", "root"],
        ),
        (needs.has_stacks(), &["symbols", "no_symbols"]),
        (needs.has_source(Source::Log) || needs.has(Needs::REGIONS) || is(&["events"]), &["manifest"]),
    ];
    candidates.iter().filter(|(applies, _)| *applies).flat_map(|(_, options)| *options).copied().collect()
}

/// Names and their meanings in two columns under a heading, or nothing if there are none.
fn list(heading: &str, entries: Vec<(&str, &str)>) -> String {
    let Some(width) = entries.iter().map(|(name, _)| name.len()).max() else { return String::new() };
    let line = |(name, meaning): (&str, &str)| {
        crate::output::wrapped(&format!("  {:width$}  ", printable(name)), meaning, WIDEST).trim_end().to_owned()
    };
    format!("{heading}:\n{}\n\n", Vec::from_iter(entries.into_iter().map(line)).join("\n"))
}
