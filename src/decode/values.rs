//! One field of many events, kept no wider than it needs to be.

use crate::events::schema::Kind;
use crate::paged::Paged;

#[derive(Clone, Debug)]
pub enum Values {
    Bytes(Paged<u8>),
    Words(Paged<u32>),
    Longs(Paged<u64>),
}

impl Values {
    /// For a field as it is parsed, when a file or a driver is still a key or an address.
    pub fn for_parsed(kind: Kind) -> Self {
        match kind {
            Kind::Path { .. } | Kind::Driver => Self::Longs(Paged::default()),
            _ => Self::for_stored(kind),
        }
    }

    pub fn for_stored(kind: Kind) -> Self {
        match kind {
            Kind::Flag | Kind::LengthIfSet | Kind::Word(_) => Self::Bytes(Paged::default()),
            Kind::Number | Kind::Text | Kind::Path { .. } | Kind::Driver | Kind::Cpu => Self::Words(Paged::default()),
            Kind::Stack | Kind::Thread | Kind::Process => Self::Words(Paged::default()),
            Kind::Status | Kind::Long | Kind::Address => Self::Longs(Paged::default()),
        }
    }

    #[inline]
    pub fn push(&mut self, value: u64) {
        match self {
            Self::Bytes(values) => values.push(value as u8),
            Self::Words(values) => values.push(value as u32),
            Self::Longs(values) => values.push(value),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> u64 {
        match self {
            Self::Bytes(values) => values[row].into(),
            Self::Words(values) => values[row].into(),
            Self::Longs(values) => values[row],
        }
    }

    #[inline]
    pub fn set(&mut self, row: usize, value: u64) {
        match self {
            Self::Bytes(values) => values[row] = value as u8,
            Self::Words(values) => values[row] = value as u32,
            Self::Longs(values) => values[row] = value,
        }
    }
}
