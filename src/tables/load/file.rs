//! One table's Parquet file, of which no value is trusted.

use std::path::{Path, PathBuf};

use polars_arrow::bitmap::Bitmap;
use polars_core::prelude::*;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::manifest::{Manifest, checksum_text};
use crate::error::{Error, Result};
use crate::model::Span;
use crate::tables::parquet::Reader;

/// Some 36 years, which leaves room for the sums and shifts that the analysis does.
const LATEST: i64 = 1 << 60;

pub struct TableFile {
    path: PathBuf,
    frame: DataFrame,
}

pub const CHANGED: &str = "it has changed since it was written, and fails its checksum";

pub fn damaged(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::file(path, format_args!("this part of the export is damaged ({cause}); export the trace again"))
}

/// The bytes of one of an export's files, if they are those that were written.
pub fn read_checked(folder: &Path, manifest: &Manifest, name: &str) -> Result<Vec<u8>> {
    let path = folder.join(name);
    let bytes = std::fs::read(&path).map_err(|cause| Error::file(&path, cause))?;
    match manifest.checksums.get(name) {
        Some(checksum) if *checksum != checksum_text(xxh3_64(&bytes)) => Err(damaged(&path, CHANGED)),
        _ => Ok(bytes),
    }
}

/// `columns` has spaces between the names of those to read.
fn with_reader<T>(
    folder: &Path,
    manifest: &Manifest,
    table: &str,
    columns: &str,
    read: impl FnOnce(&Reader, &Path) -> Result<T>,
) -> Result<T> {
    let name = format!("{table}.parquet");
    let (bytes, path) = (read_checked(folder, manifest, &name)?, folder.join(&name));
    let is_wanted = |name: &str| columns.split_whitespace().any(|wanted| wanted == name);
    let read = || read(&Reader::new(bytes, is_wanted).map_err(|cause| damaged(&path, cause))?, &path);
    crate::panics::catch(read).ok_or_else(|| damaged(&path, "it is not valid Parquet"))?
}

impl TableFile {
    fn new(columns: PolarsResult<Vec<Column>>, path: &Path) -> Result<Self> {
        let columns = columns.map_err(|cause| damaged(path, cause))?;
        let frame = DataFrame::new_infer_height(columns).map_err(|_| damaged(path, "its columns differ in length"))?;
        Ok(Self { frame, path: path.into() })
    }

    /// Reads only `columns`, which have spaces between them.
    pub fn read(folder: &Path, manifest: &Manifest, table: &str, columns: &str) -> Result<Self> {
        with_reader(folder, manifest, table, columns, |reader, path| Self::new(reader.whole(), path))
    }

    /// For a table too long to hold whole. Its pieces are digested in parallel, a few at a time, and consumed in order.
    /// `consume` may say what is wrong with one.
    pub fn each_piece<T: Send>(
        folder: &Path,
        manifest: &Manifest,
        table: &str,
        columns: &str,
        digest: impl Fn(&Self) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> std::result::Result<(), &'static str> + Send,
    ) -> Result<()> {
        with_reader(folder, manifest, table, columns, |reader, path| {
            let (at_once, mut digested) = (2 * rayon::current_num_threads(), Vec::new());
            // The last turn has nothing left to digest.
            for first in (0..reader.piece_count() + at_once).step_by(at_once) {
                let next = (first..reader.piece_count().min(first + at_once)).into_par_iter();
                let consume_one = |piece: Result<T>| consume(piece?).map_err(|what| damaged(path, what));
                let (consumed, next) = rayon::join(
                    || digested.into_iter().try_for_each(consume_one),
                    || next.map(|piece| digest(&Self::new(reader.piece(piece), path)?)).collect(),
                );
                consumed?;
                digested = next;
            }
            Ok(())
        })
    }

    pub fn fault(&self, what: impl std::fmt::Display) -> Error {
        damaged(&self.path, what)
    }

    fn column<'a, T>(&'a self, name: &str, typed: fn(&'a Column) -> PolarsResult<T>) -> Result<T> {
        self.frame.column(name).and_then(typed).map_err(|cause| self.fault(format_args!("{name}: {cause}")))
    }

    /// For a column that earlier releases did not write.
    pub fn if_present<'a, T>(&'a self, name: &str, typed: fn(&'a Self, &str) -> Result<T>) -> Result<Option<T>> {
        self.has(name).then(|| typed(self, name)).transpose()
    }

    pub fn has(&self, name: &str) -> bool {
        self.frame.column(name).is_ok()
    }

    pub fn ints(&self, name: &str) -> Result<Ints<'_>> {
        let array = self.column(name, Column::i64)?.downcast_get(0);
        Ok(Ints { values: array.map_or(&[], |it| it.values()), is_valid: array.and_then(|it| it.validity()) })
    }

    /// For a column that has no nulls.
    pub fn all_ints(&self, name: &str) -> Result<&[i64]> {
        self.column(name, |column| column.i64()?.cont_slice())
    }

    pub fn addresses(&self, name: &str) -> Result<&UInt64Chunked> {
        self.column(name, Column::u64)
    }

    pub fn texts(&self, name: &str) -> Result<&StringChunked> {
        self.column(name, Column::str)
    }

    pub fn flags(&self, name: &str) -> Result<&BooleanChunked> {
        self.column(name, Column::bool)
    }

    pub fn spans(&self) -> Result<impl Fn(usize) -> Option<Span> + Sync> {
        let (start, end) = (self.ints("start_ns")?, self.ints("end_ns")?);
        Ok(move |row| Some(Span::new(start.time(row)?, end.time(row)?)).filter(|span| span.start <= span.end))
    }

    fn bad_row(&self, row: usize) -> Error {
        self.fault(format_args!("row {} has an impossible value", row + 1))
    }

    /// `make` gives nothing for a row that cannot be right.
    pub fn rows<T>(&self, mut make: impl FnMut(usize) -> Option<T>) -> Result<Vec<T>> {
        let mut rows = Vec::with_capacity(self.frame.height());
        for row in 0..self.frame.height() {
            rows.push(make(row).ok_or_else(|| self.bad_row(row))?);
        }
        Ok(rows)
    }

    /// Like [`TableFile::rows`], in the order of an id column, and with the new number of each id.
    pub fn numbered<T>(&self, id: &str, make: impl FnMut(usize) -> Option<T>) -> Result<(Vec<T>, Numbers)> {
        let ids = self.ints(id)?;
        let mut rows: Vec<(i64, T)> = self.rows(|row| ids.get(row))?.into_iter().zip(self.rows(make)?).collect();
        rows.sort_by_key(|(id, _)| *id);
        let numbers = Numbers::of(rows.iter().map(|(id, _)| *id).collect());
        if numbers.count() != rows.len() {
            return Err(self.fault(format_args!("a {id} is repeated")));
        }
        Ok((rows.into_iter().map(|(_, row)| row).collect(), numbers))
    }
}

#[derive(Clone, Copy)]
pub struct Ints<'a> {
    values: &'a [i64],
    is_valid: Option<&'a Bitmap>,
}

impl Ints<'_> {
    /// polars' own `get` is built for size, and would be a call for each value.
    #[inline]
    fn value(self, row: usize) -> Option<i64> {
        self.values.get(row).copied().filter(|_| self.is_valid.is_none_or(|bits| bits.get_bit(row)))
    }

    /// Nothing for a null, or a value that does not fit.
    #[inline]
    pub fn get<T: TryFrom<i64>>(self, row: usize) -> Option<T> {
        self.value(row)?.try_into().ok()
    }

    #[inline]
    pub fn time(self, row: usize) -> Option<i64> {
        self.value(row).filter(|time| (-LATEST..LATEST).contains(time))
    }

    /// For a column that may be null: the outer `None` is a value that `read` refuses.
    #[inline]
    pub fn optional<T>(self, row: usize, read: impl FnOnce(i64) -> Option<T>) -> Option<Option<T>> {
        self.value(row).map_or(Some(None), |value| read(value).map(Some))
    }
}

/// Renumbers stored ids from 0, in order. A cut export leaves gaps in them, and the model's ids must index lists.
#[derive(Default)]
pub struct Numbers {
    count: usize,
    /// Absent if there are no gaps, so that each id is its own number.
    of_ids: Option<FxHashMap<i64, usize>>,
}

impl Numbers {
    pub fn of(mut ids: Vec<i64>) -> Self {
        ids.sort_unstable();
        ids.dedup();
        let has_gaps = ids.iter().zip(0..).any(|(&id, number)| id != number);
        Self { count: ids.len(), of_ids: has_gaps.then(|| ids.into_iter().zip(0..).collect()) }
    }

    #[inline]
    pub fn get(&self, id: i64) -> Option<usize> {
        match &self.of_ids {
            Some(numbers) => numbers.get(&id).copied(),
            None => usize::try_from(id).ok().filter(|&number| number < self.count),
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }
}
