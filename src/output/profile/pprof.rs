//! pprof's format: the messages of its `profile.proto`, packed with gzip.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use flate2::Compression;
use flate2::write::GzEncoder;
use prost::Message;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::{LineId, Names, TimeKind};
use crate::error::{Error, Result};
use crate::output::Mask;
use crate::output::flamegraph::Unit;
use crate::profile::{self, StackWeight};
use crate::session::Question;

/// Protocol buffers that follow one another read as one, and so do gzip's. So pieces are made side by side.
const SAMPLES_IN_A_PIECE: usize = 1 << 13;

/// A text is its place in `strings`, and an id begins at 1.
#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    strings: Vec<String>,
    #[prost(int64, tag = 9)]
    time_nanos: i64,
    #[prost(int64, tag = 10)]
    duration_nanos: i64,
    #[prost(message, optional, tag = 11)]
    period_type: Option<ValueType>,
    #[prost(int64, tag = 12)]
    period: i64,
    #[prost(int64, repeated, tag = 13)]
    comments: Vec<i64>,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(int64, tag = 1)]
    name: i64,
    #[prost(int64, tag = 2)]
    unit: i64,
}

#[derive(Message)]
struct Sample {
    /// Innermost first.
    #[prost(uint64, repeated, tag = 1)]
    location_ids: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    values: Vec<i64>,
    #[prost(message, repeated, tag = 3)]
    labels: Vec<Label>,
}

#[derive(Clone, Copy, Message)]
struct Label {
    #[prost(int64, tag = 1)]
    key: i64,
    #[prost(int64, tag = 2)]
    text: i64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(int64, tag = 5)]
    file_name: i64,
    /// Keeps pprof from looking for the binary.
    #[prost(bool, tag = 7)]
    has_functions: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping_id: u64,
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function_id: u64,
    #[prost(int64, tag = 2)]
    number: i64,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(int64, tag = 2)]
    name: i64,
    #[prost(int64, tag = 4)]
    file_name: i64,
}

struct Strings<'a> {
    list: Vec<String>,
    places: FxHashMap<String, i64>,
    mask: &'a Mask,
}

impl Strings<'_> {
    fn place(&mut self, text: &str) -> i64 {
        *self.places.entry(text.to_owned()).or_insert_with(|| {
            self.list.push(self.mask.text(text).into());
            self.list.len() as i64 - 1
        })
    }
}

pub struct Pprof {
    /// Each a gzip member with a message of samples.
    pieces: Vec<Vec<u8>>,
    /// All that the samples refer to.
    rest: Profile,
}

impl Pprof {
    pub(super) fn new(question: &Question, mask: &Mask) -> Result<Self> {
        let (model, stacks) = (question.model, question.thread_profile()?);
        if stacks.weights.is_empty() {
            return Err(super::nothing_to_write(question));
        }
        let mut strings = Strings { list: Vec::new(), places: FxHashMap::default(), mask };
        // The format wants the empty text first.
        strings.place("");
        let (counted, period) = match Unit::of(question)? {
            Unit::Time(time) => {
                ((time.name(), "nanoseconds"), model.info.sample_interval.filter(|_| time != TimeKind::Wait))
            }
            Unit::Weight { name, unit } => ((name, if unit == "bytes" { unit } else { "count" }), None),
        };
        let [samples, amounts] = [("samples", "count"), counted]
            .map(|(name, unit)| ValueType { name: strings.place(name), unit: strings.place(unit) });
        let elapsed = question.scope.elapsed(model);
        let mut rest = Profile {
            sample_types: vec![samples, amounts],
            time_nanos: super::unix_time(question).saturating_add(elapsed.start),
            duration_nanos: question.scope.selected_length(model),
            period_type: Some(amounts),
            period: period.unwrap_or(1),
            comments: vec![strings.place(&super::title(question)?)],
            ..Profile::default()
        };
        let mut labels = vec![Vec::new(); model.threads.len()];
        for id in stacks.weights.chunk_by(|a, b| a.thread == b.thread).filter_map(|it| Some(it.first()?.thread)) {
            let (thread, pid) = (&model.threads[id], model.process_of(id).pid.map(|pid| pid.to_string()));
            let (pid, tid) = (pid.unwrap_or_default(), thread.tid.to_string());
            let texts = [
                ("process", model.process_name(thread.process)),
                ("pid", &pid),
                ("thread", &thread.name),
                ("tid", &tid),
            ];
            let known = texts.into_iter().filter(|(_, text)| !text.is_empty());
            labels[id] =
                known.map(|(key, text)| Label { key: strings.place(key), text: strings.place(text) }).collect();
        }
        let is_in_use: Vec<AtomicBool> = stacks.names.lines.iter().map(|_| false.into()).collect();
        let mut weights = stacks.weights.to_vec();
        // Side by side, the threads that share a stack need it read once, and pack well.
        weights.par_sort_unstable_by_key(|weight| (weight.stack, weight.thread));
        let piece = |weights| {
            packed(&Profile { samples: samples_of(stacks, weights, &labels, &is_in_use), ..Profile::default() })
        };
        let pieces =
            weights.par_chunks(SAMPLES_IN_A_PIECE).map(piece).collect::<io::Result<_>>().map_err(Error::query)?;
        rest.add_code(stacks.names, &is_in_use, &mut strings);
        rest.strings = strings.list;
        Ok(Self { pieces, rest })
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&packed(&self.rest)?)?;
        self.pieces.iter().try_for_each(|piece| out.write_all(piece))
    }
}

/// The weights of one stack must follow one another. It marks the lines that it uses.
fn samples_of(
    stacks: profile::Profile,
    weights: &[StackWeight],
    labels: &[Vec<Label>],
    is_in_use: &[AtomicBool],
) -> Vec<Sample> {
    let location_id = |line: LineId| {
        // Reading first keeps a busy line's flag from travelling between cores.
        if !is_in_use[line.index()].load(Relaxed) {
            is_in_use[line.index()].store(true, Relaxed);
        }
        line.index() as u64 + 1
    };
    let (mut reader, mut samples) = (stacks.reader(), Vec::new());
    for sharing in weights.chunk_by(|a, b| a.stack == b.stack) {
        let whole: Vec<u64> =
            reader.read_merged(sharing[0].stack).iter().map(|frame| location_id(frame.line)).collect();
        for &StackWeight { thread, stack, weight } in sharing {
            let is_cut = stack.is_some_and(|stack| reader.is_cut(stack, thread));
            let cut = is_cut.then(|| location_id(stacks.names.markers.incomplete_stack.line));
            samples.push(Sample {
                location_ids: [&whole, cut.as_slice()].concat(),
                values: vec![weight.samples, weight.amount],
                labels: labels[thread.index()].clone(),
            });
        }
    }
    samples
}

impl Profile {
    /// A location for each line in use, with its function and its module's mapping.
    fn add_code(&mut self, names: &Names, is_in_use: &[AtomicBool], strings: &mut Strings) {
        let (mut mapping_ids, mut function_ids) = (FxHashMap::default(), FxHashMap::default());
        let mut used: Vec<_> =
            names.lines.iter().enumerate().filter(|&(place, _)| is_in_use[place].load(Relaxed)).collect();
        // pprof takes the first mapping for the program.
        used.sort_by_key(|(_, line)| !names.functions[line.function].is_own);
        for (place, line) in used {
            let mapping_id = *mapping_ids.entry(names.functions[line.function].module).or_insert_with(|| {
                let (id, file_name) = (self.mappings.len() as u64 + 1, strings.place(names.module_name(line.function)));
                self.mappings.push(Mapping { id, file_name, has_functions: true });
                id
            });
            let function_id = *function_ids.entry((line.function, &line.file)).or_insert_with(|| {
                let (id, name) = (self.functions.len() as u64 + 1, strings.place(names.function_name(line.function)));
                self.functions.push(Function {
                    id,
                    name,
                    file_name: strings.place(line.file.as_deref().unwrap_or_default()),
                });
                id
            });
            let lines = vec![Line { function_id, number: line.number.unwrap_or(0).into() }];
            self.locations.push(Location { id: place as u64 + 1, mapping_id, lines });
        }
    }
}

fn packed(profile: &Profile) -> io::Result<Vec<u8>> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(&profile.encode_to_vec())?;
    packer.finish()
}
