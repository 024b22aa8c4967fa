//! A greedy compressor for plain LZ77 XPRESS (MS-XCA 2.3).

const WINDOW: usize = 8192;
const MIN_MATCH: usize = 3;
const HASH_BITS: u32 = 13;

pub fn compress(input: &[u8]) -> Vec<u8> {
    let mut out = Output { bytes: vec![0; 4], flags: 0, flag_count: 0, flags_at: 0, free_nibble_at: None };
    let mut last_seen = vec![0; 1 << HASH_BITS];
    let mut position = 0;
    while position < input.len() {
        let rest = &input[position..];
        let (mut distance, mut length) = (0, 0);
        if let [a, b, c, d, ..] = *rest {
            let hash = u32::from_le_bytes([a, b, c, d]).wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS);
            let earlier = std::mem::replace(&mut last_seen[hash as usize], position);
            distance = position - earlier;
            if (1..=WINDOW).contains(&distance) {
                length = rest.iter().zip(&input[earlier..]).take_while(|(a, b)| a == b).count();
            }
        }
        if length >= MIN_MATCH {
            out.copy(distance, length);
            position += length;
        } else {
            out.bytes.push(rest[0]);
            out.flag(false);
            position += 1;
        }
    }
    out.finish()
}

struct Output {
    bytes: Vec<u8>,
    flags: u32,
    flag_count: u32,
    flags_at: usize,
    free_nibble_at: Option<usize>,
}

impl Output {
    fn flag(&mut self, is_copy: bool) {
        self.flags = self.flags << 1 | u32::from(is_copy);
        self.flag_count += 1;
        if self.flag_count == 32 {
            self.bytes[self.flags_at..][..4].copy_from_slice(&self.flags.to_le_bytes());
            (self.flag_count, self.flags_at) = (0, self.bytes.len());
            self.bytes.extend([0; 4]);
        }
    }

    fn copy(&mut self, distance: usize, length: usize) {
        self.bytes.extend((((distance - 1) << 3 | (length - 3).min(7)) as u16).to_le_bytes());
        if length >= 10 {
            let nibble = (length - 10).min(15) as u8;
            match self.free_nibble_at.take() {
                Some(at) => self.bytes[at] |= nibble << 4,
                None => {
                    self.free_nibble_at = Some(self.bytes.len());
                    self.bytes.push(nibble);
                }
            }
        }
        if length >= 25 {
            self.bytes.push((length - 25).min(255) as u8);
        }
        if length >= 280 {
            let short = u16::try_from(length - 3).unwrap_or(0);
            self.bytes.extend(short.to_le_bytes());
            if short == 0 {
                self.bytes.extend((length as u32 - 3).to_le_bytes());
            }
        }
        self.flag(true);
    }

    /// The unused flags are set: a copy with no input left is the format's end mark.
    fn finish(mut self) -> Vec<u8> {
        let unused = 32 - self.flag_count;
        let flags = (u64::from(self.flags) << unused | ((1 << unused) - 1)) as u32;
        self.bytes[self.flags_at..][..4].copy_from_slice(&flags.to_le_bytes());
        self.bytes
    }
}
