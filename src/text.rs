//! Small things about text that several stages need.

use std::path::Path;

use crate::error::{Error, Result};

/// An enum whose every value has a word, by which tables and options name it.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $word:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $name { $($(#[$variant_doc])* $variant),* }

        #[allow(dead_code, reason = "not every such enum needs its lists")]
        impl $name {
            /// In the order of the values.
            pub const NAMES: &[&str] = &[$($word),*];
            pub const ALL: [Self; Self::NAMES.len()] = [$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }
        }
    };
}
pub(crate) use named_enum;

pub const NOT_UTF8: &str = "it has characters that are not UTF-8; save it as UTF-8";

/// A text file as any editor saves it: UTF-8, or UTF-16 with a byte-order mark. Every kind of line end becomes `\n`.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::io(path, cause))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

/// `; did you mean X?` for the one of `known` that `typed` is most likely a slip for, or nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed = typed.to_lowercase();
    let scored = known.into_iter().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    let nearest = scored.filter(|(score, _)| *score > 0.78).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map_or(String::new(), |(_, name)| format!("; did you mean {name}?"))
}

/// `1234567.89` with one decimal is `1,234,567.9`.
pub fn grouped(number: f64, decimals: usize) -> String {
    let plain = format!("{:.decimals$}", number.abs());
    let (whole, fraction) = plain.split_at(plain.find('.').unwrap_or(plain.len()));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let is_negative = number < 0.0 && plain.contains(|digit| ('1'..='9').contains(&digit));
    format!("{}{}{fraction}", if is_negative { "-" } else { "" }, groups.join(","))
}

/// A length of time for a sentence: `0.25 ms`, `180 ms`, `17.2 s`.
pub fn duration(ms: f64) -> String {
    match ms.abs() {
        ..1.0 => format!("{} ms", grouped(ms, 2)),
        ..10.0 => format!("{} ms", grouped(ms, 1)),
        ..10_000.0 => format!("{} ms", grouped(ms, 0)),
        _ => format!("{} s", grouped(ms / 1000.0, 1)),
    }
}

/// `once`, `twice`, `1,200 times`.
pub fn times(count: usize) -> String {
    match count {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{} times", grouped(count as f64, 0)),
    }
}

/// `a, b and c`, or with more than `most` of them, `a, b and 3 more`.
pub fn in_words(mut items: Vec<String>, most: usize) -> String {
    if items.len() > most {
        let more = items.drain(most - 1..).count();
        items.push(format!("{} more", grouped(more as f64, 0)));
    }
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `std::vector<int>::size()` as `std::vector<…>::size()`.
pub fn without_templates(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0_u32);
    for c in name.chars() {
        let is_operator = depth == 0 && short.trim_end_matches(['<', '>', '-', '=']).ends_with("operator");
        match c {
            // A leading bracket is Rust's `<T as Trait>`, which is the name itself.
            '<' if !is_operator && !short.is_empty() => depth += 1,
            '>' if depth > 0 => {
                depth -= 1;
                short.push_str(if depth == 0 { "<…>" } else { "" });
            }
            _ if depth == 0 => short.push(c),
            _ => {}
        }
    }
    if depth == 0 { short } else { name.to_owned() }
}

/// A word of a suggested command, safe to paste into a shell.
pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "._-+/:".contains(c) || cfg!(windows) && c == '\\';
    match word.chars().all(is_plain) {
        true => word.to_owned(),
        false if cfg!(windows) => format!("\"{}\"", word.replace(['"', '$', '`', '%'], "?")),
        false => shlex::try_quote(word).map_or_else(|_| "?".into(), Into::into),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn template_arguments_go_and_operators_stay() {
        assert_eq!(without_templates("map<int, list<T>>::find(key<T>)"), "map<…>::find(key<…>)");
        assert_eq!(without_templates("a<b>::operator<<(c<d>)"), "a<…>::operator<<(c<…>)");
        assert_eq!(without_templates("a < b"), "a < b");
    }

    #[test]
    fn numbers_are_grouped_after_rounding() {
        assert_eq!(grouped(999_999.96, 1), "1,000,000.0");
        assert_eq!(grouped(-1234.0, 0), "-1,234");
        assert_eq!(grouped(-0.01, 1), "0.0");
    }
}
