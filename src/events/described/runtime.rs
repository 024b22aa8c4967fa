//! The layouts that are built in: those of .NET's and JavaScript's runtimes, from `runtime.txt`.

use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::layout::{Derived, Field, Layout, Number, Scalar, Shape, Size, Style, ValueMap, with_distinct_names};
use super::value::InType;
use crate::etl::Guid;
use crate::events::provider::{CLR_RUNDOWN, CLR_RUNTIME, SCRIPT};

/// By provider and id: the oldest version that fits, and the layout.
type Layouts = FxHashMap<(Guid, u16), (u16, Layout)>;
type Maps<'a> = FxHashMap<&'a str, Arc<ValueMap>>;

static LAYOUTS: LazyLock<Layouts> = LazyLock::new(|| parse(include_str!("runtime.txt")).unwrap_or_default());

/// As PerfView adds them. `Depth` is the oldest generation from which anything was promoted.
const HEAP_TOTALS: &[Derived] = &[
    Derived { name: "TotalHeapSize", value: |numbers| sum(numbers, "GenerationSize") },
    Derived { name: "TotalPromoted", value: |numbers| sum(numbers, "TotalPromotedSize") },
    Derived {
        name: "Depth",
        value: |numbers| (1..=2).rfind(|age| sum(numbers, &format!("TotalPromotedSize{age}")) > 0).unwrap_or(0),
    },
];

fn sum(numbers: &[Number], prefix: &str) -> u64 {
    let named = numbers.iter().filter(|number| number.field.starts_with(prefix));
    named.fold(0, |sum, number| number.value.saturating_add(sum))
}

pub const PROVIDERS: [Guid; 3] = [CLR_RUNTIME, CLR_RUNDOWN, SCRIPT];

pub fn newest_layout(provider: Guid, id: u16) -> Option<&'static Layout> {
    LAYOUTS.get(&(provider, id)).map(|(_, layout)| layout)
}

/// Ours comes before what the trace has `described`, since the runtime's own manifest leaves out arrays. That only adds
/// the fields of a version that is newer than ours.
pub fn layout(provider: Guid, id: u16, version: u16, described: Option<&Layout>) -> Option<Layout> {
    let Some((_, known)) = LAYOUTS.get(&(provider, id)).filter(|(oldest, _)| version >= *oldest) else {
        return described.cloned();
    };
    let added = described.and_then(|layout| layout.fields.get(known.fields.len()..)).filter(|_| !known.ignores_rest);
    let fields = known.fields.iter().chain(added.unwrap_or_default()).cloned().collect();
    Some(Layout { fields: with_distinct_names(fields).into(), ..known.clone() })
}

/// `GCStart` for `GCStart_V2`.
pub fn without_version(name: &str) -> &str {
    name.rsplit_once("_V").filter(|(_, digits)| digits.parse::<u8>().is_ok()).map_or(name, |(stem, _)| stem)
}

fn parse(text: &str) -> Option<Layouts> {
    let (mut layouts, mut maps, mut provider) = (Layouts::default(), Maps::default(), CLR_RUNTIME);
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (line, ignores_rest) = line.strip_suffix(" ...").map_or((line, false), |line| (line, true));
        let mut words = line.split(' ');
        match (words.next()?, words.next()?) {
            ("provider", "runtime") => provider = CLR_RUNTIME,
            ("provider", "rundown") => provider = CLR_RUNDOWN,
            ("provider", "script") => provider = SCRIPT,
            (kind @ ("map" | "bits"), name) => {
                let entry = |word: &str| {
                    word.split_once('=').and_then(|(value, name)| Some((value.parse().ok()?, name.to_owned())))
                };
                maps.insert(name, Arc::new(ValueMap::new(kind == "bits", words.map(entry).collect::<Option<_>>()?)));
            }
            (ids, names) => {
                let fields: Arc<[Field]> = fields(&mut words, &maps)?.into();
                for (id, name) in ids.split(',').zip(names.split(',')) {
                    let (id, oldest) = id.split_once('@').unwrap_or((id, "0"));
                    let (task, step) = name.split_once('/').unwrap_or((name, ""));
                    let derived = if name == "GC/HeapStats" { HEAP_TOTALS } else { &[] };
                    let (task, step, fields) = (task.into(), step.into(), fields.clone());
                    let layout = Layout { task, step, fields, may_end_early: true, ignores_rest, derived };
                    layouts.insert((provider, id.parse().ok()?), (oldest.parse().ok()?, layout));
                }
            }
        }
    }
    Some(layouts)
}

fn fields<'a>(words: &mut impl Iterator<Item = &'a str>, maps: &Maps) -> Option<Vec<Field>> {
    let mut found = Vec::new();
    while let Some(word) = words.next().filter(|&word| word != "}") {
        let (name, rest) = word.split_once(':')?;
        let (rest, mut count) =
            rest.split_once('*').map_or((rest, None), |(rest, count)| (rest, Some(Size::Field(count.into()))));
        let (type_name, map) = match rest.split_once('=') {
            Some((type_name, map)) => (type_name, Some(maps.get(map)?.clone())),
            None => (rest, None),
        };
        let shape = match type_name {
            "{" => Shape::Struct(fields(words, maps)?),
            _ if name == "padding" => {
                let (narrow, wide) = type_name.split_once('/')?;
                Shape::Padding { narrow: narrow.parse().ok()?, wide: wide.parse().ok()? }
            }
            _ => {
                let length = count.take_if(|_| type_name == "bytes");
                Shape::Value(Scalar { in_type: in_type(type_name)?, style: Style::Plain, length, map })
            }
        };
        found.push(Field { name: name.into(), shape, count });
    }
    Some(found)
}

fn in_type(name: &str) -> Option<InType> {
    Some(match name {
        "u8" => InType::U8,
        "u16" => InType::U16,
        "u32" => InType::U32,
        "u64" => InType::U64,
        "i32" => InType::I32,
        "hex" => InType::HEX64,
        "size" => InType::SIZE,
        "text" => InType::WIDE_TEXT,
        "ansi" => InType::TEXT,
        "bytes" => InType::BINARY,
        other => InType::named(other)?,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_list_is_read_to_its_last_line() {
        assert_eq!(super::newest_layout(super::SCRIPT, 42).unwrap().name(), "Source/Unload");
    }
}
