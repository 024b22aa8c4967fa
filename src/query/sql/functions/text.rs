//! Functions of text. Places count characters, from 1.

use super::*;

/// Each letter stays one letter, whatever stands around it.
pub fn lower(text: &str) -> String {
    text.chars().filter_map(|letter| letter.to_lowercase().next()).collect()
}

pub fn upper(text: &str) -> String {
    let capital = |letter: char| match letter.to_uppercase() {
        _ if letter == 'ß' => 'ẞ',
        mut capitals if capitals.len() == 1 => capitals.next().unwrap_or(letter),
        _ => letter,
    };
    text.chars().map(capital).collect()
}

/// The arguments from `first` on that are not null.
pub fn joined(row: &Row, first: usize, separator: &str) -> String {
    let values = row.cells.iter().zip(&row.kinds).skip(first).filter(|(cell, _)| **cell != Cell::Null);
    Vec::from_iter(values.map(|(cell, kind)| casts::printed(cell, *kind))).join(separator)
}

pub fn with_separator(row: &Row) -> Outcome {
    Ok(row.cells[0].text().map_or(Cell::Null, |separator| joined(row, 1, separator).into()))
}

pub fn position(row: &Row) -> Outcome {
    gives(row.text(0).split_once(row.text(1)).map_or(0, |(before, _)| before.chars().count() + 1))
}

fn length(row: &Row) -> i128 {
    row.text(0).chars().count() as i128
}

/// Of the first argument, counting from 0. Either end may lie outside it.
fn slice(row: &Row, start: i128, end: i128) -> String {
    let [start, end] = [start, end].map(|place| place.clamp(0, u32::MAX.into()) as usize);
    row.text(0).chars().take(end).skip(start).collect()
}

/// A negative start counts from the end, and a negative count goes backwards.
pub fn substring(row: &Row) -> Outcome {
    let start = if row.exact(1) < 0 { length(row) + row.exact(1) } else { row.exact(1) - 1 };
    let end = if row.cells.len() > 2 { start.saturating_add(row.exact(2)) } else { i128::MAX };
    gives(slice(row, start.min(end), start.max(end)))
}

pub fn left(row: &Row) -> Outcome {
    gives(slice(row, 0, if row.exact(1) < 0 { length(row) + row.exact(1) } else { row.exact(1) }))
}

pub fn right(row: &Row) -> Outcome {
    let start = if row.exact(1) < 0 { row.exact(1).saturating_neg() } else { length(row) - row.exact(1) };
    gives(slice(row, start, i128::MAX))
}

pub fn split_part(row: &Row) -> Outcome {
    let (text, separator, number) = (row.text(0), row.text(1), row.exact(2));
    // An empty separator gives the letters, and nothing before or after them.
    let parts = Vec::from_iter(text.split(separator).filter(|part| !separator.is_empty() || !part.is_empty()));
    let place = usize::try_from(if number < 0 { parts.len() as i128 + number } else { number - 1 });
    gives(place.ok().and_then(|place| parts.get(place).copied()).unwrap_or_default())
}

pub fn replace(row: &Row) -> Outcome {
    if row.text(1).is_empty() { gives(row.text(0)) } else { gives(row.text(0).replace(row.text(1), row.text(2))) }
}

/// Unless the characters are given, they are the spaces. Tabs and line ends stay.
pub fn is_trimmed(row: &Row) -> impl Fn(char) -> bool {
    |it| match row.cells.get(1) {
        Some(_) => row.text(1).contains(it),
        None => it.is_whitespace() && !it.is_control() && !matches!(it, '\u{2028}' | '\u{2029}'),
    }
}
