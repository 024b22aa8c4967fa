//! A finding's names, its sentence of evidence and its command.

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::account::Share;
use super::case::{Case, Place};
use super::checks::{About, Next, unexplained};
use super::finding::{Finding, Party};
use super::subjects::Role;

use crate::analysis::{Frame, FrameReader};
use crate::events::Source;
use crate::model::paths::file_name;
use crate::model::{ImageId, Model, ProcessId, Span, StackId, ThreadId, to_ms};
use crate::text::{duration, in_words, quoted, times, without_templates};

/// One thread or process is named as the culprit if the others have less than one part in this many.
const OTHERS_PARTS: i64 = 5;
/// A sentence gives all the time to one thread or place if the others have less than one part in this many.
const ROUNDING_PARTS: i64 = 200;
const MOST_LISTED: usize = 5;
/// A program with less than one part in this many is not named.
const SLIGHT_PARTS: i64 = 50;

/// The figures from which a check makes its words.
pub struct Told<'a, 'c> {
    pub case: &'a Case<'c>,
    pub share: &'a Share,
    /// The culprit, as exactly as it can be named.
    pub who: String,
    pub time: String,
    /// `once`, `twice` or `3 times`.
    pub how_often: String,
    /// The one with the most time.
    pub program: String,
    /// Each culprit's program with its time, as a list in words.
    pub programs: String,
    place: Option<(String, bool)>,
}

impl Told<'_, '_> {
    /// Such as ` in parse`, or `, most in parse` where other places have some. Empty if there is none.
    pub fn place(&self, preposition: &str) -> String {
        match &self.place {
            Some((place, true)) => format!(" {preposition} {place}"),
            Some((place, false)) => format!(", most {preposition} {place}"),
            None => String::new(),
        }
    }
}

pub fn length(time: i64) -> String {
    duration(to_ms(time))
}

/// The sums for each key, the largest first.
fn largest<K: Ord + Hash>(parts: impl Iterator<Item = (K, i64)>) -> Vec<(K, i64)> {
    let mut sums: FxHashMap<K, i64> = FxHashMap::default();
    for (key, time) in parts {
        *sums.entry(key).or_default() += time;
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_unstable_by(|(a, a_time), (b, b_time)| b_time.cmp(a_time).then(a.cmp(b)));
    sums
}

fn nearly_all<K: Copy>(sums: &[(K, i64)]) -> Option<K> {
    let (&(first, time), others) = sums.split_first()?;
    (OTHERS_PARTS * others.iter().map(|(_, time)| time).sum::<i64>() < time).then_some(first)
}

pub fn finding(case: &Case, share: &Share, cost: i64, is_problem: bool) -> Finding {
    let (model, check) = (case.model, share.check);
    let name = |party: &Party| match *party {
        Party::Thread(thread) => Some(model.process_name(model.threads[thread].process)),
        Party::Driver(image) => Some(case.waits.names.code.modules.images[image].name.as_str()),
        Party::Machine => None,
    };
    let mut programs = largest(share.culprits.iter().filter_map(|(party, &time)| Some((name(party)?, time))));
    programs.truncate(programs.partition_point(|(_, time)| SLIGHT_PARTS * time >= share.time).max(1));
    let culprit = programs.first().map(|(name, _)| *name);
    let thread_of =
        |(party, &time): (&Party, &i64)| if let Party::Thread(id) = *party { Some((id, time)) } else { None };
    let threads = largest(share.culprits.iter().filter(|(party, _)| name(party) == culprit).filter_map(thread_of));
    let processes = largest(threads.iter().map(|&(thread, time)| (model.threads[thread].process, time)));
    let is_one_program = nearly_all(&programs).is_some();
    let (process, thread) =
        (nearly_all(&processes).filter(|_| is_one_program), nearly_all(&threads).filter(|_| is_one_program));
    let is_all = |time: i64, whole: i64| ROUNDING_PARTS * (whole - time) <= whole;
    let (who, its_time) = match (thread, process) {
        (Some(thread), _) => (thread_in_words(model, thread), threads.first().map(|it| it.1)),
        (_, Some(process)) => {
            (format!("threads of {}", model.process_label(process)), processes.first().map(|it| it.1))
        }
        _ => {
            let names = programs.iter().map(|(name, _)| (*name).to_owned()).collect();
            (in_words(names, MOST_LISTED), Some(programs.iter().map(|it| it.1).sum()).filter(|_| !programs.is_empty()))
        }
    };
    let who = if its_time.is_none_or(|time| is_all(time, share.time)) { who } else { format!("{who}, with others,") };

    let (places, place, stack) = places(case, share);
    let (count, worst) = instances(case, share);
    let is_inferred = 2 * share.inferred > share.time
        && (check.kind != unexplained::CHECK.kind || case.subject.role == Role::Shutdown);
    let is_only_place = places.first().is_some_and(|(_, time)| is_all(*time, share.time - share.ready));
    let told = Told {
        case,
        share,
        who,
        program: process.map_or(culprit.unwrap_or_default().to_owned(), |id| model.process_label(id)),
        time: length(share.time),
        how_often: times(count),
        programs: in_words(
            programs.iter().map(|(name, time)| format!("{name} ({})", length(*time))).collect(),
            MOST_LISTED,
        ),
        place: place
            .clone()
            .filter(|place| Some(place.as_str()) != culprit || threads.is_empty())
            .map(|place| (without_templates(&place), is_only_place)),
    };
    let doubt = match is_inferred {
        true if is_problem && !model.has(Source::Switches) => " (inferred: the trace has no context switches)",
        true if is_problem && !model.has(Source::Wakeups) => " (inferred: the trace has no wake-ups)",
        true => " (inferred)",
        false => "",
    };

    let is_also_elsewhere = is_problem && 10 * cost > 11 * share.time;
    let elsewhere = if is_also_elsewhere { "; steps that ran beside it lost time too" } else { "" };

    let culprits = processes.first().map(|&(first, _)| (first, process.is_some(), thread));
    Finding {
        check,
        is_problem,
        time: share.time,
        cost,
        count,
        worst,
        spans: Span::union(share.stretches.clone()),
        culprit: culprit.map(str::to_owned),
        culprit_process: process,
        culprit_thread: thread,
        vias: share.vias,
        place,
        places,
        stack,
        trail: Vec::new(),
        is_inferred,
        evidence: capitalised(format!("{}{}{elsewhere}{doubt}.", opening(case, share), (check.evidence)(&told))),
        advice: (check.advice)(&told),
        next: command(case, share, check.next, culprits),
    }
}

/// A program's name keeps its spelling.
fn capitalised(sentence: String) -> String {
    match sentence.split_once(' ') {
        Some((word @ ("an" | "the" | "thread" | "threads" | "its" | "every" | "interrupts"), rest)) => {
            format!("{}{} {rest}", word[..1].to_uppercase(), &word[1..])
        }
        _ => sentence,
    }
}

pub fn thread_in_words(model: &Model, id: ThreadId) -> String {
    let (thread, process) = (&model.threads[id], model.process_label(model.threads[id].process));
    match thread.name.as_str() {
        _ if model.process_of(id).threads.len() == 1 => process,
        "" => format!("thread {} of {process}", thread.tid),
        name => format!("thread \"{name}\" of {process}"),
    }
}

/// Each place with its time, and of the first its name with its source line, and its heaviest stack.
fn places(case: &Case, share: &Share) -> (Vec<(String, i64)>, Option<String>, Option<StackId>) {
    let (names, mut reader) = (case.waits.names, FrameReader::reshaping(case.model, case.waits.names));
    let mut labelled = |(&place, &time): (&Place, &i64)| {
        let module = |image: ImageId| names.code.modules.images[image].name.clone();
        let (Place::Code(stack) | Place::Caller(stack)) = place else {
            let file = if let Place::File(path) = place {
                case.model.events.path(Some(path)).map(str::to_owned)
            } else {
                None
            };
            return Some(((if let Place::Module(image) = place { module(image) } else { file? }, None), time));
        };
        let frames = reader.read(Some(stack));
        let own = frames.iter().find(|frame| names.functions[frame.function].is_own);
        let is_in_kernel = |frame: &&Frame| frame.location.image().is_some_and(|it| names.code.modules.is_kernel[it]);
        let innermost = || frames.iter().find(|frame| !is_in_kernel(frame)).or(frames.first());
        let is_named = |frame: &&Frame| names.functions[frame.function].is_named();
        let label = match (own.filter(is_named), place) {
            (Some(own), _) => (names.function_name(own.function).to_owned(), Some(own.line)),
            (None, Place::Caller(_)) => {
                (names.code.address_label(own.filter(|it| it.location.image().is_some())?.location), None)
            }
            _ => match innermost()? {
                frame if is_named(&frame) => (names.function_name(frame.function).to_owned(), Some(frame.line)),
                frame => (module(frame.location.image()?), None),
            },
        };
        Some((label, time))
    };
    let mut heaviest: FxHashMap<String, (i64, StackId)> = FxHashMap::default();
    let lines = largest(share.places.iter().filter_map(|(place, time)| {
        let line = labelled((place, time))?;
        if let (Place::Code(stack) | Place::Caller(stack), ((label, _), _)) = (*place, &line)
            && heaviest.get(label).is_none_or(|&known| known < (*time, stack))
        {
            heaviest.insert(label.clone(), (*time, stack));
        }
        Some(line)
    }));
    let places = largest(lines.iter().map(|((label, _), time)| (label.clone(), *time)));
    let first = places.first().map(|(first, _)| {
        let line = lines.iter().find(|((label, _), _)| label == first).and_then(|((_, line), _)| *line);
        match line.map(|line| &names.lines[line]).and_then(|line| line.file.as_ref().zip(line.number)) {
            Some((file, number)) => format!("{first} ({}:{number})", file_name(file)),
            None => first.clone(),
        }
    });
    let stack = places.first().and_then(|(first, _)| heaviest.get(first)).map(|&(_, stack)| stack);
    (places, first, stack)
}

/// How many there were, and the worst.
fn instances(case: &Case, share: &Share) -> (usize, Span) {
    match case.subject.role.is_a_program() {
        true => {
            (share.stretches.len(), share.stretches.iter().copied().min_by_key(|it| -it.length()).unwrap_or_default())
        }
        false => (
            share.episodes.len(),
            share.episodes.iter().min_by_key(|(.., time)| -time).map_or_else(Span::default, |it| it.1),
        ),
    }
}

/// What happened to the victim, up to where the check's words go on.
fn opening(case: &Case, share: &Share) -> String {
    let (model, subject) = (case.model, case.subject);
    let mut lengths: Vec<i64> =
        share.episodes.iter().filter_map(|(it, ..)| Some(subject.episodes.get(*it)?.span.length())).collect();
    let (how_often, longest) = (times(lengths.len()), length(lengths.iter().copied().max().unwrap_or(0)));
    let (program, thread) =
        (model.process_label(model.threads[subject.victim].process), thread_in_words(model, subject.victim));
    let usual = length(subject.usual);
    match subject.role {
        Role::Run | Role::Selected | Role::Work { .. } | Role::Shutdown => String::new(),
        Role::Window => {
            if lengths.len() > MOST_LISTED {
                lengths.sort_by_key(|&time| Reverse(time));
            }
            format!(
                "The window of {program} froze {how_often}, for {}, while ",
                in_words(lengths.into_iter().map(length).collect(), MOST_LISTED)
            )
        }
        Role::Beat { period, .. } => {
            format!("The {} beat of {thread} broke {how_often}, for up to {longest}, while ", length(period))
        }
        Role::Worker => format!("Work that takes {program} {usual} took up to {longest}, while "),
        Role::Region => {
            let slowest = subject.region.as_deref().unwrap_or_default();
            let others = if subject.episodes.len() > 1 { "Regions such as" } else { "The region" };
            format!("{others} {slowest} took {longest} in place of the usual {usual}, while ")
        }
    }
}

/// The first of the check's commands that this trace can answer. `culprit` is its busiest process, whether that is the
/// only one, and its only thread.
fn command(
    case: &Case,
    share: &Share,
    choices: &[Next],
    culprit: Option<(ProcessId, bool, Option<ThreadId>)>,
) -> String {
    let (model, subject) = (case.model, case.subject);
    let Some(next) = choices.iter().find(|next| model.has(next.needs)) else {
        return if model.has(Source::Processes) { "processes" } else { "events" }.into();
    };
    let victim = (subject.root(model), true, Some(subject.victim).filter(|_| !subject.role.is_a_program()));
    // An export of some programs holds too little of the others.
    let culprit = culprit.filter(|&(id, ..)| model.info.cut.is_none() || case.waits.scope.processes[id]);
    let mut command = next.query.to_owned();
    match next.about {
        About::Machine => command += " --all",
        About::Victim => command += &selecting(model, victim),
        About::Process => command += &selecting(model, (victim.0, true, None)),
        About::Culprit => command += &selecting(model, culprit.unwrap_or(victim)),
    }
    let worst = share.episodes.iter().min_by_key(|(.., time)| -time).and_then(|(it, ..)| subject.episodes.get(*it));
    let window = worst.filter(|_| !subject.role.is_a_program()).map_or(Span::ALWAYS, |it| it.span);
    let Span { start, end } = window.clip(case.waits.scope.window).unwrap_or(window);
    for (option, time) in [("from", start), ("to", end)].into_iter().filter(|(_, time)| (1..i64::MAX).contains(time)) {
        command += &format!(" --{option} {}ms", (to_ms(time) * 1000.0).round() / 1000.0);
    }
    command
}

/// By name where that selects no more than is meant.
fn selecting(model: &Model, (id, is_only_one, thread): (ProcessId, bool, Option<ThreadId>)) -> String {
    let (process, name) = (&model.processes[id], model.process_name(id));
    let is_namesake = |other: ProcessId| other != id && model.processes[other].tool == process.tool;
    let has_namesake =
        is_only_one && model.process_ids().any(|it| is_namesake(it) && !model.family.descends_from(it, id));
    let by_pid = process.pid.filter(|_| has_namesake || name.contains(['[', '*', '?']) || name.starts_with('-'));
    let thread = thread.filter(|_| process.threads.len() > 1).map(|id| format!(" --thread {}", model.threads[id].tid));
    format!(" --process {}{}", by_pid.map_or_else(|| quoted(name), |pid| pid.to_string()), thread.unwrap_or_default())
}
