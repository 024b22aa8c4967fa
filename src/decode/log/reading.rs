//! The second pass over applications' events, which keeps those that were asked for.

use super::{Kind, Log};
use crate::decode::dating::Times;
use crate::decode::profile::carried_stack;
use crate::decode::{FIELD_TEXT_SEED, Interners, Moment, Needs, Rows, Text};
use crate::diagnostics::{Code, Diagnostics};
use crate::error::Result;
use crate::etl::{Buffer, BufferSpace, EtlFile, EventExtras, EventKey, Guid, Origin, Record, Records};
use crate::events::described::{self, EventType, Identity, Role};
use crate::events::families::dotnet;
use crate::events::provider::CLR_RUNTIME;
use crate::parallel::in_turn;

#[derive(Clone, Copy)]
pub struct LoggedRow {
    pub moment: Moment,
    /// A place in [`Log::kinds`].
    pub kind: u32,
    /// A JSON object.
    pub fields: Text,
    pub activity: Option<Text>,
}

/// A start or a stop. These may be most of a trace, so it holds no more than pairing takes.
#[derive(Clone, Copy)]
pub struct RegionEdge {
    pub time: i64,
    pub logger: Origin,
    /// A place in [`Log::region_names`].
    pub name: u32,
    pub is_start: bool,
    /// A hash of its activity id; 0 for none.
    pub activity: u32,
    /// Of the fields that both ends have.
    pub identity: Identity,
    /// A JSON object, if that was asked for.
    pub fields: Option<Text>,
}

/// Reads one batch.
struct Reader<'a> {
    log: &'a Log,
    needs: Needs,
    interners: &'a Interners,
    events: Vec<LoggedRow>,
    edges: Vec<RegionEdge>,
    diagnostics: Diagnostics,
    json: String,
    /// The row of .NET's last event, if that has no stack yet.
    awaits_stack: Option<usize>,
}

pub(in crate::decode) fn read(
    log: &mut Log,
    rows: &mut Rows,
    files: &[EtlFile],
    needs: Needs,
    times: &Times,
    interners: &Interners,
) -> Result<()> {
    if !log.kinds.iter().any(|kind| kind.is_listed || kind.edge.is_some()) {
        return Ok(());
    }
    let batch = |space: &mut BufferSpace, (file, buffers): &(usize, Vec<Buffer>)| -> Result<_> {
        let (events, edges, diagnostics, json) = Default::default();
        let mut reader = Reader { log, needs, interners, events, edges, diagnostics, json, awaits_stack: None };
        let file = &files[*file];
        for buffer in buffers {
            reader.add_buffer(file, buffer.cpu, file.read_body(buffer, space)?.unwrap_or_default(), times);
        }
        let Reader { mut events, mut edges, diagnostics, .. } = reader;
        events.sort_by_key(|row| row.moment.time);
        edges.sort_by_key(|edge| edge.time);
        edges.shrink_to_fit();
        Ok((events, edges, diagnostics))
    };
    for (events, edges, diagnostics) in in_turn(&rows.survey.buffers, batch)? {
        log.events.push(events);
        log.edges.push(edges);
        rows.diagnostics.merge(&diagnostics);
    }
    Ok(())
}

impl Reader<'_> {
    /// The first pass has reported whatever is damaged.
    fn add_buffer(&mut self, file: &EtlFile, cpu: u16, body: &[u8], times: &Times) {
        let mut records = Records::new(body);
        while let Some((bytes, Ok(record))) = records.next_with_bytes() {
            let extras = match record.key {
                EventKey::Kernel { .. } => continue,
                EventKey::Manifest { .. } => EventExtras::parse(bytes).unwrap_or_default(),
                _ => EventExtras::default(),
            };
            let time = if record.timestamp == 0 { 0 } else { file.clock.time_ns(record.timestamp) };
            let place = self.log.kind_of.get(&EventType::of(&record, &extras));
            self.take_runtime_stack(&record);
            if let Some(&place) = place.filter(|_| times.possible.contains(&time)) {
                self.add_event(&record, &extras, place, time, cpu);
            }
        }
    }

    /// .NET logs an event's stack as an event of its own, right after it.
    #[inline]
    fn take_runtime_stack(&mut self, record: &Record) {
        let EventKey::Manifest { provider: CLR_RUNTIME, id, .. } = record.key else { return };
        let awaiting = self.awaits_stack.take().and_then(|row| self.events.get_mut(row));
        if let Some(row) = awaiting.filter(|row| id == dotnet::STACK_WALK && Some(row.moment.logger) == record.origin) {
            let addresses = dotnet::stack(record).unwrap_or_default();
            row.moment.stack = carried_stack(self.interners, self.needs, addresses, record.pointer_size);
        }
    }

    fn add_event(&mut self, record: &Record, extras: &EventExtras, place: u32, time: i64, cpu: u16) {
        let kind = &self.log.kinds[place as usize];
        let (logger, activity) = (record.origin.unwrap_or(Origin::NOBODY), activity(record, extras));
        let wants_fields = kind.is_listed || kind.edge.is_some() && self.needs.has(Needs::REGION_FIELDS);
        let fields = wants_fields.then(|| self.fields(record, kind));
        if let Some(fields) = fields.filter(|_| kind.is_listed) {
            let stack = carried_stack(self.interners, self.needs, extras.stack, extras.stack_pointer_size);
            if matches!(record.key, EventKey::Manifest { provider: CLR_RUNTIME, id, .. } if id != dotnet::STACK_WALK) {
                self.awaits_stack = extras.stack.is_empty().then_some(self.events.len());
            }
            let intern = |id: String| self.interners.texts.intern(id.as_bytes(), FIELD_TEXT_SEED, || id.clone());
            let moment = Moment { time, logger, cpu, stack };
            let activity = activity.map(|id| intern(id.to_string()));
            self.events.push(LoggedRow { moment, kind: place, fields, activity });
        }
        if let Some(edge) = kind.edge {
            let layout = kind.meaning.layout.as_ref();
            self.edges.push(RegionEdge {
                time,
                logger,
                name: edge.name,
                is_start: edge.role == Role::Start,
                activity: activity.map_or(0, short_hash),
                identity: layout.map(|it| it.identity(record.fields(), &kind.shared_fields)).unwrap_or_default(),
                fields,
            });
        }
    }

    fn fields(&mut self, record: &Record, Kind { meaning, .. }: &Kind) -> Text {
        self.json.clear();
        let written = meaning.layout.as_ref().map(|it| described::write_fields(it, record.fields(), &mut self.json));
        let example = || format!("such as {}/{}", meaning.provider, meaning.event);
        match written {
            Some(Some(left_over)) => self.diagnostics.add(Code::UndecodedBytes, left_over as u64, example),
            Some(None) => self.diagnostics.add(Code::MisfitEvent, 1, example),
            None => {}
        }
        if written.flatten().is_none() {
            described::write_bytes(record.payload, &mut self.json);
        }
        self.interners.texts.intern(self.json.as_bytes(), FIELD_TEXT_SEED, || self.json.clone())
    }
}

/// Windows' own drivers give their provider's GUID where they mean none.
#[inline]
fn activity(record: &Record, extras: &EventExtras) -> Option<Guid> {
    let activity = (extras.activity != 0).then(|| Guid::from_disk(extras.activity.to_le_bytes()))?;
    (!matches!(record.key, EventKey::Manifest { provider, .. } if provider == activity)).then_some(activity)
}

/// Never 0.
fn short_hash(activity: Guid) -> u32 {
    (xxhash_rust::xxh3::xxh3_64(&activity.0.to_le_bytes()) as u32).max(1)
}
