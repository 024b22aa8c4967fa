//! The Firefox Profiler's processed format: each thread's samples over time, and its regions as markers.

use std::sync::Arc;
use std::time::Duration;

use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameInfo, LibraryHandle, LibraryInfo,
    MarkerFieldFlags, MarkerFieldFormat, MarkerTiming, Profile, ReferenceTimestamp, SamplingInterval, StackHandle,
    StaticSchemaMarker, StaticSchemaMarkerField, StringHandle, Symbol, SymbolTable, ThreadHandle, Timestamp,
    WeightType,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::calls::Calls;
use crate::analysis::{FunctionId, Names, regions};
use crate::error::Result;
use crate::events::Source;
use crate::events::families::log::Open;
use crate::model::{MS, Region, ThreadId, US};
use crate::output::Mask;
use crate::output::flamegraph::Unit;
use crate::parallel::in_small_jobs;
use crate::profile::Moment;
use crate::session::Question;

pub(super) fn build(question: &Question, mask: &Mask) -> Result<Profile> {
    let (model, scope, names, unit) = (question.model, &question.scope, question.names()?, Unit::of(question)?);
    let moments = question.moments()?;
    let mut regions = vec![Vec::new(); model.threads.len()];
    for event in regions::matching(model, scope, Source::Regions, None)? {
        event.thread().into_iter().for_each(|thread| regions[thread].push(Region { event }));
    }
    // The format's weights are whole numbers, so time that is not in equal samples is counted in microseconds.
    let interval = moments.iter().flatten().next().ok_or_else(|| super::nothing_to_write(question))?.amount;
    let is_even = moments.iter().flatten().all(|moment| moment.amount == interval && !moment.is_waiting);
    let (step, interval, remark) = match unit {
        Unit::Time(_) if is_even => (interval.max(1), interval, ""),
        Unit::Time(_) => (US, US, "; a sample is a microsecond"),
        Unit::Weight { .. } => (1, MS, ""),
    };
    let start =
        ReferenceTimestamp::from_duration_since_unix_epoch(Duration::from_nanos(super::unix_time(question) as u64));
    let title = mask.text(&super::title(question)?).into_owned() + remark;
    let mut profile = Profile::new(&title, start, SamplingInterval::from_nanos(interval.max(1) as u64));
    profile.set_symbolicated(true);
    let mut writer = Writer::new(profile, names, mask);
    let calls_of = |(id, moments): (usize, &Vec<Moment>)| Calls::of(model, names, ThreadId::new(id), moments);
    let calls: Vec<Calls> = in_small_jobs(moments.par_iter().enumerate()).map(calls_of).collect();
    let mut processes = FxHashMap::default();
    for (id, ((moments, calls), regions)) in model.thread_ids().zip(moments.into_iter().zip(calls).zip(regions)) {
        if moments.is_empty() && regions.is_empty() {
            continue;
        }
        let (thread, process, profile) = (&model.threads[id], model.process_of(id), &mut writer.profile);
        let parent = *processes.entry(thread.process).or_insert_with(|| {
            let name = mask.text(model.process_name(thread.process));
            let handle = profile.add_process(&name, process.pid.unwrap_or(0), at(process.life.start));
            process.exited_at.into_iter().for_each(|time| profile.set_process_end_time(handle, at(time)));
            handle
        });
        let handle = profile.add_thread(parent, thread.tid, at(thread.life.start), model.is_main_thread(id));
        profile.set_thread_end_time(handle, at(thread.life.end));
        if !thread.name.is_empty() {
            profile.set_thread_name(handle, &mask.text(&thread.name));
        }
        if matches!(unit, Unit::Weight { unit: "bytes", .. }) {
            profile.set_thread_samples_weight_type(handle, WeightType::Bytes);
        }
        writer.add_samples(handle, &moments, &calls, step, matches!(unit, Unit::Time(_)));
        regions.into_iter().for_each(|region| writer.add_marker(handle, region));
    }
    Ok(writer.profile)
}

fn at(time: i64) -> Timestamp {
    Timestamp::from_nanos_since_reference(time.max(0) as u64)
}

struct Writer<'a> {
    profile: Profile,
    names: &'a Names,
    mask: &'a Mask,
    /// For each module; made when a frame first needs it.
    libraries: Vec<Option<LibraryHandle>>,
    own_code: CategoryHandle,
    other_code: CategoryHandle,
    regions: CategoryHandle,
}

impl<'a> Writer<'a> {
    fn new(mut profile: Profile, names: &'a Names, mask: &'a Mask) -> Self {
        Self {
            own_code: profile.add_category("Own code", CategoryColor::Orange),
            other_code: profile.add_category("System and libraries", CategoryColor::Blue),
            regions: profile.add_category("Regions", CategoryColor::Green),
            libraries: vec![None; names.modules.len()],
            profile,
            names,
            mask,
        }
    }

    /// A frame has a module only by way of an address in a library, so a function's id serves as its address.
    fn frame(&mut self, function: FunctionId) -> FrameInfo {
        let (names, mask, module) = (self.names, self.mask, self.names.functions[function].module);
        let library = *self.libraries[module].get_or_insert_with(|| {
            let functions = (0..).zip(&names.functions).filter(|(_, function)| function.module == module);
            let symbols =
                functions.map(|(address, it)| Symbol { address, size: Some(1), name: mask.text(&it.name).into() });
            let name = mask.text(&names.modules[module]).into_owned();
            self.profile.add_lib(LibraryInfo {
                debug_name: name.clone(),
                path: name.clone(),
                debug_path: name.clone(),
                name,
                debug_id: Default::default(),
                code_id: None,
                arch: None,
                symbol_table: Some(Arc::new(SymbolTable::new(symbols.collect()))),
            })
        });
        FrameInfo {
            frame: Frame::RelativeAddressFromInstructionPointer(library, function.index() as u32),
            category_pair: if names.functions[function].is_own { self.own_code } else { self.other_code }.into(),
            flags: FrameFlags::empty(),
        }
    }

    /// `step` is the amount that a weight of 1 stands for.
    fn add_samples(&mut self, handle: ThreadHandle, moments: &[Moment], calls: &Calls, step: i64, is_time: bool) {
        let (mut frames, mut callers) = (FxHashMap::default(), Vec::new());
        let add_node = |&(depth, function): &(u32, FunctionId)| {
            let frame = *frames.entry(function).or_insert_with(|| {
                let frame = self.frame(function);
                self.profile.intern_frame(handle, frame)
            });
            callers.truncate(depth as usize);
            callers.push(self.profile.intern_stack(handle, callers.last().copied(), frame));
            callers.last().copied()
        };
        let stacks: Vec<Option<StackHandle>> = calls.nodes.iter().map(add_node).collect();
        let mut left_over = 0_i64;
        for (&Moment { time, amount, is_waiting, .. }, &node) in moments.iter().zip(&calls.innermost) {
            let due = left_over.saturating_add(amount);
            left_over = due % step;
            let on_cpu = CpuDelta::from_nanos(if is_time && !is_waiting { amount as u64 } else { 0 });
            for weight in in_32_bits(due / step) {
                self.profile.add_sample(handle, at(time), stacks[node as usize], on_cpu, weight);
            }
        }
    }

    fn add_marker(&mut self, thread: ThreadHandle, region: Region) {
        let (start, end) = (at(region.span().start), at(region.span().end));
        let timing = match region.open() {
            Open::No => MarkerTiming::Interval(start, end),
            Open::End => MarkerTiming::IntervalStart(start),
            Open::Start => MarkerTiming::IntervalEnd(end),
        };
        let [name, provider, fields] = [region.name(), region.provider(), region.fields()]
            .map(|text| self.profile.intern_string(&self.mask.text(text)));
        self.profile.add_marker(
            thread,
            timing,
            RegionMarker { name, texts: [provider, fields], category: self.regions },
        );
    }
}

/// Weights that add up to `weight`: one, unless that is too large for the format.
fn in_32_bits(weight: i64) -> impl Iterator<Item = i32> {
    const MOST: i64 = i32::MAX as i64;
    std::iter::repeat_n(i32::MAX, (weight / MOST) as usize).chain([(weight % MOST) as i32])
}

struct RegionMarker {
    name: StringHandle,
    /// For each of its fields.
    texts: [StringHandle; 2],
    category: CategoryHandle,
}

const fn text_field(key: &'static str, label: &'static str) -> StaticSchemaMarkerField {
    StaticSchemaMarkerField { key, label, format: MarkerFieldFormat::String, flags: MarkerFieldFlags::SEARCHABLE }
}

impl StaticSchemaMarker for RegionMarker {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "Region";
    const CHART_LABEL: Option<&'static str> = Some("{marker.data.fields}");
    const TABLE_LABEL: Option<&'static str> = Some("{marker.data.fields}");
    const FIELDS: &'static [StaticSchemaMarkerField] =
        &[text_field("provider", "Provider"), text_field("fields", "Fields")];

    fn name(&self, _: &mut Profile) -> StringHandle {
        self.name
    }

    fn category(&self, _: &mut Profile) -> CategoryHandle {
        self.category
    }

    fn string_field_value(&self, field: u32) -> StringHandle {
        self.texts[field as usize]
    }

    /// It has no numbers.
    fn number_field_value(&self, _: u32) -> f64 {
        0.0
    }
}
