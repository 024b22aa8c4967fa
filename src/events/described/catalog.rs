//! All that is known of layouts for one trace, and what each type of event in it therefore means.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::layout::{Layout, START, STOP, ValueMap, step_name, without_step};
use super::{manifest, merged, providers, runtime, tracelogging};
use crate::etl::{EventExtras, EventKey, Guid, Record};

/// What all events with one layout have in common. Two processes may hold different versions of one provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct EventType {
    pub key: EventKey,
    pub version: u16,
    pub task: u16,
    pub pid: u32,
    /// A hash of the schema that the event itself carries.
    pub carried: u64,
    /// Whether its payload is one string, as from `EventWriteString`.
    pub is_text: bool,
}

impl EventType {
    #[inline]
    pub fn of(record: &Record, extras: &EventExtras) -> Self {
        let carried = if extras.schema.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(extras.schema) };
        let pid = record.origin.map_or(0, |origin| origin.pid);
        Self { key: record.key, version: record.version, task: extras.task, pid, carried, is_text: extras.is_text }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Start,
    Stop,
}

impl Role {
    fn of(opcode: u8) -> Option<Self> {
        match opcode {
            START => Some(Self::Start),
            STOP => Some(Self::Stop),
            _ => None,
        }
    }

    /// `Load` for a stop whose task is `LoadStop`.
    pub fn stem(self, task: &str) -> &str {
        without_step(task, if self == Self::Start { START } else { STOP })
    }
}

pub struct Meaning {
    pub provider: String,
    pub event: String,
    /// Without one, its payload is shown as bytes.
    pub layout: Option<Layout>,
    /// The name of the region that it starts or stops.
    pub region: Option<(String, Role)>,
}

struct Manifest {
    name: String,
    /// By id and version.
    layouts: FxHashMap<(u16, u16), Layout>,
}

#[derive(Default)]
pub struct Catalog {
    given: FxHashMap<Guid, Manifest>,
    /// By provider, and by the process that logged it. With no process it is the provider's first.
    logged: FxHashMap<(Guid, Option<u32>), Arc<Manifest>>,
    /// By a hash of the text, since every process logs the same.
    parsed: FxHashMap<u128, Vec<(Guid, Arc<Manifest>)>>,
    maps: FxHashMap<(Guid, String), Arc<ValueMap>>,
    /// By provider, version, and id or else a classic event's opcode.
    merged: FxHashMap<(Guid, u16, u16), Layout>,
    names: FxHashMap<Guid, String>,
}

impl Manifest {
    fn of(provider: &manifest::Provider) -> Self {
        let layouts = provider.events.iter().map(|event| ((event.id, event.version), event.layout.clone()));
        Self { name: provider.name.clone(), layouts: layouts.collect() }
    }
}

impl Catalog {
    pub fn add_given(&mut self, provider: &manifest::Provider) {
        self.given.insert(provider.guid, Manifest::of(provider));
    }

    /// `None` if it cannot be read.
    pub fn add_logged(&mut self, pid: u32, xml: &[u8]) -> Option<()> {
        let providers = self.parsed.entry(xxhash_rust::xxh3::xxh3_128(xml)).or_insert_with(|| {
            let providers = manifest::parse(&String::from_utf8_lossy(xml)).unwrap_or_default();
            providers.iter().map(|provider| (provider.guid, Arc::new(Manifest::of(provider)))).collect()
        });
        for (guid, manifest) in providers.iter() {
            for process in [Some(pid), None] {
                self.logged.entry((*guid, process)).or_insert_with(|| Arc::clone(manifest));
            }
        }
        providers.first().map(drop)
    }

    /// Maps must be added before the events that use them.
    pub fn add_merged_map(&mut self, payload: &[u8]) {
        if let Some((provider, name, map)) = merged::value_map(payload) {
            self.maps.insert((provider, name), Arc::new(map));
        }
    }

    /// `None` if it cannot be read.
    pub fn add_merged_event(&mut self, payload: &[u8]) -> Option<()> {
        let (provider, event) = merged::event(payload, &|guid, name| self.maps.get(&(guid, name.to_owned())).cloned())?;
        let number = if provider.is_classic { event.opcode.into() } else { event.id };
        self.merged.entry((provider.guid, event.version, number)).or_insert(event.layout);
        self.add_name(provider.guid, provider.name);
        Some(())
    }

    pub fn add_name(&mut self, provider: Guid, name: String) {
        if !name.is_empty() {
            self.names.entry(provider).or_insert(name);
        }
    }

    /// The user's first, then the process's own, then any other's.
    fn manifests(&self, provider: Guid, pid: u32) -> impl Iterator<Item = &Manifest> {
        let logged = [Some(pid), None].into_iter().filter_map(move |process| self.logged.get(&(provider, process)));
        self.given.get(&provider).into_iter().chain(logged.map(Arc::as_ref))
    }

    fn provider_name(&self, provider: Guid, pid: u32) -> String {
        let described =
            self.manifests(provider, pid).next().map(|manifest| &manifest.name).or(self.names.get(&provider));
        described.map(String::as_str).or(providers::name_of(provider)).map_or(provider.to_string(), str::to_owned)
    }

    fn described(&self, provider: Guid, pid: u32, id: u16, version: u16) -> Option<&Layout> {
        let in_manifest = self.manifests(provider, pid).find_map(|manifest| manifest.layouts.get(&(id, version)));
        in_manifest.or(self.merged.get(&(provider, version, id)))
    }

    /// The task and step of a runtime's event. Its describers each have their own names, which may end in the version,
    /// so one of them names all versions.
    fn runtime_name(&self, provider: Guid, id: u16) -> Option<(String, String)> {
        let versions = || 0..=u16::from(u8::MAX);
        let layout = (runtime::newest_layout(provider, id))
            .or_else(|| versions().find_map(|version| self.merged.get(&(provider, version, id))))
            .or_else(|| versions().find_map(|version| self.described(provider, u32::MAX, id, version)))?;
        Some((runtime::without_version(&layout.task).to_owned(), layout.step.clone()))
    }

    /// One type for all that have the same meaning. The process matters only if it logged a manifest of its own.
    pub fn representative(&self, event: EventType) -> EventType {
        let has_its_own = |provider| match [Some(event.pid), None].map(|process| self.logged.get(&(provider, process)))
        {
            [Some(own), Some(first)] => !Arc::ptr_eq(own, first),
            _ => false,
        };
        match event.key {
            EventKey::Manifest { provider, .. } if has_its_own(provider) => event,
            _ => EventType { pid: u32::MAX, ..event },
        }
    }

    /// `schema` is the one that such an event carries, if any.
    pub fn meaning(&self, event: EventType, schema: &[u8]) -> Meaning {
        let (provider, number, opcode, layout) = match event.key {
            EventKey::Manifest { provider, .. } if event.is_text => {
                (provider, String::new(), 0, Some(Layout::of_text()))
            }
            // V8 carries a schema with each event, in which it has another name than Chakra's manifest gives it.
            EventKey::Manifest { provider, id, opcode } if runtime::newest_layout(provider, id).is_some() => {
                return self.runtime_meaning(event, provider, id, opcode);
            }
            EventKey::Manifest { provider, id, opcode } if !schema.is_empty() => {
                (provider, format!("id {id}"), opcode, tracelogging::layout(schema, opcode))
            }
            EventKey::Manifest { provider, id: manifest::CHUNK_ID, .. } => {
                (provider, String::new(), 0, Some(manifest::Chunk::layout()))
            }
            EventKey::Manifest { provider, id, opcode } if runtime::PROVIDERS.contains(&provider) => {
                return self.runtime_meaning(event, provider, id, opcode);
            }
            EventKey::Manifest { provider, id, opcode } => {
                (provider, format!("id {id}"), opcode, self.described(provider, event.pid, id, event.version).cloned())
            }
            EventKey::Classic { provider, opcode } => {
                let layout = self.merged.get(&(provider, event.version, opcode.into()));
                (provider, format!("opcode {opcode}"), opcode, layout.cloned())
            }
            key => {
                let (provider, event) = crate::events::names::describe(key);
                return Meaning { provider, event, layout: None, region: None };
            }
        };
        let name = self.provider_name(provider, event.pid);
        let named = layout.as_ref().filter(|layout| !layout.task.is_empty());
        let task = named.map_or_else(|| format!("task {}", event.task), |layout| layout.task.clone());
        let role = match opcode {
            _ if providers::is_of_tracer(&name) => None,
            // One process logs the start of a process or thread, and another may log its end.
            _ if provider == providers::KERNEL_PROCESS => None,
            // Without a task, nothing says which stop belongs to which start.
            _ if named.is_none() && event.task == 0 && matches!(event.key, EventKey::Manifest { .. }) => None,
            _ => Role::of(opcode),
        };
        let unnamed = || role.and(step_name(opcode)).map_or(number.clone(), |step| format!("{number}/{step}"));
        let event = named.map_or_else(unnamed, Layout::name);
        Meaning { provider: name, event, region: role.map(|role| (task, role)), layout }
    }

    fn runtime_meaning(&self, event: EventType, provider: Guid, id: u16, opcode: u8) -> Meaning {
        let described = self.described(provider, event.pid, id, event.version);
        let (task, step) = self.runtime_name(provider, id).unwrap_or_else(|| (format!("id {id}"), String::new()));
        // A runtime calls many things a start. Its collections have a table of their own.
        let role = Role::of(opcode).filter(|_| ["Contention", "WaitHandleWait"].contains(&task.as_str()));
        Meaning {
            provider: self.provider_name(provider, event.pid),
            event: if step.is_empty() { task.clone() } else { format!("{task}/{step}") },
            region: role.map(|role| (task, role)),
            layout: runtime::layout(provider, id, event.version, described),
        }
    }
}
