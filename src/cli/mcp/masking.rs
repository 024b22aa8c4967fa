//! Masking for an agent's own SQL, which could otherwise part a secret from the name that gives it away.

use crate::error::Result;
use crate::output::Mask;
use crate::query::{Options, Query, Report, Trace};

/// Masks the tables before the statement reads them. That takes time, so a column that it cannot read is left.
pub fn run(trace: &Trace, query: &Query, options: &Options, mask: &Mask) -> Result<Report> {
    if options.params.keeps_private {
        return trace.run(query, options);
    }
    let sql = query.sql.to_lowercase().replace("count(*)", "");
    let adjust = |table| mask.table(&table, |column| sql.contains('*') || sql.contains(column));
    trace.run_with(query, options, |question| query.frame_with(question, adjust))
}
