//! `LIKE` and regular expressions. Each pattern is first rewritten for the regex crate: once, if it is a constant.

use regex::{Captures, Regex};

use super::*;

/// With the second argument compiled.
fn with_pattern(row: &Row, apply: impl FnOnce(&Regex) -> Outcome) -> Outcome {
    polars_utils::regex_cache::with_regex_cache(|cache| apply(cache.compile(row.text(1)).map_err(Error::query)?))
}

fn is_match(text: Term, pattern: Term) -> Term {
    Term::by_row("matches", Kind::Flag, [text, pattern], |row| with_pattern(row, |it| gives(it.is_match(row.text(0)))))
}

pub fn like(text: Term, pattern: Term, escape: Term, ignores_case: bool) -> Result<Term> {
    let mut sides = super::named("contains")?.fitted("LIKE", vec![text, pattern])?;
    if ignores_case {
        sides = sides.into_iter().map(|side| call("lower", [side])).collect::<Result<_>>()?;
    }
    let pattern = Term::by_row("like", Kind::Text, [sides.remove(1), escape], |row| {
        let (mut letters, mut pattern) = (row.text(0).chars(), String::from("(?s)^"));
        while let Some(letter) = letters.next() {
            pattern += &match letter {
                _ if row.text(1).chars().eq([letter]) => match letters.next() {
                    Some(escaped) => regex::escape(&escaped.to_string()),
                    None => return mistake("a pattern of LIKE must not end in its ESCAPE character"),
                },
                '%' => ".*".into(),
                '_' => ".".into(),
                _ => regex::escape(&letter.to_string()),
            };
        }
        gives(pattern + "$")
    });
    Ok(is_match(sides.remove(0), pattern))
}

/// DuckDB's patterns are RE2's. There `\w` and its like know only ASCII, and brackets hold no operations on sets.
fn from_re2(row: &Row) -> Outcome {
    let mut pattern = String::new();
    for option in row.text(1).chars().filter(|option| *option != 'g') {
        pattern += match option {
            'i' => "(?i)",
            'c' => "(?-i)",
            's' => "(?s)",
            _ => refuse(format_args!("the option '{option}' of a pattern"), "Choose from i, c, s and g")?,
        };
    }
    let (mut rest, mut is_in_brackets) = (row.text(0), false);
    while let Some(letter) = rest.chars().next() {
        let length = match letter {
            '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            '[' if is_in_brackets && rest.starts_with("[:") => rest.find(":]").map_or(1, |end| end + 2),
            // A closing bracket that comes first is one of the characters.
            '[' if !is_in_brackets => ["[^]", "[]"].iter().find(|it| rest.starts_with(**it)).map_or(1, |it| it.len()),
            _ => letter.len_utf8(),
        };
        let token;
        (token, rest) = rest.split_at(length);
        pattern += match token {
            r"\d" => "[0-9]",
            r"\D" => "[^0-9]",
            r"\w" => "[[:word:]]",
            r"\W" => "[[:^word:]]",
            r"\s" => r"[\t\n\f\r ]",
            r"\S" => r"[^\t\n\f\r ]",
            r"\b" => r"(?-u:\b)",
            r"\B" => r"(?-u:\B)",
            r"\<" | r"\>" => &token[1..],
            "[" if is_in_brackets => r"\[",
            "&" => r"\&",
            "~" => r"\~",
            "-" if pattern.ends_with('-') => r"\-",
            _ => token,
        };
        is_in_brackets = letter == '[' || is_in_brackets && letter != ']';
    }
    gives(pattern)
}

/// The arguments with the second made ready, by the options if there are any at that place.
fn prepared(mut arguments: Vec<Term>, options: usize) -> Vec<Term> {
    let parts = [arguments[1].clone(), arguments.get(options).cloned().unwrap_or(Term::text(""))];
    arguments[1] = Term::by_row("re2", Kind::Text, parts, from_re2);
    arguments
}

pub fn matches(arguments: Vec<Term>) -> Result<Term> {
    let mut arguments = prepared(arguments, 2);
    Ok(is_match(arguments.remove(0), arguments.remove(0)))
}

pub fn extract(arguments: Vec<Term>) -> Result<Term> {
    Ok(Term::by_row("regexp_extract", Kind::Text, prepared(arguments, 3), |row| {
        let group = |found: Captures| Some(found.get(row.exact(2).try_into().ok()?)?.as_str().to_owned());
        with_pattern(row, |pattern| gives(pattern.captures(row.text(0)).and_then(group).unwrap_or_default()))
    }))
}

pub fn replace(arguments: Vec<Term>) -> Result<Term> {
    Ok(Term::by_row("regexp_replace", Kind::Text, prepared(arguments, 3), |row| {
        // The regex crate writes a group as `${1}`, where RE2 has `\1`.
        let (mut letters, mut replacement) = (row.text(2).chars(), String::new());
        while let Some(letter) = letters.next() {
            match (letter, if letter == '\\' { letters.next() } else { None }) {
                ('$', _) => replacement += "$$",
                (_, Some(digit @ '0'..='9')) => replacement.extend(['$', '{', digit, '}']),
                (_, None | Some('\\')) => replacement.push(letter),
                _ => return mistake(r"in a replacement, \ must come before a group's number or another \"),
            }
        }
        let limit = if row.text(3).contains('g') { 0 } else { 1 };
        with_pattern(row, |pattern| gives(pattern.replacen(row.text(0), limit, replacement).into_owned()))
    }))
}
