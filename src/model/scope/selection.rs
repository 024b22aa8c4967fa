//! The scope options as given, and what each of them matches in a trace.

use std::cmp::Reverse;

use super::region_scope::Selector;
use crate::decode::{Horizon, Needs};
use crate::error::{Error, Result};
use crate::model::{MS, Model, Pattern, ProcessId, Span, ThreadId, parse_duration, to_ms};

/// How many of the trace's names or marks an error lists.
const MOST_LISTED: usize = 8;

/// The scope options as given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub processes: Vec<String>,
    pub not_processes: Vec<String>,
    pub no_children: bool,
    pub threads: Vec<String>,
    pub modules: Vec<String>,
    pub all: bool,
    pub from: Option<String>,
    pub to: Option<String>,
    pub region: Option<String>,
    /// Set for a comparison, whose means partial regions would spoil. `--region` then prefers those that have both
    /// ends inside the window, and the `regions` query skips those that reach outside the chosen ones.
    pub prefers_whole_regions: bool,
}

impl Selection {
    pub fn names_a_program(&self) -> bool {
        !self.processes.is_empty() || !self.threads.is_empty() || self.region.is_some()
    }

    /// As options of a command, each after a space.
    pub fn arguments(&self) -> String {
        let lists = [("process", &self.processes), ("not-process", &self.not_processes), ("thread", &self.threads)];
        let lists = lists.into_iter().flat_map(|(option, values)| values.iter().map(move |value| (option, value)));
        let singles = [("from", &self.from), ("to", &self.to), ("region", &self.region)];
        let singles = singles.into_iter().filter_map(|(option, value)| Some((option, value.as_ref()?)));
        let flags =
            [(self.all, " --all"), (self.no_children, " --no-children")].into_iter().filter(|(is_set, _)| *is_set);
        let words = lists.chain(singles).map(|(option, value)| format!(" --{option} {}", crate::text::quoted(value)));
        words.chain(flags.map(|(_, flag)| flag.into())).collect()
    }

    /// The selected time, as far as it can be told before the trace's marks are known.
    pub fn horizon(&self) -> Horizon {
        let time = |text: &Option<String>, otherwise| text.as_deref().and_then(parse_duration).unwrap_or(otherwise);
        Horizon { start: time(&self.from, i64::MIN), end: time(&self.to, i64::MAX) }
    }

    /// For one side of a comparison. A process to leave out need be in only one of the two traces.
    pub fn beside(&self, own: &Model, other: &Model) -> Self {
        let is_in = |model, text: &String| named_processes(model, std::slice::from_ref(text)).is_ok();
        let not_processes = self.not_processes.iter().filter(|text| is_in(own, text) || !is_in(other, text));
        Self { not_processes: not_processes.cloned().collect(), ..self.clone() }
    }

    /// What must be loaded to find the selection, whatever is asked of it.
    pub fn needs(&self) -> Needs {
        match self.region.as_deref().map(Selector::parse) {
            None => Needs::NOTHING,
            Some(Selector { field: None, .. }) => Needs::REGIONS | Needs::SURROUNDINGS,
            Some(_) => Needs::REGION_FIELDS | Needs::SURROUNDINGS,
        }
    }
}

fn no_match<'a>(what: &str, pattern: &str, known: impl Iterator<Item = (&'a str, i64)>) -> Error {
    let mut times: std::collections::BTreeMap<&str, i64> = Default::default();
    for (name, time) in known {
        *times.entry(name).or_default() += time;
    }
    let mut names: Vec<&str> = times.keys().copied().filter(|name| !name.is_empty() && *name != "Idle").collect();
    names.sort_by_key(|name| Reverse(times.get(name)));
    names.truncate(MOST_LISTED);
    match names.is_empty() {
        true => Error::no_match(format!("no {what} matches \"{pattern}\": the trace names none")),
        false => Error::no_match(format!("no {what} matches \"{pattern}\"; the busiest are {}", names.join(", "))),
    }
}

pub fn named_processes(model: &Model, patterns: &[String]) -> Result<Vec<ProcessId>> {
    let mut found = Vec::new();
    for text in patterns {
        let pattern = Pattern::new(text);
        let tools: Vec<bool> = model.tools.iter().map(|tool| pattern.matches(tool)).collect();
        let before = found.len();
        found.extend(
            model.process_ids().filter(|&id| tools[model.processes[id].tool] || pattern.is_id(model.processes[id].pid)),
        );
        if found.len() == before {
            let names = model.process_ids().map(|id| model.process_name(id));
            return Err(no_match("process", text, names.zip(model.process_cpu_times(Span::ALWAYS)?)));
        }
    }
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

pub fn named_threads(model: &Model, candidates: &[bool], patterns: &[String]) -> Result<Vec<bool>> {
    let mut selected = vec![false; candidates.len()];
    let candidates: Vec<ThreadId> = model.thread_ids().filter(|id| candidates[id.index()]).collect();
    for text in patterns {
        let pattern = Pattern::new(text);
        let matches =
            |id: &&ThreadId| pattern.is_id(Some(model.threads[**id].tid)) || pattern.matches(&model.threads[**id].name);
        let mut has_match = false;
        for &id in candidates.iter().filter(matches) {
            selected[id] = true;
            has_match = true;
        }
        if !has_match {
            let times = model.cpu_times(Span::ALWAYS)?;
            let label = |id: ThreadId| match &model.threads[id] {
                thread if thread.name.is_empty() => thread.tid.to_string(),
                thread => thread.name.clone(),
            };
            let known: Vec<_> = candidates.iter().map(|&id| (label(id), times[id])).collect();
            return Err(no_match("thread", text, known.iter().map(|(name, time)| (name.as_str(), *time))));
        }
    }
    Ok(selected)
}

pub fn named_images(model: &Model, patterns: &[String]) -> Result<Vec<bool>> {
    let code = model.code(Needs::MODULES)?;
    let images = &code.modules.images;
    let mut selected = vec![false; images.len()];
    for text in patterns {
        let pattern = Pattern::new(text);
        let mut has_match = false;
        for (_, is_selected) in images.iter().zip(&mut selected).filter(|(image, _)| pattern.matches(&image.name)) {
            *is_selected = true;
            has_match = true;
        }
        if !has_match {
            let sampled = model
                .samples
                .iter()
                .flatten()
                .filter_map(|sample| Some((images[code.innermost(sample.stack?).image()?].name.as_str(), 1)));
            return Err(no_match("module", text, sampled.chain(images.iter().map(|image| (image.name.as_str(), 0)))));
        }
    }
    Ok(selected)
}

pub fn window(model: &Model, selection: &Selection) -> Result<Span> {
    let time = |text: &str, after: i64| {
        let mut marks = model.marks.iter().filter(|(_, mark)| mark.eq_ignore_ascii_case(text)).map(|(time, _)| *time);
        let first = marks.clone().next();
        parse_duration(text).or_else(|| marks.find(|&time| time > after)).or(first).ok_or_else(|| {
            let marks: Vec<&str> = model.marks.iter().take(MOST_LISTED).map(|(_, mark)| mark.as_str()).collect();
            let known =
                if marks.is_empty() { "the trace has none".into() } else { format!("it has {}", marks.join(", ")) };
            Error::usage(format!("\"{text}\" is neither a time, such as 1.5s or 200ms, nor a mark; {known}"))
        })
    };
    let start = selection.from.as_deref().map_or(Ok(i64::MIN), |text| time(text, i64::MIN))?;
    let end = selection.to.as_deref().map_or(Ok(i64::MAX), |text| time(text, start))?;
    let trace = model.info.span;
    if start >= end {
        return Err(Error::usage(format!("--from ({} ms) must come before --to ({} ms)", to_ms(start), to_ms(end))));
    }
    if start > trace.end || end <= trace.start {
        let (first, last) = (trace.start / MS, trace.end / MS);
        return Err(Error::no_match(format!("that time is outside the trace, which runs from {first} to {last} ms")));
    }
    Ok(Span::new(start, end))
}
