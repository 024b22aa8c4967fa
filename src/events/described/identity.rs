//! What in an event's payload tells one region from another.

use std::hash::Hasher;

use rustc_hash::{FxHashSet, FxHasher};

use super::layout::{Layout, Scalar, Shape, Size};
use super::{json, value};
use crate::etl::Fields;

/// Hashes of the fields that may tell one region from another, whatever their order. Each is 0 only if there are none.
#[derive(Clone, Copy, Default)]
pub struct Identity {
    pub ids: u32,
    pub texts: u32,
}

impl Layout {
    pub fn identifying_names(&self) -> FxHashSet<String> {
        self.fields.iter().filter(|field| field.may_identify()).map(|field| field.name.clone()).collect()
    }

    /// For each field up to the last that has one of these names, whether it has.
    pub fn mask_of(&self, names: &FxHashSet<String>) -> Vec<bool> {
        let mut mask: Vec<bool> = self.fields.iter().map(|it| it.may_identify() && names.contains(&it.name)).collect();
        mask.truncate(mask.iter().rposition(|&is_named| is_named).map_or(0, |last| last + 1));
        mask
    }

    /// Of the fields in `mask`.
    #[inline]
    pub fn identity(&self, payload: Fields, mask: &[bool]) -> Identity {
        let (mut identity, mut rest, mut rests) = (Identity::default(), payload, None);
        for (place, (field, &is_wanted)) in self.fields.iter().zip(mask).enumerate() {
            let plain = match (&field.shape, &field.count) {
                (Shape::Value(Scalar { length: None, in_type, .. }), None) => Some((*in_type, None)),
                (Shape::Value(Scalar { length: Some(Size::Fixed(length)), in_type, .. }), None) => {
                    Some((*in_type, Some((*length).into())))
                }
                _ => None,
            };
            let mut hasher = FxHasher::with_seed(1);
            if let Some((in_type, length)) = plain {
                let Some(value) = value::read(in_type, length, &mut rest) else { break };
                if is_wanted {
                    value.hash_into(&mut hasher);
                }
            } else {
                // The size of an array or a struct is found only by reading it, with every field before it.
                let rests = rests.get_or_insert_with(|| json::rests(&self.fields, payload));
                let Some(&after) = rests.get(place) else { break };
                hasher.write(&rest.rest()[..rest.rest().len().saturating_sub(after.rest().len())]);
                rest = after;
            }
            if let (true, Shape::Value(scalar)) = (is_wanted, &field.shape) {
                // With its name, so that two fields that swap their values give another sum.
                let hash = xxhash_rust::xxh3::xxh3_64_with_seed(field.name.as_bytes(), hasher.finish());
                let sum = if scalar.in_type.is_text() { &mut identity.texts } else { &mut identity.ids };
                *sum = sum.wrapping_add(hash as u32).max(1);
            }
        }
        identity
    }
}
