//! Reading the JSON that holds an event's fields.

use serde_json::Value;

use super::*;

/// What a cast converts.
pub fn scalar(json: &str) -> Option<Cell> {
    Some(match serde_json::from_str(json).ok()? {
        Value::Null => Cell::Null,
        Value::Bool(flag) => flag.into(),
        Value::String(text) => text.into(),
        Value::Number(number) => number.as_i128().map(Cell::Exact).or(number.as_f64().map(Cell::Real))?,
        Value::Array(_) | Value::Object(_) => return None,
    })
}

/// A negative index counts from the end.
fn item(list: &Value, index: i128) -> Option<&Value> {
    let items = list.as_array()?;
    items.get(usize::try_from(if index < 0 { items.len() as i128 + index } else { index }).ok()?)
}

/// Takes the first step of a path such as `.a."b c"[0]`, and gives the rest of the path.
fn step<'a, 'b>(value: &'a Value, path: &'b str) -> Option<(Option<&'a Value>, &'b str)> {
    if let Some(path) = path.strip_prefix('[') {
        let (index, rest) = path.split_once(']')?;
        return Some((item(value, index.replace("#-", "-").parse().ok()?), rest));
    }
    let path = path.strip_prefix('.')?;
    let (key, rest) = match path.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').filter(|(key, _)| !key.contains('\\'))?,
        None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
    };
    (!key.is_empty() && !path.starts_with('*')).then(|| (value.get(key), rest))
}

fn follow<'a>(mut value: &'a Value, whole_path: &str) -> Result<Option<&'a Value>> {
    let Some(mut path) = whole_path.strip_prefix('$') else {
        let is_pointer = whole_path.is_empty() || whole_path.starts_with('/');
        return Ok(if is_pointer { value.pointer(whole_path) } else { value.get(whole_path) });
    };
    while !path.is_empty() {
        (value, path) = match step(value, path) {
            Some((Some(next), rest)) => (next, rest),
            Some((None, _)) => return Ok(None),
            None => return refuse(format_args!("the JSON path {whole_path}"), "Name one value, as in $.a.b[0]"),
        };
    }
    Ok(Some(value))
}

/// As serde_json would, but with DuckDB's choice of when to use an exponent.
fn printed(value: &Value) -> String {
    match (value, value.as_f64().filter(|_| value.is_f64())) {
        (_, Some(number)) if number != 0.0 && !(1e-6..1e21).contains(&number.abs()) => format!("{number:e}"),
        (_, Some(number)) => format!("{number}{}", if number.fract() == 0.0 { ".0" } else { "" }),
        (Value::Array(items), _) => format!("[{}]", Vec::from_iter(items.iter().map(printed)).join(",")),
        (Value::Object(fields), _) => {
            let fields = fields.iter().map(|(key, value)| format!("{}:{}", Value::from(key.as_str()), printed(value)));
            format!("{{{}}}", Vec::from_iter(fields).join(","))
        }
        _ => value.to_string(),
    }
}

pub fn extract(row: &Row) -> Outcome {
    let Ok(whole) = serde_json::from_str(row.text(0)) else {
        return mistake(format_args!("'{:.60}' is not JSON", row.text(0)));
    };
    let found = match row.kinds[1] {
        Kind::Text => follow(&whole, row.text(1))?,
        kind if kind.is_whole() => item(&whole, row.exact(1)),
        kind => return mistake(format_args!("a JSON path is text or an index, not {}", kind.name())),
    };
    match (found, row.result) {
        (None, _) | (Some(Value::Null), Kind::Text) => Ok(Cell::Null),
        (Some(Value::String(text)), Kind::Text) => gives(text.as_str()),
        (Some(value), _) => gives(printed(value)),
    }
}
