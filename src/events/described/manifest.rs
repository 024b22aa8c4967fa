//! Instrumentation manifests: the XML that an EventSource logs about itself, or that a user gives in a file.

use std::sync::Arc;

use roxmltree::{Document, Node, ParsingOptions};
use rustc_hash::FxHashMap;

use super::layout::{
    Field, Layout, MAX_DEPTH, MAX_FIELDS, NumberedLayout, OPCODES, Scalar, Shape, Size, Style, ValueMap, step_name,
    tidy_name, with_distinct_names, without_step,
};
use super::value::InType;
use crate::etl::{Fields, Guid};

/// The event in which an EventSource logs a piece of its manifest.
pub const CHUNK_ID: u16 = 0xfffe;

/// The largest of Windows' own has a few megabytes.
pub const MAX_SIZE: usize = 32 << 20;
const MAX_NODES: u32 = 1 << 20;
const MAX_NESTING: usize = 64;

#[derive(Debug)]
pub struct Provider {
    pub guid: Guid,
    pub name: String,
    pub events: Vec<NumberedLayout>,
}

pub struct Chunk<'a> {
    pub number: u16,
    pub count: u16,
    pub text: &'a [u8],
}

impl<'a> Chunk<'a> {
    /// Without the text, which `log` would only be flooded by.
    pub fn layout() -> Layout {
        let bytes = ["Format", "MajorVersion", "MinorVersion", "Magic"].map(|name| (name, InType::U8));
        let fields = bytes.into_iter().chain([("TotalChunks", InType::U16), ("ChunkNumber", InType::U16)]);
        let fields = fields.map(|(name, in_type)| Field::plain(name, in_type)).collect();
        Layout { task: "ManifestData".into(), fields, ignores_rest: true, ..Layout::default() }
    }

    pub fn parse(payload: &'a [u8]) -> Option<Self> {
        const PLAIN_XML: u8 = 1;
        const MAGIC: u8 = 0x5b;
        let mut fields = Fields::new(payload);
        let [PLAIN_XML, _, _, MAGIC] = fields.array()? else { return None };
        Some(Self { count: fields.u16()?, number: fields.u16()?, text: fields.rest() })
    }
}

/// The parser recurses, so the depth is checked before it runs. This may overestimate, but never underestimates.
fn is_too_deep(xml: &str) -> bool {
    let mut depth = 0_usize;
    let mut rest = xml;
    while let Some((_, tag)) = rest.split_once('<') {
        let skipped = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")]
            .into_iter()
            .find(|(opening, _)| tag.starts_with(opening));
        if let Some((opening, closing)) = skipped {
            rest = tag[opening.len()..].split_once(closing).map_or("", |(_, after)| after);
            continue;
        }
        let mut quote = None;
        let ends_tag = |character: char| {
            match quote {
                None if matches!(character, '"' | '\'') => quote = Some(character),
                Some(open) if open == character => quote = None,
                _ => {}
            }
            quote.is_none() && character == '>'
        };
        let (inside, after) = tag.split_once(ends_tag).unwrap_or((tag, ""));
        depth =
            if inside.starts_with('/') { depth.saturating_sub(1) } else { depth + usize::from(!inside.ends_with('/')) };
        if depth > MAX_NESTING {
            return true;
        }
        rest = after;
    }
    false
}

/// A document type is refused, so no entity is ever resolved.
pub fn parse(xml: &str) -> Result<Vec<Provider>, String> {
    if xml.len() > MAX_SIZE || is_too_deep(xml) {
        return Err("it is too large, or too deeply nested".into());
    }
    let options = ParsingOptions { allow_dtd: false, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    let document =
        Document::parse_with_options(xml.trim_end_matches('\0'), options).map_err(|cause| cause.to_string())?;
    let mut strings = FxHashMap::default();
    for string in below(document.root(), "string") {
        if let Some((id, value)) = string.attribute("id").zip(string.attribute("value")) {
            // The first language is the default.
            strings.entry(id).or_insert(value);
        }
    }
    let outermost =
        below(document.root(), "provider").filter(|node| !node.ancestors().skip(1).any(|above| is(above, "provider")));
    let providers: Vec<_> = outermost.filter_map(|node| provider(node, &strings)).collect();
    if providers.is_empty() { Err("it has no <provider> with a name and a GUID".into()) } else { Ok(providers) }
}

fn is(node: Node, name: &str) -> bool {
    node.tag_name().name() == name
}

fn below<'a>(node: Node<'a, 'a>, name: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    node.descendants().filter(move |node| is(*node, name))
}

fn number<T: TryFrom<u64>>(text: &str) -> Option<T> {
    let text = text.trim();
    let hex = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hex.map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()?.try_into().ok()
}

/// `Start` for `win:Start`.
fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

type Maps<'a> = FxHashMap<&'a str, Arc<ValueMap>>;

fn provider<'a>(node: Node<'a, 'a>, strings: &FxHashMap<&str, &str>) -> Option<Provider> {
    let (guid, name) = (Guid::parse(node.attribute("guid")?)?, tidy_name(node.attribute("name")?));
    let maps = below(node, "valueMap").chain(below(node, "bitMap"));
    let maps: Maps = maps.filter_map(|map| Some((map.attribute("name")?, Arc::new(value_map(map, strings))))).collect();
    let template = |template: Node<'a, 'a>| {
        let fields: Arc<[Field]> = fields(template, &maps, 0, &mut { MAX_FIELDS })?.into();
        Some((template.attribute("tid")?, fields))
    };
    let templates: FxHashMap<_, _> = below(node, "template").filter_map(template).collect();
    let opcode = |opcode: Node<'a, 'a>| Some((opcode.attribute("name")?, number::<u8>(opcode.attribute("value")?)?));
    let opcodes: FxHashMap<_, _> = below(node, "opcode").filter_map(opcode).collect();

    let event = |event: Node| {
        let step = event.attribute("opcode").unwrap_or("win:Info");
        let standard = || OPCODES.iter().find(|&&(_, name)| name == local(step)).map(|&(opcode, _)| opcode);
        let opcode = opcodes.get(step).copied().or_else(standard).unwrap_or(0);
        let task = event.attribute("task").map(local).filter(|&task| task != "None");
        let symbol = || event.attribute("name").or(event.attribute("symbol")).map(|name| without_step(name, opcode));
        let layout = Layout {
            task: tidy_name(task.or_else(symbol).unwrap_or_default()),
            step: tidy_name(step_name(opcode).unwrap_or(step)),
            fields: event.attribute("template").map_or(Some(Arc::default()), |name| templates.get(name).cloned())?,
            ..Layout::default()
        };
        let version = event.attribute("version").map_or(Some(0), number)?;
        Some(NumberedLayout { id: number(event.attribute("value")?)?, version, opcode, layout })
    };
    Some(Provider { guid, name, events: below(node, "event").filter_map(event).collect() })
}

fn value_map(node: Node, strings: &FxHashMap<&str, &str>) -> ValueMap {
    let entry = |entry: Node| {
        let message = entry.attribute("message")?;
        let id = message.strip_prefix("$(string.").and_then(|id| id.strip_suffix(')'));
        let name = id.map_or(Some(message), |id| strings.get(id).copied())?;
        Some((number(entry.attribute("value")?)?, tidy_name(name)))
    };
    ValueMap::new(is(node, "bitMap"), node.children().filter_map(entry).collect())
}

fn fields(parent: Node, maps: &Maps, depth: usize, allowed: &mut usize) -> Option<Vec<Field>> {
    let size = |text: &str| number(text).map_or_else(|| Size::Field(tidy_name(text)), Size::Fixed);
    let mut found = Vec::new();
    for node in parent.children().filter(|node| is(*node, "data") || is(*node, "struct")) {
        *allowed = allowed.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let shape = match is(node, "struct") {
            true => Shape::Struct(fields(node, maps, depth + 1, allowed)?),
            false => Shape::Value(Scalar {
                in_type: InType::named(local(node.attribute("inType")?))?,
                style: style(local(node.attribute("outType").unwrap_or_default())),
                length: node.attribute("length").map(size),
                map: node.attribute("map").and_then(|name| maps.get(name)).cloned(),
            }),
        };
        found.push(Field { name: tidy_name(node.attribute("name")?), shape, count: node.attribute("count").map(size) });
    }
    Some(with_distinct_names(found))
}

fn style(out_type: &str) -> Style {
    match out_type {
        "string" => Style::Character,
        "boolean" => Style::Boolean,
        "HexInt8" | "HexInt16" | "HexInt32" | "HexInt64" | "NTSTATUS" | "HResult" => Style::Hex,
        "Port" => Style::Port,
        "IPv4" => Style::Ipv4,
        "IPv6" => Style::Ipv6,
        "SocketAddress" => Style::SocketAddress,
        _ => Style::Plain,
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    const PROVIDER: &str = r#"<provider name="&who;" guid="{00000000-0000-0000-0000-000000000001}"/>"#;

    #[test]
    fn entities_are_never_resolved() {
        assert_eq!(parse(&PROVIDER.replace("&who;", "Shop")).unwrap()[0].name, "Shop");
        assert!(parse(&format!(r#"<!DOCTYPE provider [<!ENTITY who "Shop">]>{PROVIDER}"#)).is_err());
    }

    #[test]
    fn deep_nesting_is_refused_however_it_is_disguised() {
        for opening in ["<a>", r#"<a b="/>">"#, "<a><!-- </a> -->", "<a><![CDATA[</a>]]>"] {
            assert!(parse(&opening.repeat(200_000)).unwrap_err().contains("nested"), "{opening}");
        }
    }
}
