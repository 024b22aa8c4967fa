//! Finding the function that a user means.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::Profile;
use crate::analysis::{FunctionId, FunctionSearch, Naming, Note, Noted};
use crate::error::{Error, Result};

impl Profile<'_> {
    /// The functions, all of one name, that `FUNCTION` or `MODULE!FUNCTION` means. The closest way of matching wins.
    pub fn find_function(self, typed: &str) -> Result<Noted<Vec<FunctionId>>> {
        let names = self.names;
        let mut totals: BTreeMap<FunctionId, i64> = BTreeMap::new();
        for (_, function, sums) in self.by_function() {
            *totals.entry(function).or_default() += sums.total;
        }
        let search = FunctionSearch::new(names, typed);
        totals.retain(|&id, _| search.allows_module_of(id));
        let mut found = search.closest(totals.keys().copied());
        let distinct: BTreeSet<&str> = found.iter().map(|&id| names.function_name(id)).collect();
        let list = |ids: &mut Vec<FunctionId>| {
            ids.sort_by_key(|id| Reverse(totals.get(id)));
            let label = |&id: &FunctionId| format!("{}!{}", names.module_name(id), names.function_name(id));
            ids.iter().take(8).map(label).collect::<Vec<_>>()
        };
        let has_made_up_name = found.iter().any(|&id| names.functions[id].naming == Naming::BoundsOnly);
        match distinct.first() {
            None => {
                let mut named: Vec<_> = totals.keys().copied().filter(|&id| names.functions[id].is_named()).collect();
                let hint = match crate::text::suggestion(search.wanted, named.iter().map(|&id| names.function_name(id)))
                {
                    _ if named.is_empty() => "; no function has a name, so give --symbols FOLDER".into(),
                    hint if hint.is_empty() => format!("; the busiest are {}", list(&mut named).join(", ")),
                    hint => hint,
                };
                Err(Error::no_match(format!("no function on the selected stacks matches \"{typed}\"{hint}")))
            }
            Some(_) if distinct.len() > 1 || found.len() > 1 && has_made_up_name => Err(Error::no_match(format!(
                "\"{typed}\" matches {} functions; name one of {}",
                found.len(),
                list(&mut found).join(", ")
            ))),
            Some(_) if found.len() > 1 => {
                Ok(Noted { notes: vec![Note::CountedTogether(list(&mut found))], value: found })
            }
            Some(_) => Ok(Noted::plain(found)),
        }
    }
}
