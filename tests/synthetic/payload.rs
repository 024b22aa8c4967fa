//! Little-endian fields, packed.

#[derive(Clone)]
#[must_use]
pub struct Payload {
    pub bytes: Vec<u8>,
    pointer_size: usize,
}

impl Payload {
    pub fn new(pointer_size: usize) -> Self {
        Self { bytes: Vec::with_capacity(128), pointer_size }
    }

    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn zeros(mut self, count: usize) -> Self {
        self.bytes.resize(self.bytes.len() + count, 0);
        self
    }

    pub fn u8(self, value: u8) -> Self {
        self.bytes(&[value])
    }

    pub fn u16(self, value: u16) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    pub fn u32(self, value: u32) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    pub fn u64(self, value: u64) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    pub fn pointer(self, value: u64) -> Self {
        if self.pointer_size == 8 { self.u64(value) } else { self.u32(value as u32) }
    }

    pub fn pointers(mut self, values: &[u64]) -> Self {
        self.bytes.reserve(values.len() * self.pointer_size);
        values.iter().fold(self, |payload, &value| payload.pointer(value))
    }

    /// NUL-ended bytes.
    pub fn str(self, text: &str) -> Self {
        self.bytes(text.as_bytes()).u8(0)
    }

    /// NUL-ended UTF-16.
    pub fn wstr(self, text: &str) -> Self {
        text.encode_utf16().fold(self, Self::u16).u16(0)
    }

    /// Adds the fields that only some versions have.
    pub fn when(self, condition: bool, fields: impl FnOnce(Self) -> Self) -> Self {
        if condition { fields(self) } else { self }
    }
}
