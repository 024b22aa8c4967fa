//! Applications' own events, in two passes, because a layout may be logged after the events that have it.
//!
//! The first pass is part of all decoding: it counts each type of event and gathers the descriptions. The second reads
//! again only the buffers that hold such events, and only if a question needs some of them.

mod reading;
mod survey;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use reading::read;
pub use reading::{LoggedRow, RegionEdge};
pub use survey::Survey;

use super::{Needs, Rows};
use crate::diagnostics::Code;
use crate::events::Source;
use crate::events::described::{Catalog, EventGlob, EventType, Meaning, Role, manifest};

/// What a user adds to a trace's own descriptions, and which events are of interest.
#[derive(Default)]
pub struct LogRequest {
    pub manifests: Vec<manifest::Provider>,
    /// `None` stands for all.
    pub events: Option<EventGlob>,
    pub regions: Option<EventGlob>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegionName {
    pub provider: String,
    pub name: String,
}

/// What is to be done with the events of one meaning.
pub struct Kind {
    pub meaning: Meaning,
    pub version: u16,
    pub count: u64,
    is_listed: bool,
    edge: Option<Edge>,
    /// The fields that both ends have and that may tell one region from another, as a layout's mask.
    shared_fields: Vec<bool>,
}

/// How an event begins or ends a region.
#[derive(Clone, Copy)]
struct Edge {
    /// A place in [`Log::region_names`].
    name: u32,
    role: Role,
}

#[derive(Default)]
pub struct Log {
    pub kinds: Vec<Kind>,
    kind_of: FxHashMap<EventType, u32>,
    pub region_names: Vec<RegionName>,
    /// These two have a block for each batch, each in time order.
    pub events: Vec<Vec<LoggedRow>>,
    pub edges: Vec<Vec<RegionEdge>>,
}

impl Log {
    /// Gives each type of event that the first pass met its meaning, and chooses those that the second will keep.
    pub(super) fn plan(rows: &mut Rows, needs: Needs, request: &LogRequest) -> Self {
        let catalog = rows.survey.catalog(&request.manifests, &mut rows.diagnostics);
        let mut log = Self::of_types(&rows.survey, &catalog);
        log.find_regions();
        for kind in log.kinds.iter().filter(|kind| kind.meaning.layout.is_none()) {
            rows.diagnostics.add(Code::UndescribedEvent, kind.count, || format!("such as {}'s", kind.meaning.provider));
        }
        if !log.kinds.is_empty() {
            rows.recorded.insert(Source::Log);
        }
        if !log.region_names.is_empty() {
            rows.recorded.insert(Source::Regions);
        }
        log.choose(needs, request);
        log
    }

    fn of_types(survey: &Survey, catalog: &Catalog) -> Self {
        let mut types: Vec<_> = survey.types.iter().collect();
        types.sort_unstable_by_key(|(event, _)| **event);
        let mut log = Self::default();
        let mut places = FxHashMap::default();
        for (&event, seen) in types {
            let place = *places.entry(catalog.representative(event)).or_insert_with(|| {
                let (meaning, version) = (catalog.meaning(event, &seen.schema), event.version);
                log.kinds.push(Kind {
                    meaning,
                    version,
                    count: 0,
                    is_listed: false,
                    edge: None,
                    shared_fields: Vec::new(),
                });
                log.kinds.len() - 1
            });
            log.kinds[place].count += seen.count;
            log.kind_of.insert(event, place as u32);
        }
        log
    }

    fn find_regions(&mut self) {
        let ends = self.kinds.iter().enumerate().filter_map(|(place, Kind { meaning, .. })| {
            meaning.region.as_ref().map(|(task, role)| (place, meaning.provider.as_str(), task.as_str(), *role))
        });
        let known: FxHashSet<_> = ends.clone().map(|(_, provider, task, role)| (provider, task, role)).collect();
        let mut by_name: BTreeMap<RegionName, Vec<(usize, Role)>> = BTreeMap::new();
        for (place, provider, task, role) in ends {
            // An EventSource gives a stop a task of its own, such as `LoadStop`, unless it is numbered after its start.
            let has_both = [Role::Start, Role::Stop].iter().all(|&role| known.contains(&(provider, task, role)));
            let name = if has_both { task } else { role.stem(task) };
            by_name.entry(RegionName { provider: provider.into(), name: name.into() }).or_default().push((place, role));
        }
        for (name, ends) in by_name {
            let shared = self.shared_fields(&ends);
            for (place, role) in ends {
                let kind = &mut self.kinds[place];
                kind.shared_fields = kind.meaning.layout.iter().flat_map(|layout| layout.mask_of(&shared)).collect();
                kind.edge = Some(Edge { name: self.region_names.len() as u32, role });
            }
            self.region_names.push(name);
        }
    }

    fn shared_fields(&self, ends: &[(usize, Role)]) -> FxHashSet<String> {
        let names = |&(place, _): &(usize, Role)| {
            self.kinds[place].meaning.layout.as_ref().map(|layout| layout.identifying_names()).unwrap_or_default()
        };
        ends.iter().map(names).reduce(|shared, more| &shared & &more).unwrap_or_default()
    }

    /// A glob that matches nothing keeps everything, so that the error can say what there is.
    fn choose(&mut self, needs: Needs, request: &LogRequest) {
        let is_event = |glob: &EventGlob, kind: &Kind| glob.matches(&kind.meaning.provider, &kind.meaning.event);
        let is_region = |glob: &EventGlob, region: &RegionName| glob.matches(&region.provider, &region.name);
        let events = request.events.as_ref().filter(|glob| self.kinds.iter().any(|kind| is_event(glob, kind)));
        let regions = request.regions.as_ref().filter(|glob| self.region_names.iter().any(|it| is_region(glob, it)));
        for kind in &mut self.kinds {
            kind.is_listed = needs.has_source(Source::Log) && events.is_none_or(|glob| is_event(glob, kind));
            kind.edge = kind.edge.filter(|edge| {
                let name = &self.region_names[edge.name as usize];
                needs.has_source(Source::Regions) && regions.is_none_or(|glob| is_region(glob, name))
            });
        }
    }
}
