//! Dataframes to and from Parquet. polars' own reader and writer would bring in every codec, and we use only one.

mod pages;

use std::io::{self, Cursor, Write};

use polars_buffer::Buffer;
use polars_core::prelude::*;
use polars_parquet::read::{
    BasicDecompressor, FileMetadata, PageReader, RowGroupMetadata, column_iter_to_arrays, infer_schema, read_metadata,
};
use polars_parquet::write::{
    CompressedPage, CompressionOptions, Compressor, DynIter, DynStreamingIterator, FileWriter, Page, ParquetType,
    StatisticsOptions, Version, WriteOptions, ZstdLevel, array_to_columns, fallible_streaming_iterator,
    get_dtype_encoding, to_parquet_schema,
};
use rayon::prelude::*;

use super::Pieces;

fn options() -> WriteOptions {
    WriteOptions {
        statistics: StatisticsOptions::default(),
        // The fastest level: compressing is a fifth of an export's time at the default one.
        compression: CompressionOptions::Zstd(ZstdLevel::try_new(1).ok()),
        version: Version::V1,
        data_page_size: None,
    }
}

/// Keeps the first failure to write, which polars would call a fault of the format.
struct Watched<'a> {
    out: &'a mut dyn Write,
    failure: Option<io::Error>,
}

impl Write for Watched<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write_all(bytes).map(|()| bytes.len()).map_err(|cause| self.failure.get_or_insert(cause).kind().into())
    }

    /// Whoever gave `out` flushes it.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct RowGroup {
    schema: ArrowSchema,
    height: usize,
    /// The pages of each column; a nested column has several such lists.
    leaves: Vec<Vec<CompressedPage>>,
}

impl RowGroup {
    fn encode(frame: &DataFrame) -> PolarsResult<Self> {
        let schema = frame.schema().to_arrow(CompatLevel::newest());
        let mut leaves = Vec::new();
        if frame.height() > 0 {
            for (column, kind) in frame.columns().iter().zip(to_parquet_schema(&schema)?.fields()) {
                for pages in encode_column(&column.as_materialized_series().rechunk(), kind)? {
                    let pages = Compressor::new_from_vec(pages.into_iter().map(Ok), options().compression, Vec::new());
                    leaves.push(pages.collect::<Result<_, _>>()?);
                }
            }
        }
        Ok(Self { schema, height: frame.height(), leaves })
    }

    fn write_to(&self, writer: &mut FileWriter<impl Write>) -> PolarsResult<()> {
        let leaves = self.leaves.iter().map(|pages| {
            Ok(DynStreamingIterator::new(fallible_streaming_iterator::convert(pages.iter().map(PolarsResult::Ok))))
        });
        if self.height == 0 { Ok(()) } else { writer.write(self.height as u64, DynIter::new(leaves)) }
    }
}

fn encode_column(column: &Series, kind: &ParquetType) -> PolarsResult<Vec<Vec<Page>>> {
    if let Some(pages) = pages::encode(column, kind) {
        return Ok(vec![pages]);
    }
    let array = column.to_arrow(0, CompatLevel::newest());
    let leaves = array_to_columns(&array, kind.clone(), options(), &get_dtype_encoding(array.dtype()))?;
    leaves.into_iter().map(Iterator::collect).collect()
}

/// Each piece becomes a row group.
pub fn write(pieces: Pieces, out: &mut dyn Write) -> io::Result<()> {
    let mut watched = Watched { out, failure: None };
    let written = write_groups(pieces, &mut watched);
    watched.failure.map_or(written, Err)
}

fn write_groups(pieces: Pieces, out: &mut dyn Write) -> io::Result<()> {
    // Only the first piece tells the schema, which the writer needs.
    let (mut out, mut writer) = (Some(out), None);
    let write = |group: RowGroup| {
        if let Some(out) = out.take() {
            writer = Some(FileWriter::try_new(out, group.schema.clone(), options()).map_err(io::Error::other)?);
        }
        writer.as_mut().map_or(Ok(()), |writer| group.write_to(writer).map_err(io::Error::other))
    };
    pieces.for_each(|frame| RowGroup::encode(&frame).map_err(io::Error::other), write)?;
    writer.map_or(Ok(()), |mut writer| writer.end(None).map(drop).map_err(io::Error::other))
}

/// A Parquet file in memory. Reading a damaged one may panic.
pub struct Reader {
    bytes: Buffer<u8>,
    metadata: FileMetadata,
    /// Those that are wanted.
    fields: Vec<ArrowField>,
}

impl Reader {
    pub fn new(bytes: Vec<u8>, is_wanted: impl Fn(&str) -> bool) -> PolarsResult<Self> {
        let metadata = read_metadata(&mut Cursor::new(&bytes))?;
        let fields = infer_schema(&metadata)?.iter_values().filter(|field| is_wanted(&field.name)).cloned().collect();
        Ok(Self { bytes: bytes.into(), metadata, fields })
    }

    fn column(&self, field: &ArrowField, groups: &[RowGroupMetadata]) -> PolarsResult<Column> {
        let mut series = Series::new_empty(field.name.clone(), &DataType::from_arrow_field(field));
        for group in groups {
            let leaves = group.columns_under_root_iter(&field.name).into_iter().flatten().map(|leaf| {
                let range = leaf.byte_range();
                let stored = self.bytes.clone().sliced(range.start as usize..range.end as usize);
                let pages = PageReader::new(Cursor::new(stored), leaf, Vec::new(), usize::MAX);
                (BasicDecompressor::new(pages, Vec::new()), &leaf.descriptor().descriptor.primitive_type)
            });
            let (pages, types) = leaves.unzip();
            let (arrays, _) = column_iter_to_arrays(pages, types, field.clone(), None)?;
            series.append_owned(Series::try_from((field, arrays))?)?;
        }
        Ok(series.rechunk().into_column())
    }

    pub fn whole(&self) -> PolarsResult<Vec<Column>> {
        self.fields.par_iter().map(|field| self.column(field, &self.metadata.row_groups)).collect()
    }

    pub fn piece_count(&self) -> usize {
        self.metadata.row_groups.len()
    }

    /// The columns of one row group.
    pub fn piece(&self, number: usize) -> PolarsResult<Vec<Column>> {
        let group = self.metadata.row_groups.get(number..=number).unwrap_or_default();
        self.fields.iter().map(|field| self.column(field, group)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polars_reads_back_every_shape_of_column() {
        for height in [0, 1, 7, 8, 9, 4_000, 70_001] {
            let ints = |name: &str, value: fn(i64) -> Option<i64>| {
                Column::new(name.into(), Vec::from_iter((0..height).map(value)))
            };
            let texts = |name: &str, value: fn(i64) -> Option<String>| {
                Column::new(name.into(), Vec::from_iter((0..height).map(value)))
            };
            let columns = vec![
                ints("one byte", |row| Some(row % 256 - 100)),
                ints("two bytes", |row| (row % 3 != 0).then_some(row % 257)),
                ints("extreme", |row| Some(if row % 2 == 0 { i64::MIN + row } else { i64::MAX - row })),
                ints("no number", |_| None),
                texts("few", |row| (row % 5 != 0).then(|| "é".repeat(row as usize % 20))),
                texts("distinct", |row| Some(row.to_string())),
                texts("no text", |_| None),
            ];
            // A slice begins in the middle of a byte of null flags.
            let frame = DataFrame::new(height as usize, columns).unwrap().slice(height.min(3) / 2, usize::MAX >> 1);
            let mut bytes = Vec::new();
            write(Pieces::of_frame(frame.clone()), &mut bytes).unwrap();
            let again = DataFrame::new_infer_height(Reader::new(bytes, |_| true).unwrap().whole().unwrap()).unwrap();
            assert!(again.equals_missing(&frame), "{height} rows");
        }
    }

    #[test]
    fn a_failure_to_write_keeps_its_cause() {
        let frame = DataFrame::new(1, vec![Column::new("a".into(), [1_i64])]).unwrap();
        let failure = write(Pieces::of_frame(frame), &mut [0; 20].as_mut_slice()).unwrap_err();
        assert_eq!(failure.kind(), io::ErrorKind::WriteZero);
    }
}
