//! A code address, told apart from where its module happened to be loaded.

use crate::model::{ImageId, MethodId};

/// Two bits of kind, one for a return address, and 61 for an id and offset or a bare address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location(u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Image(ImageId, u32),
    /// Code that .NET or a JavaScript engine compiled at run time.
    Method(MethodId, u32),
    Unknown(u64),
}

impl Place {
    #[inline]
    pub(in crate::model) fn plus(self, bytes: u8) -> Self {
        match self {
            Self::Image(image, offset) => Self::Image(image, offset.saturating_add(bytes.into())),
            Self::Method(method, offset) => Self::Method(method, offset.saturating_add(bytes.into())),
            Self::Unknown(address) => Self::Unknown(address.saturating_add(bytes.into())),
        }
    }
}

const KIND_SHIFT: u32 = 62;
const IN_IMAGE: u64 = 0;
const IN_METHOD: u64 = 1;
const UNKNOWN: u64 = 2;
const RETURN: u64 = 1 << 61;
const REST: u64 = RETURN - 1;

impl Location {
    #[inline]
    pub fn new(place: Place, is_return: bool) -> Self {
        let bits = match place {
            Place::Image(image, offset) => (image.index() as u64) << 32 | u64::from(offset),
            Place::Method(method, offset) => {
                IN_METHOD << KIND_SHIFT | (method.index() as u64) << 32 | u64::from(offset)
            }
            Place::Unknown(address) => UNKNOWN << KIND_SHIFT | address & REST,
        };
        Self(bits | if is_return { RETURN } else { 0 })
    }

    #[inline]
    pub fn place(self) -> Place {
        let id = ((self.0 & REST) >> 32) as usize;
        match self.0 >> KIND_SHIFT {
            IN_IMAGE => Place::Image(ImageId::new(id), self.0 as u32),
            IN_METHOD => Place::Method(MethodId::new(id), self.0 as u32),
            // Sign extension restores the top three bits of a kernel address.
            _ => Place::Unknown(((self.0 << 3) as i64 >> 3) as u64),
        }
    }

    /// Whether it is the instruction after a call, which may belong to the next line or function.
    #[inline]
    pub fn is_return(self) -> bool {
        self.0 & RETURN != 0
    }

    #[inline]
    pub fn image(self) -> Option<ImageId> {
        if let Place::Image(image, _) = self.place() { Some(image) } else { None }
    }
}
