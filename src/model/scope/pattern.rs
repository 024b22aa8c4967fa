//! Matching the names that users type.

use wildmatch::WildMatch;

/// A glob that ignores case, in which a file's extension is optional; or an id.
pub struct Pattern {
    glob: WildMatch,
    id: Option<u32>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        Self { glob: WildMatch::new(&text.to_lowercase()), id: text.parse().ok() }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.matches_lower_case(&name.to_lowercase())
    }

    pub fn matches_lower_case(&self, name: &str) -> bool {
        self.glob.matches(name)
            || [".exe", ".dll", ".sys"]
                .iter()
                .any(|end| name.strip_suffix(end).is_some_and(|stem| self.glob.matches(stem)))
    }

    pub(in crate::model) fn is_id(&self, id: Option<u32>) -> bool {
        self.id.is_some() && self.id == id
    }
}
