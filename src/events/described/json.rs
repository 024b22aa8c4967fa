//! A payload's fields as a JSON object.

use std::fmt::{Display, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use super::layout::{Derived, Field, Layout, Number, Scalar, Shape, Size, Style};
use super::value::{self, InType, Value};
use crate::etl::Fields;

/// An array of empty structs takes no bytes, so only a limit on the text bounds the work.
const FREE_TEXT: usize = 4 << 10;
const TEXT_FOR_EACH_BYTE: usize = 128;

/// Appends to `out`, and gives how many bytes were left over. `None`, with nothing appended, if the payload does not
/// fit the layout.
pub fn write_fields(layout: &Layout, payload: Fields, out: &mut String) -> Option<usize> {
    let start = out.len();
    let limit = start + FREE_TEXT + TEXT_FOR_EACH_BYTE * payload.rest().len();
    let mut writer = Writer { payload, out, limit, numbers: Vec::new() };
    let written = writer.object(&layout.fields, layout.may_end_early, layout.derived);
    let rest = if layout.ignores_rest { &[] } else { writer.payload.rest() };
    if written.is_none() {
        out.truncate(start);
    } else if !rest.is_empty() {
        // The rest becomes the object's last field.
        out.pop();
        let comma = if layout.fields.is_empty() { "" } else { "," };
        add(out, format_args!(r#"{comma}"{UNDECODED}":"{}"}}"#, Hex(rest)));
    }
    written.map(|()| rest.len())
}

/// What is left of the payload after each of these fields, for as long as it fits them.
pub(super) fn rests<'a>(fields: &'a [Field], payload: Fields<'a>) -> Vec<Fields<'a>> {
    let limit = FREE_TEXT + TEXT_FOR_EACH_BYTE * payload.rest().len();
    let mut writer = Writer { payload, out: &mut String::new(), limit, numbers: Vec::new() };
    fields.iter().map_while(|field| writer.field(field, "").map(|()| writer.payload)).collect()
}

/// The field for a payload that cannot be read, or for what is left of one.
pub const UNDECODED: &str = "undecoded_bytes";

/// For a payload that cannot be read as fields.
pub fn write_bytes(payload: &[u8], out: &mut String) {
    match payload {
        [] => out.push_str("{}"),
        _ => add(out, format_args!(r#"{{"{UNDECODED}":"{}"}}"#, Hex(payload))),
    }
}

fn add(out: &mut String, text: impl Display) {
    // Writing to a `String` cannot fail.
    let _ = write!(out, "{text}");
}

struct Hex<'a>(&'a [u8]);

impl Display for Hex<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

struct Writer<'a, 'o> {
    payload: Fields<'a>,
    out: &'o mut String,
    limit: usize,
    /// The integers so far, one of which may be a later field's size.
    numbers: Vec<Number<'a>>,
}

impl<'a> Writer<'a, '_> {
    fn object(&mut self, fields: &'a [Field], may_end_early: bool, derived: &[Derived]) -> Option<()> {
        let known = self.numbers.len();
        self.out.push('{');
        for (place, field) in fields.iter().enumerate() {
            if may_end_early && place > 0 && self.payload.rest().is_empty() {
                break;
            }
            self.field(field, if place == 0 { "" } else { "," })?;
        }
        for Derived { name, value } in derived {
            add(self.out, format_args!(r#","{name}":{}"#, value(&self.numbers)));
        }
        self.out.push('}');
        self.numbers.truncate(known);
        Some(())
    }

    fn field(&mut self, field: &'a Field, separator: &str) -> Option<()> {
        if let Shape::Padding { narrow, wide } = field.shape {
            return self.payload.skip(if self.payload.pointer_size() == 8 { wide } else { narrow }.into()).map(drop);
        }
        self.out.push_str(separator);
        self.text(&field.name);
        self.out.push(':');
        match &field.count {
            Some(count) => self.array(field, count)?,
            None => {
                let number = self.one(&field.shape)?;
                self.numbers.extend(number.map(|value| Number { field: &field.name, value }));
            }
        }
        Some(())
    }

    fn size(&mut self, size: &Size) -> Option<usize> {
        match size {
            Size::Fixed(size) => Some((*size).into()),
            Size::Prefixed => self.payload.u16().map(usize::from),
            Size::Field(name) => self.numbers.iter().rfind(|known| known.field == name)?.value.try_into().ok(),
        }
    }

    fn array(&mut self, field: &'a Field, count: &Size) -> Option<()> {
        let count = self.size(count)?;
        if let Shape::Value(Scalar { in_type: unit @ (InType::U8 | InType::U16), style: Style::Character, .. }) =
            field.shape
        {
            let as_text = if unit == InType::U8 { InType::TEXT } else { InType::WIDE_TEXT };
            let text = value::read(as_text, Some(count), &mut self.payload)?;
            return self.plain(text);
        }
        self.out.push('[');
        for place in 0..count {
            self.out.push_str(if place == 0 { "" } else { "," });
            self.one(&field.shape)?;
        }
        self.out.push(']');
        Some(())
    }

    /// Gives the value if it is an integer.
    fn one(&mut self, shape: &'a Shape) -> Option<Option<u64>> {
        if self.out.len() > self.limit {
            return None;
        }
        let scalar = match shape {
            Shape::Struct(fields) => return self.object(fields, false, &[]).map(|()| None),
            Shape::Value(scalar) => scalar,
            Shape::Padding { .. } => return None,
        };
        let length = match &scalar.length {
            Some(length) => Some(self.size(length)?),
            None => (scalar.style == Style::Ipv6 && scalar.in_type == InType::BINARY).then_some(16),
        };
        let value = value::read(scalar.in_type, length, &mut self.payload)?;
        let name = scalar.map.as_ref().zip(value.bits()).and_then(|(map, bits)| map.name(bits));
        match name.or_else(|| address(scalar.style, value)) {
            Some(text) => self.text(&text),
            None => self.plain(styled(scalar.style, value))?,
        }
        Some(value.bits())
    }

    fn text(&mut self, text: &str) {
        if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            add(self.out, serde_json::Value::from(text));
        } else {
            self.out.extend(["\"", text, "\""]);
        }
    }

    fn plain(&mut self, value: Value) -> Option<()> {
        match value {
            Value::Null => self.out.push_str("null"),
            Value::Signed(number, _) => add(self.out, number),
            Value::Unsigned(number) => add(self.out, number),
            Value::Hex(number) => add(self.out, format_args!("\"{number:#x}\"")),
            Value::Single(number) if number.is_finite() => add(self.out, format_args!("{number:?}")),
            Value::Double(number) if number.is_finite() => add(self.out, format_args!("{number:?}")),
            // JSON has no number for these.
            Value::Single(number) => self.text(&number.to_string()),
            Value::Double(number) => self.text(&number.to_string()),
            Value::Boolean(flag) => add(self.out, flag),
            Value::WideText(bytes) => {
                let units = bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes);
                let characters = char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER));
                self.text(characters.collect::<String>().trim_end_matches('\0'));
            }
            Value::Text(bytes) => self.text(String::from_utf8_lossy(bytes).trim_end_matches('\0')),
            Value::Bytes(bytes) => add(self.out, format_args!("\"{}\"", Hex(bytes))),
            Value::Guid(guid) => add(self.out, format_args!("\"{guid}\"")),
            Value::FileTime(ticks) => self.text(&file_time(ticks)),
            Value::SystemTime(bytes) => self.text(&system_time(Fields::new(bytes))?),
            Value::Sid(bytes) => self.text(&sid(Fields::new(bytes))?),
        }
        Some(())
    }
}

fn styled(style: Style, value: Value) -> Value {
    match (style, value.bits()) {
        (Style::Hex, Some(bits)) => Value::Hex(bits),
        (Style::Boolean, Some(bits)) => Value::Boolean(bits != 0),
        (Style::Port, Some(bits)) => Value::Unsigned((bits as u16).swap_bytes().into()),
        _ => value,
    }
}

fn address(style: Style, value: Value) -> Option<String> {
    const IPV4_FAMILY: u16 = 2;
    const IPV6_FAMILY: u16 = 23;
    match (style, value) {
        (Style::Ipv4, _) => Some(Ipv4Addr::from(u32::try_from(value.bits()?).ok()?.to_le_bytes()).to_string()),
        (Style::Ipv6, Value::Bytes(bytes)) => Some(Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_string()),
        (Style::SocketAddress, Value::Bytes(bytes)) => {
            let mut fields = Fields::new(bytes);
            let (family, port) = (fields.u16()?, fields.u16()?.swap_bytes());
            match family {
                IPV4_FAMILY => Some(SocketAddr::from((fields.array::<4>()?, port)).to_string()),
                IPV6_FAMILY => Some(SocketAddr::from((fields.skip(4)?.array::<16>()?, port)).to_string()),
                _ => None,
            }
        }
        _ => None,
    }
}

/// From 100 ns since 1601. A time after the year 9999 is no date, and stays a number.
fn file_time(ticks: u64) -> String {
    let since_1601 = std::time::Duration::new(ticks / 10_000_000, (ticks % 10_000_000) as u32 * 100);
    let time = jiff::civil::date(1601, 1, 1).at(0, 0, 0, 0).checked_add(since_1601);
    time.map_or_else(|_| ticks.to_string(), |time| format!("{time:.7}Z"))
}

/// It does not say which time zone it is in.
fn system_time(mut fields: Fields) -> Option<String> {
    let (year, month, day) = (fields.u16()?, fields.u16()?, fields.skip(2)?.u16()?);
    let (hour, minute, second, ms) = (fields.u16()?, fields.u16()?, fields.u16()?, fields.u16()?);
    Some(format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{ms:03}"))
}

fn sid(mut fields: Fields) -> Option<String> {
    let revision = fields.u8()?;
    let authority = fields.skip(1)?.bytes(6)?.iter().fold(0_u64, |sum, &byte| sum << 8 | u64::from(byte));
    let parts: String = std::iter::from_fn(|| fields.u32()).map(|part| format!("-{part}")).collect();
    Some(format!("S-{revision}-{authority}{parts}"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn file_times_cross_leap_days_and_centuries() {
        let unix = |seconds: u64| super::file_time((seconds + 11_644_473_600) * 10_000_000);
        assert_eq!(super::file_time(1), "1601-01-01T00:00:00.0000001Z");
        assert_eq!(unix(951_868_799), "2000-02-29T23:59:59.0000000Z");
        assert_eq!(unix(978_307_199), "2000-12-31T23:59:59.0000000Z");
        assert_eq!(unix(4_107_542_400), "2100-03-01T00:00:00.0000000Z");
    }
}
