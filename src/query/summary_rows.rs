//! The summary as rows.

use polars_core::prelude::{Column, DataFrame, IdxCa, IdxSize};

use super::{Report, Summary, rows};
use crate::error::{Error, Result};

impl Summary {
    /// Each row has a `topic` and a `text`. Those of the topic `finding` also have the columns of `findings`.
    pub fn report(&self) -> Result<Report> {
        let plain = |topic: &str, text: &String| (topic.to_lowercase(), text.clone(), None);
        let findings =
            (0..).zip(rows(&self.findings)).map(|(place, row)| ("finding".into(), Summary::sentence(row), Some(place)));
        let lines: Vec<(String, String, Option<IdxSize>)> = (findings.chain([plain("verdict", &self.verdict)]))
            .chain(self.remarks.iter().map(|remark| plain("finding", remark)))
            .chain(self.about.iter().map(|(label, line)| plain(label, line)))
            .chain(self.next.iter().map(|(arguments, _)| plain("next", arguments)))
            .collect();
        let places: IdxCa = lines.iter().map(|(.., place)| *place).collect();
        let mut columns = vec![
            Column::new("topic".into(), Vec::from_iter(lines.iter().map(|(topic, ..)| topic.as_str()))),
            Column::new("text".into(), Vec::from_iter(lines.iter().map(|(_, text, _)| text.as_str()))),
        ];
        columns.extend(self.findings.take(&places).map_err(Error::query)?.into_columns());
        let frame = DataFrame::new(lines.len(), columns).map_err(Error::query)?;
        Ok(Report { frame, warnings: self.warnings.clone(), ..Report::default() })
    }
}
