//! Names that were found before, as an export keeps them.

use rustc_hash::FxHashMap;

use super::{ImageSymbols, Symbol};

#[derive(Default)]
pub struct StoredImage {
    /// What the search came to; its own list of symbols is empty.
    pub report: ImageSymbols,
    pub by_rva: FxHashMap<u32, Vec<Symbol>>,
}

impl StoredImage {
    pub(super) fn resolve(&self, rvas: &[u32]) -> ImageSymbols {
        let symbols = rvas.iter().map(|rva| self.by_rva.get(rva).cloned().unwrap_or_default()).collect();
        ImageSymbols { symbols, ..self.report.clone() }
    }
}
