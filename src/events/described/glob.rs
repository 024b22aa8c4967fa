//! How users name events and regions.

use wildmatch::WildMatch;

/// Ignores case. `Shop/Request/Start` is matched as that, without its provider, without its step, or by its provider.
/// A `|` stands between several globs.
pub struct EventGlob(Vec<WildMatch>);

impl EventGlob {
    pub fn new(text: &str) -> Self {
        Self(text.to_lowercase().split('|').map(WildMatch::new).collect())
    }

    pub fn matches(&self, provider: &str, event: &str) -> bool {
        let (provider, event) = (provider.to_lowercase(), event.to_lowercase());
        let task = event.rsplit_once('/').map_or(event.as_str(), |(task, _)| task);
        let matches = |name: &str| self.0.iter().any(|glob| glob.matches(name));
        let is_named = |name: &str| matches(name) || matches(&format!("{provider}/{name}"));
        is_named(&event) || is_named(task) || matches(&provider)
    }
}
