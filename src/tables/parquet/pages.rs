//! Parquet pages for integers and text, which are nearly all of an export.
//!
//! polars' own encoders are built for size here, and with them an export takes half as long again. These write whole
//! bytes, and leave the squeezing to zstd.

use polars_arrow::array::{Array, Int64Array, Utf8ViewArray};
use polars_core::prelude::*;
use polars_parquet::parquet::CowBuffer;
use polars_parquet::parquet::encoding::uleb128;
use polars_parquet::parquet::page::{DataPage, DataPageHeader, DataPageHeaderV1, DictPage};
use polars_parquet::parquet::schema::types::PrimitiveType;
use polars_parquet::parquet::statistics::{BinaryStatistics, ParquetStatistics, PrimitiveStatistics};
use polars_parquet::write::{Descriptor, Encoding, Page, ParquetType};
use rustc_hash::FxHashMap;

/// Integers get a dictionary of their whole range if there are at least this many values for each entry of it.
const VALUES_FOR_EACH_ENTRY: usize = 8;
/// Parquet packs values in groups of this many.
const GROUP: usize = 8;

/// `None` for a column of any other type. `column` has one chunk.
pub fn encode(column: &Series, kind: &ParquetType) -> Option<Vec<Page>> {
    let ParquetType::PrimitiveType(kind) = kind else { return None };
    match column.dtype() {
        DataType::Int64 => Some(integers(column.i64().ok()?.downcast_get(0)?, kind)),
        DataType::String => Some(texts(column.str().ok()?.downcast_get(0)?, kind)),
        _ => None,
    }
}

fn integers(array: &Int64Array, kind: &PrimitiveType) -> Vec<Page> {
    let without_nulls: Vec<i64>;
    let values: &[i64] = if array.null_count() == 0 {
        array.values()
    } else {
        without_nulls = array.iter().flatten().copied().collect();
        &without_nulls
    };
    let (least, most) = (values.iter().copied().min(), values.iter().copied().max());
    let statistics = PrimitiveStatistics {
        primitive_type: kind.clone(),
        null_count: Some(array.null_count() as i64),
        distinct_count: None,
        min_value: least,
        max_value: most,
    };
    let mut bytes = which_are_present(array);
    match least.zip(most) {
        Some((least, most)) if most.abs_diff(least) < (values.len() / VALUES_FOR_EACH_ENTRY) as u64 => {
            let entries: Vec<_> = (least..=most).map(i64::to_le_bytes).collect();
            add_places(&mut bytes, values.iter().map(|value| (value - least) as u32), entries.len());
            vec![
                dictionary_page(entries.len(), entries.into_flattened()),
                data_page(array, kind, Encoding::RleDictionary, bytes, statistics.serialize()),
            ]
        }
        _ => {
            bytes.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            vec![data_page(array, kind, Encoding::Plain, bytes, statistics.serialize())]
        }
    }
}

fn texts(array: &Utf8ViewArray, kind: &PrimitiveType) -> Vec<Page> {
    let (mut known, mut entries) = (FxHashMap::<&str, u32>::default(), Vec::new());
    let mut places = Vec::with_capacity(array.len());
    // A view holds a short text, or says where a long one is. So equal views are equal texts, and are quicker to find.
    let mut by_view = FxHashMap::<u128, u32>::default();
    let mut last = None;
    for (row, view) in array.views().iter().enumerate() {
        if array.validity().is_some_and(|present| !present.get_bit(row)) {
            continue;
        }
        let find = || {
            let (text, next) = (array.value(row), known.len() as u32);
            *known.entry(text).or_insert_with(|| {
                entries.extend((text.len() as u32).to_le_bytes());
                entries.extend(text.as_bytes());
                next
            })
        };
        let place = match last {
            Some((same, place)) if same == view.as_u128() => place,
            _ => *by_view.entry(view.as_u128()).or_insert_with(find),
        };
        last = Some((view.as_u128(), place));
        places.push(place);
    }
    let statistics = BinaryStatistics {
        primitive_type: kind.clone(),
        null_count: Some(array.null_count() as i64),
        distinct_count: None,
        // Without these, the file's index would tell readers that the page holds only nulls.
        min_value: known.keys().min().map(|text| text.as_bytes().into()),
        max_value: known.keys().max().map(|text| text.as_bytes().into()),
    };
    let mut bytes = which_are_present(array);
    if places.is_empty() {
        return vec![data_page(array, kind, Encoding::Plain, bytes, statistics.serialize())];
    }
    add_places(&mut bytes, places.into_iter(), known.len());
    vec![
        dictionary_page(known.len(), entries),
        data_page(array, kind, Encoding::RleDictionary, bytes, statistics.serialize()),
    ]
}

/// The header of a run says how long it is, and in its lowest bit whether it is packed or one value repeated.
fn add_run_header(bytes: &mut Vec<u8>, length: usize, is_packed: bool) {
    let mut header = [0; 10];
    let size = uleb128::encode((length as u64) << 1 | u64::from(is_packed), &mut header);
    bytes.extend(&header[..size]);
}

/// The start of a data page, which Parquet calls its definition levels: a bit for each row, set unless it is null.
fn which_are_present(array: &dyn Array) -> Vec<u8> {
    let mut run = Vec::new();
    match array.validity() {
        Some(validity) => {
            add_run_header(&mut run, array.len().div_ceil(GROUP), true);
            run.extend(validity.chunks::<u8>());
            if !array.len().is_multiple_of(GROUP) {
                run.push(validity.chunks::<u8>().remainder());
            }
        }
        None => {
            add_run_header(&mut run, array.len(), false);
            run.push(1);
        }
    }
    [&(run.len() as u32).to_le_bytes(), run.as_slice()].concat()
}

/// Places in a dictionary of `entries`, as one packed run of one or two bytes each. Two bytes can number all the rows
/// of a piece.
fn add_places(bytes: &mut Vec<u8>, places: impl ExactSizeIterator<Item = u32>, entries: usize) {
    let width = if entries <= 1 << u8::BITS { 1 } else { 2 };
    let groups = places.len().div_ceil(GROUP);
    bytes.push(8 * width as u8);
    add_run_header(bytes, groups, true);
    let end = bytes.len() + groups * GROUP * width;
    match width {
        1 => bytes.extend(places.map(|place| place as u8)),
        _ => bytes.extend(places.flat_map(|place| (place as u16).to_le_bytes())),
    }
    bytes.resize(end, 0);
}

const _: () = assert!(crate::tables::pieces::ROWS_IN_A_PIECE <= 1 << u16::BITS);

fn dictionary_page(entries: usize, bytes: Vec<u8>) -> Page {
    Page::Dict(DictPage::new(CowBuffer::Owned(bytes), entries, false))
}

fn data_page(
    array: &dyn Array,
    kind: &PrimitiveType,
    encoding: Encoding,
    bytes: Vec<u8>,
    statistics: ParquetStatistics,
) -> Page {
    let header = DataPageHeader::V1(DataPageHeaderV1 {
        num_values: array.len() as i32,
        encoding: encoding.into(),
        definition_level_encoding: Encoding::Rle.into(),
        repetition_level_encoding: Encoding::Rle.into(),
        statistics: Some(statistics),
    });
    let descriptor = Descriptor { primitive_type: kind.clone(), max_def_level: 1, max_rep_level: 0 };
    Page::Data(DataPage::new(header, CowBuffer::Owned(bytes), descriptor, array.len()))
}
