//! What a comparison compares.

use super::wording;
use crate::analysis::Params;
use crate::error::{Error, Result};
use crate::query::weighed::weighed_name;
use crate::query::{Query, built_ins};

/// The column that is compared.
#[derive(Clone)]
pub struct Measure {
    pub name: String,
    /// Nanoseconds in its unit, if it is a time.
    pub unit: Option<f64>,
    /// Whether it is a built-in query's count of events or bytes.
    pub is_count: bool,
}

impl Measure {
    pub fn of(query: &Query, params: &Params) -> Result<Self> {
        let Some(name) = query.header.measure.clone().filter(|_| !query.header.keys.is_empty()) else {
            let comparable = built_ins().filter(|query| query.header.measure.is_some());
            let mut names: Vec<_> = comparable.map(|query| query.name).collect();
            names.dedup();
            let remedy = match query.is_built_in {
                true => format!("these can: {}", names.join(", ")),
                false => "begin it with lines such as `-- keys: function, module` and `-- measure: self_ms`".into(),
            };
            return Err(Error::usage(format!("{} cannot be compared; {remedy}", query.title)));
        };
        let is_weighed = query.is_profile() && params.weight.is_some();
        let name = weighed_name(&name).filter(|_| is_weighed).map_or(name, Into::into);
        let unit = [("_ms", 1e6), ("_ns", 1.0)].into_iter().find(|(end, _)| name.ends_with(end)).map(|(_, unit)| unit);
        Ok(Self { name, unit, is_count: query.is_built_in && unit.is_none() })
    }

    pub fn column(&self, prefix: &str) -> String {
        match self.unit {
            Some(_) => format!("{prefix}_ms"),
            None if self.is_count && self.name.ends_with("_bytes") => format!("{prefix}_bytes"),
            None => format!("{prefix}_{}", self.name),
        }
    }

    /// An amount as the columns give it.
    pub fn shown(&self, value: f64) -> f64 {
        match self.unit {
            Some(_) => value / 1e6,
            None if self.is_count => value.round(),
            None => value,
        }
    }

    /// Two amounts in words, with the digits that it takes to show their difference.
    pub fn told_apart(&self, values: [f64; 2]) -> [String; 2] {
        if self.unit.is_some() { wording::durations(values) } else { wording::numbers(values.map(|it| self.shown(it))) }
    }
}
