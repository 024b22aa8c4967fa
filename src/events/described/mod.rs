//! Applications' own events, whose layouts come from the trace and not from us.
//!
//! Three formats describe them: TraceLogging, instrumentation manifests, and the schemas that merging adds. Each is
//! parsed into a [`Layout`], by which a payload is read.

mod catalog;
mod glob;
mod identity;
mod json;
mod layout;
pub mod manifest;
pub mod merged;
pub mod providers;
mod runtime;
pub mod tracelogging;
mod value;

pub use catalog::{Catalog, EventType, Meaning, Role};
pub use glob::EventGlob;
pub use identity::Identity;
pub use json::{UNDECODED, write_bytes, write_fields};

/// Reads `schema` in each of the three formats, and `payload` by each layout found. Gives the fields of those that fit.
#[cfg(any(fuzzing, test))]
pub fn exercise(schema: &[u8], payload: &[u8]) -> Vec<String> {
    tracelogging::provider_name(schema);
    manifest::Chunk::parse(schema);
    let providers = manifest::parse(&String::from_utf8_lossy(schema)).unwrap_or_default();
    let in_manifest = providers.into_iter().flat_map(|provider| provider.events).map(|event| event.layout);
    let map = merged::value_map(payload).or(merged::value_map(schema)).map(|(_, _, map)| std::sync::Arc::new(map));
    let merged = merged::event(schema, &|_, _| map.clone()).map(|(_, event)| event.layout);
    let mut texts = Vec::new();
    for layout in in_manifest.take(8).chain(merged).chain(tracelogging::layout(schema, layout::START)) {
        for pointer_size in [4, 8] {
            let (payload, mut text) = (crate::etl::Fields::with_pointers(payload, pointer_size), String::new());
            texts.extend(write_fields(&layout, payload, &mut text).map(|_| text));
            layout.identity(payload, &layout.mask_of(&layout.identifying_names()));
        }
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_cut_anywhere_is_refused_or_gives_valid_json() {
        let schema = b"\0Go\0a\0\x07s\0\xd8\x02k\0\x01v\0\x0cz\0\x82\x23";
        // A schema begins with its size, which counts itself.
        let cut = |length: usize| [&(length as u16 + 2).to_le_bytes(), &schema[..length]].concat();
        assert!(tracelogging::layout(b"\x0a\0\0Go\0a\0\x07\0", 1).is_none(), "a field without a type");
        let texts: Vec<String> = (0..=schema.len()).flat_map(|length| exercise(&cut(length), &[0; 64])).collect();
        assert!(!texts.is_empty());
        for text in texts {
            assert!(serde_json::from_str::<serde_json::Value>(&text).is_ok(), "{text}");
        }
    }
}
