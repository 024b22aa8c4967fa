//! `--region`: which regions a user means, and the time of each thread that lies inside them.

use std::hash::Hash;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::events::families::log::Open;
use crate::model::regions::reading::{NameFilter, Region, commonest_names};
use crate::model::{Model, Pattern, ProcessId, Scope, Selection, Span, ThreadId};
use crate::text::grouped;

/// `GLOB[FIELD=GLOB]#WHICH`, of which the last two parts are optional.
pub struct Selector<'a> {
    glob: &'a str,
    pub field: Option<(&'a str, &'a str)>,
    which: Which,
}

#[derive(Clone, Copy)]
enum Which {
    All,
    Numbered(u64),
    Slowest,
    Median,
    /// The middle half by length.
    Usual,
}

impl<'a> Selector<'a> {
    pub fn parse(text: &'a str) -> Self {
        let which = |word: &str| match word.to_lowercase().as_str() {
            "slowest" => Some(Which::Slowest),
            "median" => Some(Which::Median),
            "usual" => Some(Which::Usual),
            number => number.parse().ok().map(Which::Numbered),
        };
        let chosen = text.rsplit_once('#').and_then(|(rest, word)| Some((rest, which(word)?)));
        let (rest, which) = chosen.unwrap_or((text, Which::All));
        let condition = rest.strip_suffix(']').and_then(|rest| rest.split_once('['));
        match condition.and_then(|(glob, condition)| Some((glob, condition.split_once('=')?))) {
            Some((glob, field)) => Self { glob, field: Some(field), which },
            None => Self { glob: rest, field: None, which },
        }
    }

    /// Gives at least one region, or fails.
    fn choose<'m>(&self, candidates: impl Iterator<Item = Region<'m>> + Clone) -> Result<Vec<Region<'m>>> {
        let (glob, mut filter) = (self.glob, NameFilter::new(Some(self.glob)));
        let mut found: Vec<Region> = candidates.clone().filter(|region| filter.keeps(region.event)).collect();
        let Some(&example) = found.first() else {
            let known = commonest_names(candidates.map(|region| region.event));
            return Err(Error::no_match(format!("no region in this scope matches \"{glob}\"; {known}")));
        };
        if let Some((name, value)) = self.field {
            let pattern = Pattern::new(value);
            found.retain(|region| region.field(name).is_some_and(|text| pattern.matches(&text)));
            if found.is_empty() {
                let (label, fields) = (example.label(), example.fields());
                return Err(Error::no_match(format!("no region \"{glob}\" has {name}={value}; {label} has {fields}")));
            }
        }
        let numbers = || found.iter().map(|region| region.instance());
        let (first, last) = (numbers().min().unwrap_or(0), numbers().max().unwrap_or(0));
        match self.which {
            Which::All => {}
            Which::Numbered(number) => found.retain(|region| region.instance() == number),
            Which::Slowest | Which::Median => {
                found.retain(|region| region.open() == Open::No);
                found.sort_by_key(|region| std::cmp::Reverse(region.span().length()));
                let place = if matches!(self.which, Which::Slowest) { 0 } else { found.len() / 2 };
                found = found.get(place).copied().into_iter().collect();
            }
            Which::Usual => {
                found.retain(|region| region.open() == Open::No);
                found.sort_by_key(|region| region.span().length());
                let count = found.len();
                found.truncate((count - count.div_ceil(4)).max(1));
                found.drain(..count / 4);
            }
        }
        if found.is_empty() {
            let problem = format!("this scope has no such region \"{glob}\"; its numbers run from {first} to {last}");
            return Err(Error::no_match(format!("{problem} (`regions --by instance` lists them)")));
        }
        Ok(found)
    }
}

impl Selection {
    /// For a selection of one region: the usual regions of its name.
    pub fn usual_regions(&self) -> Option<Self> {
        let text = self.region.as_deref()?;
        let is_one = matches!(Selector::parse(text).which, Which::Numbered(_) | Which::Slowest);
        let (name, _) = text.rsplit_once('#').filter(|_| is_one)?;
        Some(Self { region: Some(format!("{name}#usual")), ..self.clone() })
    }
}

/// Times in order, with no overlap.
type Stretches = Arc<[Span]>;

#[derive(Clone, Debug)]
pub struct RegionScope {
    pub chosen: Arc<[Chosen]>,
    pub count: usize,
    /// The sum of their lengths within the window.
    pub total: i64,
    /// Those that lie inside no other on their thread, in the order of their starts.
    pub outermost: Vec<Finish>,
    /// Those that one thread both began and ended, so that it had their work to do all the while.
    pub on_one_thread: Vec<Finish>,
    /// When any of them was open.
    pub any: Stretches,
    /// For each thread.
    pub(in crate::model) of_thread: Vec<Stretches>,
    /// For each process.
    pub(in crate::model) of_process: Vec<Stretches>,
}

/// What a scope needs to know of a region, and so what an export keeps of those that it was cut to.
#[derive(Clone, Copy, Debug)]
pub struct Chosen {
    pub span: Span,
    pub thread: ThreadId,
    /// The same as `thread` unless another one ended it.
    pub end_thread: ThreadId,
    /// Whether the trace has both its ends.
    pub is_whole: bool,
}

impl Chosen {
    fn of(region: &Region) -> Option<Self> {
        let (span, thread) = (region.span(), region.thread()?);
        Some(Self {
            span,
            thread,
            end_thread: region.end_thread().unwrap_or(thread),
            is_whole: region.open() == Open::No,
        })
    }
}

/// A stretch of work, and the thread that ended it.
#[derive(Clone, Copy, Debug)]
pub struct Finish {
    pub span: Span,
    pub thread: ThreadId,
}

impl Scope {
    /// Narrows it to the regions of its threads. With `--thread`, a thread that has none is seen during the others'.
    pub(in crate::model) fn narrow_to_regions(
        &mut self,
        model: &Model,
        selection: &Selection,
        text: &str,
        candidates: &[bool],
    ) -> Result<()> {
        if !model.has(Source::Regions) {
            let (what, how) = (Source::Regions.description(), Source::Regions.how_to_record());
            let problem = format!("--region needs {what}, and this trace has none. Record with {how}");
            return Err(Error::new(ErrorKind::NotRecorded, problem));
        }
        let selector = Selector::parse(text);
        let all = model.events.of(Source::Regions)?.iter().map(|event| Region { event });
        let in_window = all.filter(|region| region.span().clip_event(self.window).is_some());
        let of = |threads: &[bool]| {
            selector.choose(in_window.clone().filter(|it| it.thread().is_some_and(|thread| threads[thread.index()])))
        };
        let mut chosen = of(&self.threads).or_else(|_| of(candidates))?;
        if selection.prefers_whole_regions {
            let is_whole = |it: &Region| it.open() == Open::No && it.span().overlap(self.window) == it.span().length();
            if chosen.iter().any(is_whole) {
                chosen.retain(is_whole);
            }
        }
        let regions = RegionScope::of(model, chosen.iter().filter_map(Chosen::of).collect(), self, selection.all);
        let (Some(first), Some(last)) = (regions.any.first(), regions.any.last()) else {
            return Err(Error::no_match(format!("the region \"{text}\" takes no time")));
        };
        self.window = Span::new(first.start, last.end);
        if selection.all && !self.names_threads {
            self.description += &format!(", during {}", describe(model, &chosen, text));
        } else {
            let inside = describe(model, &chosen, text);
            self.description =
                if self.is_whole_machine() { inside } else { format!("{}, inside {inside}", self.description) };
            self.names_threads = true;
            self.processes.fill(false);
            for id in model.thread_ids() {
                self.threads[id] &= !regions.of_thread[id].is_empty();
                self.processes[model.threads[id].process] |= self.threads[id];
            }
        }
        self.regions = Some(regions);
        Ok(())
    }
}

fn unions<K: Eq + Hash>(spans: FxHashMap<K, Vec<Span>>) -> FxHashMap<K, Stretches> {
    spans.into_iter().map(|(key, spans)| (key, Span::union(spans).into())).collect()
}

impl RegionScope {
    /// A region that crosses threads takes in all of its process's. With `--all` every thread is seen during every
    /// region, and so is one that `--thread` names and that has none of its own.
    pub(in crate::model) fn of(model: &Model, chosen: Arc<[Chosen]>, scope: &Scope, is_all: bool) -> Self {
        let mut by_thread: FxHashMap<ThreadId, Vec<Span>> = FxHashMap::default();
        let mut by_process: FxHashMap<ProcessId, Vec<Span>> = FxHashMap::default();
        let mut crossing: FxHashMap<ProcessId, Vec<Span>> = FxHashMap::default();
        let mut outermost = Vec::new();
        for &Chosen { span, thread, end_thread, .. } in chosen.iter() {
            let Some(span) = span.clip(scope.window) else { continue };
            let process = model.threads[thread].process;
            by_process.entry(process).or_default().push(span);
            if end_thread != thread {
                crossing.entry(process).or_default().push(span);
                outermost.push(Finish { span, thread: end_thread });
            } else {
                by_thread.entry(thread).or_default().push(span);
            }
        }
        let spans: Vec<Span> = by_process.values().flatten().copied().collect();
        let total = spans.iter().fold(0_i64, |total, span| total.saturating_add(span.length()));
        let any: Stretches = Span::union(spans).into();
        let (by_thread, by_process, crossing) = (unions(by_thread), unions(by_process), unions(crossing));
        for (&thread, spans) in &by_thread {
            outermost.extend(spans.iter().map(|&span| Finish { span, thread }));
        }
        outermost.sort_unstable_by_key(|finish| (finish.span.start, finish.thread, finish.span.end));

        let none = Stretches::default();
        let mut of_process: Vec<Stretches> =
            model.process_ids().map(|id| Arc::clone(by_process.get(&id).unwrap_or(&none))).collect();
        let of_thread = |thread: ThreadId| {
            let process = model.threads[thread].process;
            let (own, shared) = (by_thread.get(&thread), crossing.get(&process));
            let is_guest = if scope.names_threads { scope.threads[thread] && own.or(shared).is_none() } else { is_all };
            match (own, shared) {
                _ if is_guest => {
                    of_process[process] = Arc::clone(&any);
                    Arc::clone(&any)
                }
                (Some(own), Some(shared)) => Span::union([&own[..], &shared[..]].concat()).into(),
                _ => Arc::clone(own.or(shared).unwrap_or(&none)),
            }
        };
        let of_thread = model.thread_ids().map(of_thread).collect();
        let whole = chosen.iter().filter(|it| it.is_whole && it.end_thread == it.thread);
        let on_one_thread = whole.map(|it| Finish { span: it.span, thread: it.thread }).collect();
        Self { count: chosen.len(), chosen, total, outermost, on_one_thread, any, of_thread, of_process }
    }
}

fn describe(model: &Model, chosen: &[Region], text: &str) -> String {
    let open = chosen.iter().filter(|region| region.open() != Open::No).count();
    let [only] = chosen else {
        let lacking = if open == 0 { String::new() } else { format!(", {open} with no start or no stop") };
        return format!("{} regions {text}{lacking}", grouped(chosen.len() as f64, 0));
    };
    let place = match only.thread() {
        Some(thread) if !only.crosses_threads() => format!("on {}", model.thread_label(thread)),
        _ => "across threads".to_owned(),
    };
    let lacking = match only.open() {
        Open::No => "",
        Open::Start => ", with no start",
        Open::End => ", with no stop",
    };
    let length = crate::text::duration(crate::model::to_ms(only.span().length()));
    format!("region {} ({length} {place}{lacking})", only.label())
}
