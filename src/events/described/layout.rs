//! What an event is called and how its payload is laid out, whichever format said so.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::value::InType;

/// Real schemas nest structs two or three deep.
pub const MAX_DEPTH: usize = 12;
/// Of one event, those in structs included. Windows allows 128 at each level.
pub const MAX_FIELDS: usize = 1024;
/// In characters. A name is repeated for every event, so a longer one is cut, and a hash stands for the rest.
const MAX_NAME: usize = 256;

pub const START: u8 = 1;
pub const STOP: u8 = 2;

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The name that a start and its stop share.
    pub task: String,
    /// The opcode's name. It is empty for a plain event.
    pub step: String,
    pub fields: Arc<[Field]>,
    /// Whether it stands for several versions, of which the older lack the last fields.
    pub may_end_early: bool,
    /// Whether the payload goes on with something that is left out on purpose.
    pub ignores_rest: bool,
    /// What follows the fields and is in no payload.
    pub derived: &'static [Derived],
}

/// An integer field that has been read.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    pub field: &'a str,
    pub value: u64,
}

/// A field that is worked out from the others.
#[derive(Debug)]
pub struct Derived {
    pub name: &'static str,
    pub value: fn(&[Number]) -> u64,
}

/// A layout that is found by an event's id and version.
#[derive(Clone, Debug)]
pub struct NumberedLayout {
    pub id: u16,
    pub version: u16,
    pub opcode: u8,
    pub layout: Layout,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    /// `None` unless it is an array.
    pub count: Option<Size>,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Value(Scalar),
    Struct(Vec<Field>),
    /// The bytes that a compiler leaves between two members, where pointers have 32 bits and where they have 64.
    Padding {
        narrow: u8,
        wide: u8,
    },
}

#[derive(Clone, Debug)]
pub struct Scalar {
    pub in_type: InType,
    pub style: Style,
    /// Of text, in characters, or of bytes.
    pub length: Option<Size>,
    pub map: Option<Arc<ValueMap>>,
}

#[derive(Clone, Debug)]
pub enum Size {
    Fixed(u16),
    /// Sixteen bits just before the value.
    Prefixed,
    /// The value of an earlier field.
    Field(String),
}

/// How a value is meant to be shown, where its type does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Hex,
    Boolean,
    /// An array of these numbers is text.
    Character,
    Port,
    Ipv4,
    Ipv6,
    SocketAddress,
}

/// Names for a number's values, or for its bits.
#[derive(Debug)]
pub struct ValueMap {
    is_bits: bool,
    /// By value.
    entries: Vec<(u64, String)>,
}

/// Windows pads some names with a space.
pub fn tidy_name(name: &str) -> String {
    let mut characters = name.trim().chars();
    let start: String = characters.by_ref().take(MAX_NAME).collect();
    match characters.as_str() {
        "" => start,
        rest => format!("{start}…{:08x}", xxhash_rust::xxh3::xxh3_64(rest.as_bytes()) as u32),
    }
}

/// The opcodes that mean the same for every provider.
pub const OPCODES: [(u8, &str); 11] = [
    (0, "Info"),
    (START, "Start"),
    (STOP, "Stop"),
    (3, "DC_Start"),
    (4, "DC_Stop"),
    (5, "Extension"),
    (6, "Reply"),
    (7, "Resume"),
    (8, "Suspend"),
    (9, "Send"),
    (240, "Receive"),
];

pub fn step_name(opcode: u8) -> Option<&'static str> {
    OPCODES.iter().find(|&&(known, _)| known == opcode).map(|&(_, name)| if opcode == 0 { "" } else { name })
}

/// `Load` for the start that is called `LoadStart`.
pub fn without_step(name: &str, opcode: u8) -> &str {
    let endings: &[&str] = match opcode {
        START => &["Start", "Begin"],
        STOP => &["Stop", "End"],
        _ => &[],
    };
    let stem = endings.iter().find_map(|ending| name.strip_suffix(ending));
    stem.map(|stem| stem.trim_end_matches(['_', '/', '.', ' '])).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

/// JSON can hold a name only once, so a repeated one gets its place added.
pub fn with_distinct_names(mut fields: Vec<Field>) -> Vec<Field> {
    let mut seen = FxHashSet::default();
    for (place, field) in fields.iter_mut().enumerate() {
        if !seen.insert(field.name.clone()) {
            field.name = format!("{}#{}", field.name, place + 1);
        }
    }
    fields
}

impl ValueMap {
    pub fn new(is_bits: bool, mut entries: Vec<(u64, String)>) -> Self {
        entries.retain(|(value, _)| !is_bits || value.count_ones() <= 1);
        entries.sort_by_key(|(value, _)| *value);
        entries.dedup_by_key(|(value, _)| *value);
        Self { is_bits, entries }
    }

    fn exactly(&self, value: u64) -> Option<&str> {
        let place = self.entries.binary_search_by_key(&value, |(value, _)| *value).ok()?;
        self.entries.get(place).map(|(_, name)| name.as_str())
    }

    /// `None` unless the map accounts for all of `value`.
    pub fn name(&self, value: u64) -> Option<String> {
        if !self.is_bits || value == 0 {
            return self.exactly(value).map(str::to_owned);
        }
        let bits = (0..u64::BITS).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
        Some(bits.map(|bit| self.exactly(bit)).collect::<Option<Vec<_>>>()?.join("|"))
    }
}

impl Field {
    pub fn plain(name: &str, in_type: InType) -> Self {
        let shape = Shape::Value(Scalar { in_type, style: Style::Plain, length: None, map: None });
        Self { name: name.into(), shape, count: None }
    }

    /// Whether its value is likely to tell one piece of work from another, as a name or an id does and a size does not.
    pub(super) fn may_identify(&self) -> bool {
        let (Shape::Value(scalar), None) = (&self.shape, &self.count) else { return false };
        let name = self.name.to_lowercase();
        scalar.in_type.is_text()
            || matches!(scalar.in_type, InType::GUID | InType::POINTER)
            || ["id", "number", "index", "frame", "cookie", "handle", "key"].iter().any(|end| name.ends_with(end))
                && name != "clrinstanceid"
    }
}

impl Layout {
    /// Of an event that is only a string.
    pub fn of_text() -> Self {
        let fields = [Field::plain("Message", InType::WIDE_TEXT)].into();
        Self { task: "EventWriteString".into(), fields, ..Self::default() }
    }

    pub fn name(&self) -> String {
        if self.step.is_empty() { self.task.clone() } else { format!("{}/{}", self.task, self.step) }
    }
}
