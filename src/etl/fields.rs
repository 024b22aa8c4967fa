//! Reading little-endian fields in order. This is where bounds are checked: a read past the end is `None`.

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    rest: &'a [u8],
    pointer_size: usize,
}

macro_rules! integers {
    ($($int:ident)*) => {$(
        #[inline]
        pub fn $int(&mut self) -> Option<$int> {
            self.array().map($int::from_le_bytes)
        }
    )*};
}

impl<'a> Fields<'a> {
    /// For bytes that hold no pointers.
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::with_pointers(bytes, 8)
    }

    #[inline]
    pub fn with_pointers(bytes: &'a [u8], pointer_size: usize) -> Self {
        Self { rest: bytes, pointer_size }
    }

    pub fn pointer_size(&self) -> usize {
        self.pointer_size
    }

    integers!(u8 i8 u16 u32 u64 i64);

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*head)
    }

    #[inline]
    pub fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        let (head, rest) = self.rest.split_at_checked(count)?;
        self.rest = rest;
        Some(head)
    }

    #[inline]
    pub fn skip(&mut self, count: usize) -> Option<&mut Self> {
        self.bytes(count)?;
        Some(self)
    }

    #[inline]
    pub fn pointer(&mut self) -> Option<u64> {
        if self.pointer_size == 8 { self.u64() } else { self.u32().map(u64::from) }
    }

    #[inline]
    pub fn skip_pointers(&mut self, count: usize) -> Option<&mut Self> {
        self.skip(count * self.pointer_size)
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// 8-bit text up to a NUL or the end.
    pub fn narrow_str(&mut self) -> &'a [u8] {
        let text = self.rest.split(|&byte| byte == 0).next().unwrap_or_default();
        self.rest = self.rest.get(text.len() + 1..).unwrap_or_default();
        text
    }

    /// UTF-16 text up to a NUL or the end.
    pub fn wide_str(&mut self) -> WideStr<'a> {
        let text = self.rest.as_chunks().0.split(|unit| *unit == [0, 0]).next().unwrap_or_default();
        self.rest = self.rest.get(text.len() * 2 + 2..).unwrap_or_default();
        WideStr(text)
    }
}

/// UTF-16 text still in its buffer.
#[derive(Clone, Copy, Debug, Default)]
pub struct WideStr<'a>(&'a [[u8; 2]]);

impl<'a> WideStr<'a> {
    pub fn bytes(self) -> &'a [u8] {
        self.0.as_flattened()
    }

    pub fn units(self) -> impl DoubleEndedIterator<Item = u16> + 'a {
        self.0.iter().copied().map(u16::from_le_bytes)
    }

    pub fn decode(self) -> String {
        String::from_utf16_lossy(&self.units().collect::<Vec<_>>())
    }
}
