//! A long table as pieces that are built a few at a time, so that writing it takes little memory.

use std::io;

use polars_core::prelude::DataFrame;
use rayon::prelude::*;

use super::Described;
use crate::error::{Error, Result};

/// Also the size of a row group in Parquet.
pub(super) const ROWS_IN_A_PIECE: usize = 1 << 16;

/// Builds one piece, on any thread.
type Job<'a> = Box<dyn FnOnce() -> Result<Described> + Send + 'a>;

/// There is always at least one, though it may have no rows.
pub struct Pieces<'a>(Box<dyn Iterator<Item = Job<'a>> + 'a>);

impl<'a> Pieces<'a> {
    /// `build` makes a table of any run of `rows`.
    pub(super) fn new<R: Send + 'a>(
        rows: impl Iterator<Item = R> + 'a,
        build: impl Fn(&[R]) -> Result<Described> + Clone + Send + 'a,
    ) -> Self {
        let (mut rows, mut is_first) = (rows.fuse(), true);
        Self(Box::new(std::iter::from_fn(move || {
            let run: Vec<R> = rows.by_ref().take(ROWS_IN_A_PIECE).collect();
            let build = build.clone();
            let is_piece = is_first || !run.is_empty();
            is_first = false;
            is_piece.then(|| Box::new(move || build(&run)) as Job)
        })))
    }

    pub fn of_frame(frame: DataFrame) -> Self {
        Self(Box::new((0..frame.height().max(1)).step_by(ROWS_IN_A_PIECE).map(move |first_row| {
            let frame = frame.slice(first_row as i64, ROWS_IN_A_PIECE);
            Box::new(|| Ok(Described { frame, descriptions: Vec::new() })) as Job
        })))
    }

    /// As many pieces as there are threads to build them.
    fn next_jobs(&mut self) -> Option<Vec<Job<'a>>> {
        Some(Vec::from_iter(self.0.by_ref().take(rayon::current_num_threads()))).filter(|jobs| !jobs.is_empty())
    }

    /// Pieces are built and prepared in parallel, and then consumed in order.
    pub fn for_each<T: Send>(
        mut self,
        prepare: impl Fn(DataFrame) -> io::Result<T> + Sync,
        mut consume: impl FnMut(T) -> io::Result<()>,
    ) -> io::Result<()> {
        while let Some(jobs) = self.next_jobs() {
            let prepared = jobs.into_par_iter().map(|job| prepare(job().map_err(io::Error::other)?.frame));
            prepared.collect::<Vec<_>>().into_iter().try_for_each(|piece| consume(piece?))?;
        }
        Ok(())
    }

    pub(super) fn whole(mut self) -> Result<Described> {
        let mut pieces = Vec::new();
        while let Some(jobs) = self.next_jobs() {
            pieces.extend(jobs.into_par_iter().map(|job| job()).collect::<Result<Vec<_>>>()?);
        }
        let mut pieces = pieces.into_iter();
        let mut whole = pieces.next().ok_or_else(|| Error::query("a table has no pieces"))?;
        for piece in pieces {
            whole.frame.vstack_mut_owned(piece.frame).map_err(Error::query)?;
        }
        Ok(whole)
    }
}
