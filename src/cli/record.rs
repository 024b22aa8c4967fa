//! `etl-analyze record`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::printer::tell;
use crate::error::Result;
use crate::output::Destination;
use crate::record::{Counter, Line, Options, Plan, Profile, Provider, Recorder, describe};

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("start").multiple(true))]
#[command(after_help = "\
Examples:
  etl-analyze record -o build.etl -- make -j8     while a command runs (it runs elevated too)
  etl-analyze record -o app.etl --duration 30s    whatever the machine does meanwhile
  etl-analyze record -o app.etl --provider dotnet --provider MyCompany-Server -- server.exe
  etl-analyze record -o app.etl --counters InstructionRetired,TotalCycles,CacheMisses@65536 -- app.exe
  etl-analyze record -o stall.etl --ring 1GB      only the last part; then, from any shell:
  etl-analyze record --mark stalled --stop")]
pub struct RecordArgs {
    /// The trace to write
    #[arg(short, long, value_name = "FILE", required_unless_present_any = ["mark", "stop"], group = "start")]
    output: Option<PathBuf>,

    /// Replace FILE if it exists
    #[arg(long, group = "start")]
    force: bool,

    /// What to record
    #[arg(long, value_enum, default_value_t, group = "start")]
    profile: Profile,

    /// Also log this provider's events: a name or GUID, or `dotnet` for .NET's precompiled methods too. May be repeated
    ///
    /// NAME:KEYWORDS:LEVEL selects among its events, as in xperf. NAME:::stack gives each a call stack.
    #[arg(long = "provider", value_name = "NAME", group = "start")]
    providers: Vec<Provider>,

    /// Hardware counters. NAME is read at each context switch, for `counters`; NAME@N is sampled once in N events, for
    /// --weight
    #[arg(long, value_name = "A,B", value_delimiter = ',', group = "start")]
    counters: Vec<Counter>,

    /// Stop after this long: 500ms, 30s, 5m, 2h
    #[arg(long, value_name = "TIME", value_parser = duration, group = "start")]
    duration: Option<Duration>,

    /// Samples a second on each CPU, 10 to 8190 [default: the machine's, normally 1000]
    #[arg(long, value_name = "HZ", group = "start")]
    rate: Option<u32>,

    /// Keep only the last SIZE (512MB, 2GB) in memory, and write it on stopping
    #[arg(long, value_name = "SIZE", value_parser = size, group = "start")]
    ring: Option<u64>,

    /// How many buffers; more lose fewer events [default: 16 for each CPU, from 256 to 1024]
    #[arg(long, value_name = "N", conflicts_with = "ring", group = "start")]
    buffers: Option<u32>,

    /// The size of each, from 64KB to 16MB [default: 1MB, or less in a small ring]
    #[arg(long, value_name = "SIZE", value_parser = size, group = "start")]
    buffer_size: Option<u64>,

    /// Print the plan and the same for xperf and WPR, and record nothing; works on any OS
    #[arg(long, group = "start")]
    dry_run: bool,

    /// Name this moment in the recording that is running, for --from and --to
    #[arg(long, value_name = "TEXT", conflicts_with = "start")]
    mark: Option<String>,

    /// End the recording that is running, and wait until it is saved
    #[arg(long, conflicts_with = "start")]
    stop: bool,

    /// Print only warnings and errors
    #[arg(short, long)]
    quiet: bool,

    /// Record until this command ends, and make it what reports are about
    #[arg(last = true, group = "start")]
    command: Vec<OsString>,
}

impl RecordArgs {
    pub fn run(self) -> Result<ExitCode> {
        let status = self.status()?;
        // A status on Windows has 32 bits, and an `ExitCode` can be made from only 8.
        Ok(u8::try_from(status).map_or_else(|_| std::process::exit(status), ExitCode::from))
    }

    fn status(self) -> Result<i32> {
        let Self { output, force, profile, duration, rate, ring, buffers, buffer_size, command, quiet, .. } = self;
        let say = |line: Line| {
            if !quiet || !matches!(line, Line::Progress(_)) {
                tell("", &line.to_string());
            }
        };
        let Some(output) = output else {
            let mut recorder = Recorder::on_this_machine(&say)?;
            if let Some(text) = &self.mark {
                recorder.mark(text)?;
            }
            return if self.stop { recorder.stop().map(|()| 0) } else { Ok(0) };
        };
        let Self { providers, counters, .. } = self;
        let options = Options {
            output,
            force,
            profile,
            providers,
            counters,
            rate,
            ring,
            buffer_size,
            buffers,
            duration,
            command,
        };
        let plan = Plan::new(options, std::thread::available_parallelism().map_or(1, |cpus| cpus.get() as u32))?;
        if self.dry_run {
            return Destination::Stdout.write(|out| out.write_all(describe(&plan).as_bytes())).map(|()| 0);
        }
        Recorder::on_this_machine(&say)?.record(plan)
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let ms = quantity(text, &[("ms", 1), ("s", 1000), ("m", 60_000), ("min", 60_000), ("h", 3_600_000)]);
    ms.map(Duration::from_millis).ok_or("give a time above zero with its unit, such as 500ms, 30s, 5m or 2h")
}

fn size(text: &str) -> Result<u64, &'static str> {
    let units = [("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30)];
    quantity(text.trim_end_matches(['b', 'B']), &units).ok_or("give a size with its unit, such as 256KB, 512MB or 2GB")
}

/// A bare number is refused: no unit is so usual that a wrong guess would not spoil someone's recording.
fn quantity(text: &str, units: &[(&str, u32)]) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let (_, factor) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    Some((number.trim().parse::<f64>().ok()? * f64::from(*factor)) as u64).filter(|&amount| amount > 0)
}
