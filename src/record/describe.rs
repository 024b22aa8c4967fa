//! A plan in words, and the commands that record the same with Microsoft's tools.

use super::plan::{INTERVAL_UNITS_PER_SECOND, Plan};
use super::providers::Provider;
use super::wpr;
use crate::events::KernelFlag;

const XPERF_LARGEST_BUFFER_KB: u32 = 1024;
const USUAL_INTERVAL: u32 = INTERVAL_UNITS_PER_SECOND / 1000;

pub fn describe(plan: &Plan) -> String {
    [vec!["Plan".to_owned()], in_words(plan), with_xperf(plan), with_wpr(plan)].concat().join("\n") + "\n"
}

fn in_words(plan: &Plan) -> Vec<String> {
    let flags = plan.flags();
    let with_stacks = plan.providers.iter().filter(|provider| provider.has_stacks).map(|provider| &*provider.name);
    let stacks = flags.iter().filter(|flag| flag.stack.is_some()).filter_map(|flag| flag.words).chain(with_stacks);
    let rate = match plan.interval {
        Some(interval) => format!("{} a second on each CPU", INTERVAL_UNITS_PER_SECOND / interval),
        None => "at the machine's rate, 1000 a second on each CPU unless another tool changed it".to_owned(),
    };
    let mut lines = vec![
        format!("  File     {}", plan.output.display()),
        format!("  Events   {}", Vec::from_iter(flags.iter().filter_map(|flag| flag.words)).join(", ")),
        format!("  Stacks   {}", Vec::from_iter(stacks).join(", ")),
        format!("  Samples  {rate}"),
    ];
    lines.extend(plan.counters.iter().map(|counter| match counter.interval {
        Some(interval) => format!("  Counter  {}, sampled once in {interval} events", counter.name),
        None => format!("  Counter  {}, read at each context switch", counter.name),
    }));
    lines.extend(plan.providers.iter().map(|provider| {
        let unless = if provider.is_guessed { " unless Windows has the name registered" } else { "" };
        let Provider { name, keywords, level, .. } = provider;
        format!("  Provider {name}: {}{unless}, keywords {keywords:#x}, level {level}", provider.guid())
    }));
    let use_of_buffers = if plan.is_ring { "a ring in memory, saved on stopping" } else { "written out as they fill" };
    let (count, size) = (plan.buffers, plan.buffer_kb);
    lines.push(format!("  Buffers  {count} of {size} KB ({} MB), {use_of_buffers}", plan.memory_mb()));
    lines.push(format!("  Until    {}", until(plan)));
    lines
}

pub fn until(plan: &Plan) -> String {
    let command = plan.command.first().map(|program| format!("{} ends, ", program.display()));
    let duration = plan.duration.map(|duration| format!("{} s have passed, ", duration.as_secs_f64()));
    format!("{}{}Ctrl-C or `etl-analyze record --stop`", command.unwrap_or_default(), duration.unwrap_or_default())
}

fn with_xperf(plan: &Plan) -> Vec<String> {
    let (file, has_providers) = (file_name(plan), !plan.providers.is_empty());
    let mut steps = Vec::new();
    for counter in &plan.counters {
        steps
            .extend(counter.interval.map(|interval| format!("xperf -setprofint {} {interval}", quoted(&counter.name))));
    }
    steps.push(xperf_kernel_logger(plan));
    if has_providers {
        let destination = if plan.is_ring { "-Buffering" } else { "-f providers.etl" };
        steps.push(format!("xperf -start providers -on {} {destination}", xperf_providers(&plan.providers)));
    }
    steps.push(work(plan));

    let mut parts = Vec::new();
    if plan.is_ring {
        steps.extend(["xperf -flush -f ring.etl", "xperf -stop"].map(String::from));
        steps.extend(has_providers.then(|| "xperf -flush providers -f providers.etl".to_owned()));
        steps.extend(["xperf -on PROC_THREAD+LOADER+DISK_IO+FILENAME", "xperf -d rundown.etl"].map(String::from));
        parts.extend(["ring.etl", "rundown.etl"]);
    } else if has_providers {
        steps.push("xperf -d kernel.etl".to_owned());
        parts.push("kernel.etl");
    }
    if has_providers {
        steps.push("xperf -stop providers".to_owned());
        parts.push("providers.etl");
    }
    if let rundown @ [_, ..] = &plan.rundown_providers()[..] {
        steps.push(format!("xperf -start rundown -on {} -f described.etl", xperf_providers(rundown)));
        steps.extend(["(wait until described.etl stops growing)", "xperf -stop rundown"].map(String::from));
        parts.push("described.etl");
    }
    steps.push(match parts.is_empty() {
        true => format!("xperf -d {file}"),
        false => format!("xperf -merge {} {file}", parts.join(" ")),
    });
    // Without `cached`, starting the logger puts the old interval back.
    let steps = at_the_rate(plan, |interval| format!("xperf -setprofint {interval} cached"), steps);
    section("The same with xperf, in an administrator's shell", steps)
}

fn xperf_kernel_logger(plan: &Plan) -> String {
    let kernel_flags: Vec<KernelFlag> = plan.flags();
    let flags = Vec::from_iter(kernel_flags.iter().map(|flag| flag.xperf)).join("+");
    let stacks = Vec::from_iter(kernel_flags.iter().filter_map(|flag| Some(flag.stack?.xperf))).join("+");
    let mut command = format!("xperf -on {flags} -stackwalk {stacks}");
    for (is_sampled, option, events) in [(false, "-pmc", " CSWITCH"), (true, "-pmcprofile", "")] {
        let counters = plan.counters.iter().filter(|counter| counter.interval.is_some() == is_sampled);
        let names = Vec::from_iter(counters.map(|counter| quoted(&counter.name)));
        if !names.is_empty() {
            command += &format!(" {option} {}{events}", names.join(","));
        }
    }
    let size = plan.buffer_kb.min(XPERF_LARGEST_BUFFER_KB);
    let count = (plan.buffers * plan.buffer_kb).div_ceil(size);
    let mode = if plan.is_ring { " -Buffering" } else { "" };
    format!("{command} -BufferSize {size} -MinBuffers {count} -MaxBuffers {count}{mode}")
}

fn xperf_providers(providers: &[Provider]) -> String {
    let one = |provider: &Provider| {
        let stack = if provider.has_stacks { ":'stack'" } else { "" };
        format!("{}:{:#x}:{}{stack}", provider.for_other_tools(), provider.keywords, provider.level)
    };
    quoted(&Vec::from_iter(providers.iter().map(one)).join("+"))
}

fn with_wpr(plan: &Plan) -> Vec<String> {
    let steps = |profile: &str| {
        let mode = if plan.is_ring { "" } else { " -filemode" };
        let steps = vec![format!("wpr -start {profile}{mode}"), work(plan), format!("wpr -stop {}", file_name(plan))];
        at_the_rate(plan, |interval| format!("wpr -setprofint {interval}"), steps)
    };
    // That file's `Cpu` has .NET as well.
    if plan.counters.is_empty() && plan.providers.iter().all(|provider| provider.is_default) {
        let title = "Or with WPR, which comes with Windows; the buffers are set in etl-analyze.wprp";
        return section(title, steps(&format!("etl-analyze.wprp!{:?}", plan.profile)));
    }
    let profile = wpr::profile(plan).lines().map(String::from).collect();
    let commands = section("Or with WPR, which comes with Windows", steps("plan.wprp!Plan"));
    [commands, section("where plan.wprp is", profile)].concat()
}

/// The steps, between a command that sets the sample rate and one that puts it back.
fn at_the_rate(plan: &Plan, set_interval: fn(u32) -> String, steps: Vec<String>) -> Vec<String> {
    match plan.interval {
        Some(interval) => [vec![set_interval(interval)], steps, vec![set_interval(USUAL_INTERVAL)]].concat(),
        None => steps,
    }
}

fn section(title: &str, lines: Vec<String>) -> Vec<String> {
    [String::new(), title.to_owned()].into_iter().chain(lines.iter().map(|line| format!("  {line}"))).collect()
}

fn work(plan: &Plan) -> String {
    if plan.command.is_empty() {
        return "(do what is to be recorded)".to_owned();
    }
    Vec::from_iter(plan.command.iter().map(|word| quoted(&word.to_string_lossy()))).join(" ")
}

fn file_name(plan: &Plan) -> String {
    quoted(&plan.output.file_name().unwrap_or_default().to_string_lossy())
}

/// For a Windows shell, whatever system prints it.
fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || r"-_.:\/=+".contains(c));
    if is_plain { word.to_owned() } else { format!("\"{}\"", word.replace('"', "\\\"")) }
}
