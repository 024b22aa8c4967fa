//! A trace as one query sees it: its scope, its options, and what has been worked out so far.

use std::collections::BTreeSet;
use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::causes::Causes;
use super::critical_path::CriticalPath;
use super::ownership::Ownership;
use super::sites::{Site, SiteFinder};
use super::{FrameReader, FunctionId, Names, Params, Rules, StackWeight};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::model::{Location, Model, Pattern, Sample, Scope, StackId, ThreadId, ThreadState};
use crate::symbols::Symbolizer;

/// Each lazy part is worked out in parallel, so it must be asked for once before any parallel loop that uses it: a
/// worker that waits for it could be the one that it is waiting for.
pub struct View<'a> {
    pub model: &'a Model,
    pub scope: Scope,
    pub params: &'a Params,
    pub rules: &'a Rules,
    symbolizer: Option<&'a Symbolizer>,
    /// Decides which stacks are given names.
    needs: Needs,
    /// For each stack, whether it passes `--module`.
    kept_stacks: Option<Vec<bool>>,
    causes: OnceLock<Causes<'a>>,
    named_stacks: OnceLock<Vec<StackId>>,
    locations: OnceLock<Vec<Location>>,
    names: OnceLock<Names>,
    sites: OnceLock<Vec<Site>>,
    stack_weights: OnceLock<Vec<StackWeight>>,
    process_weights: OnceLock<Vec<StackWeight>>,
    background: OnceLock<Vec<bool>>,
    critical_path: OnceLock<Result<CriticalPath>>,
    subject: OnceLock<Result<Vec<FunctionId>>>,
    notes: Mutex<BTreeSet<String>>,
}

impl<'a> View<'a> {
    pub fn new(
        model: &'a Model,
        scope: Scope,
        params: &'a Params,
        rules: &'a Rules,
        symbolizer: Option<&'a Symbolizer>,
        needs: Needs,
    ) -> Self {
        let kept_stacks = scope.images.as_ref().map(|images| {
            let passes = |locations: &mut Vec<Location>, index| {
                model.read_stack(StackId::new(index), locations);
                locations.iter().filter_map(|location| location.image()).any(|image| images[image])
            };
            (0..model.stacks.len()).into_par_iter().map_init(Vec::new, passes).collect()
        });
        Self {
            model,
            scope,
            params,
            rules,
            symbolizer,
            needs,
            kept_stacks,
            causes: OnceLock::new(),
            named_stacks: OnceLock::new(),
            locations: OnceLock::new(),
            names: OnceLock::new(),
            sites: OnceLock::new(),
            stack_weights: OnceLock::new(),
            process_weights: OnceLock::new(),
            background: OnceLock::new(),
            critical_path: OnceLock::new(),
            subject: OnceLock::new(),
            notes: Mutex::default(),
        }
    }

    /// A sentence for the reader of the report.
    pub fn note(&self, text: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).insert(text);
    }

    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut *self.notes.lock().unwrap_or_else(PoisonError::into_inner)).into_iter().collect()
    }

    #[inline]
    pub fn keeps_stack(&self, stack: Option<StackId>) -> bool {
        self.kept_stacks.as_ref().is_none_or(|kept| stack.is_some_and(|stack| kept[stack]))
    }

    pub fn par_threads(&self) -> impl IndexedParallelIterator<Item = ThreadId> + use<> {
        self.scope.thread_ids().collect::<Vec<_>>().into_par_iter()
    }

    /// The selected samples, in no order of time.
    pub fn samples(&self) -> impl Iterator<Item = &'a Sample> {
        self.model.samples.iter().flatten().filter(|sample| {
            self.scope.threads[sample.thread]
                && self.scope.window.contains(sample.time)
                && self.keeps_stack(sample.stack)
        })
    }

    /// Safe to ask for first in a parallel loop, since it is worked out on one thread.
    pub fn causes(&self) -> &Causes<'a> {
        self.causes.get_or_init(|| Causes::new(self.model))
    }

    /// The stacks in scope, in order.
    pub fn named_stacks(&self) -> &[StackId] {
        self.named_stacks.get_or_init(|| {
            let mut used = vec![false; self.model.stacks.len()];
            if self.needs.has(Needs::SAMPLE_STACKS) {
                self.samples().filter_map(|sample| sample.stack).for_each(|stack| used[stack] = true);
            }
            for thread in self.scope.thread_ids().filter(|_| self.needs.has(Needs::WAIT_STACKS)) {
                let off_cpu =
                    self.model.timelines[thread].intervals.iter().filter(|it| it.state != ThreadState::Running);
                off_cpu.filter_map(|interval| interval.stack).for_each(|stack| used[stack] = true);
            }
            (0..used.len()).map(StackId::new).filter(|&stack| used[stack]).collect()
        })
    }

    /// The distinct locations of the stacks in scope and of the selected threads' starts, in order.
    pub fn locations(&self) -> &[Location] {
        self.locations.get_or_init(|| self.find_locations())
    }

    fn find_locations(&self) -> Vec<Location> {
        let stacks = self.named_stacks();
        let chunks = stacks.par_chunks(stacks.len().div_ceil(2 * rayon::current_num_threads()).max(1024));
        let distinct = chunks.flat_map_iter(|stacks| {
            let (mut distinct, mut locations) = (FxHashSet::default(), Vec::new());
            for &stack in stacks {
                self.model.read_stack(stack, &mut locations);
                for &location in &locations {
                    distinct.insert(location);
                }
            }
            distinct
        });
        let mut locations: Vec<Location> = distinct.collect();
        locations.extend(self.scope.thread_ids().filter_map(|thread| self.model.threads[thread].start_location));
        locations.par_sort_unstable();
        locations.dedup();
        locations
    }

    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| {
            let owner =
                Ownership { mine: self.params.mine.iter().map(|glob| Pattern::new(glob)).collect(), rules: self.rules };
            Names::resolve(self.model, self.locations(), self.symbolizer, &owner)
        })
    }

    /// See [`Names::forget`]. It must come before anything is worked out from the names.
    pub fn forget_names(&mut self, is_forgotten: impl Fn(crate::model::ImageId, &str) -> bool) {
        self.names();
        self.names.get_mut().into_iter().for_each(|names| names.forget(&is_forgotten));
    }

    pub fn names_so_far(&self) -> Option<&Names> {
        self.names.get()
    }

    pub fn looks_for_symbols(&self) -> bool {
        self.symbolizer.is_some_and(Symbolizer::searches)
    }

    /// For each stack; empty unless waits' stacks are wanted.
    fn sites(&self) -> &[Site] {
        self.sites.get_or_init(|| {
            if !self.needs.has(Needs::WAIT_STACKS) {
                return Vec::new();
            }
            let names = self.names();
            let finder = SiteFinder::new(self.model, names, self.rules);
            let site = |reader: &mut FrameReader, index| finder.site(reader.read(Some(StackId::new(index))));
            (0..self.model.stacks.len())
                .into_par_iter()
                .map_init(|| FrameReader::new(self.model, names), site)
                .collect()
        })
    }

    #[inline]
    pub fn site(&self, stack: Option<StackId>) -> Site {
        stack.and_then(|stack| self.sites().get(stack.index())).copied().unwrap_or_default()
    }

    /// Works out all that [`View::waits`] uses.
    pub fn prepare_waits(&self) {
        self.sites();
        self.background_threads();
    }

    pub fn stack_weights(&self) -> &[StackWeight] {
        self.stack_weights.get_or_init(|| self.sum_stack_weights())
    }

    pub fn process_weights(&self) -> &[StackWeight] {
        self.process_weights.get_or_init(|| self.sum_process_weights())
    }

    pub(super) fn has_weighed_stacks(&self) -> bool {
        self.stack_weights.get().or(self.process_weights.get()).is_some()
    }

    pub fn background_threads(&self) -> &[bool] {
        self.background.get_or_init(|| self.find_background_threads())
    }

    pub fn critical_path(&self) -> Result<&CriticalPath> {
        self.critical_path.get_or_init(|| self.walk_critical_path()).as_ref().map_err(Error::clone)
    }

    /// The functions that the query's argument names, if it has one.
    pub fn subject(&self) -> Result<Option<&[FunctionId]>> {
        let Some(typed) = &self.params.function else { return Ok(None) };
        self.subject.get_or_init(|| self.find_function(typed)).as_deref().map(Some).map_err(Error::clone)
    }
}
