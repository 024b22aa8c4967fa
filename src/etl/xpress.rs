//! Plain XPRESS LZ77 (MS-XCA 2.4). The published crates panic on bad input or do not cap their output.

use super::Fields;

/// Short copies move this many bytes whatever their length, since a fixed size compiles to two instructions.
const STRIDE: usize = 32;

/// The room that `decompress` needs past the end of its output.
pub const SLACK: usize = STRIDE;

/// Fills `output[..size]`. `None` if the input is corrupt or ends early.
pub fn decompress(input: &[u8], output: &mut [u8], size: usize) -> Option<()> {
    let mut input = Fields::new(input);
    let mut written = 0;
    let mut spare_nibble = None;
    while written < size {
        let mut flags = input.u32()?;
        let mut flags_left = u32::BITS;
        loop {
            let literals = flags.leading_zeros().min(flags_left);
            let count = (literals as usize).min(size - written);
            match (input.rest().first_chunk::<STRIDE>(), output.get_mut(written..)?.first_chunk_mut()) {
                (Some(from), Some(to)) => *to = *from,
                _ => output.get_mut(written..written + count)?.copy_from_slice(input.rest().get(..count)?),
            }
            input.skip(count)?;
            written += count;
            flags_left -= literals;
            if flags_left == 0 || written == size {
                break;
            }
            flags = flags << literals << 1;
            flags_left -= 1;

            let word = usize::from(input.u16()?);
            let length = match_length(word & 7, &mut spare_nibble, &mut input)?.min(size - written);
            copy_match(output, written, (word >> 3) + 1, length)?;
            written += length;
        }
    }
    Some(())
}

#[inline]
fn match_length(short: usize, spare_nibble: &mut Option<u8>, input: &mut Fields) -> Option<usize> {
    if short < 7 {
        return Some(short + 3);
    }
    let nibble = match spare_nibble.take() {
        Some(nibble) => nibble,
        None => {
            let byte = input.u8()?;
            *spare_nibble = Some(byte >> 4);
            byte & 15
        }
    };
    if nibble < 15 {
        return Some(usize::from(nibble) + 10);
    }
    match input.u8()? {
        255 => match input.u16()? {
            0 => (input.u32()? as usize).checked_add(3),
            long => Some(usize::from(long) + 3),
        },
        byte => Some(usize::from(byte) + 25),
    }
}

#[inline]
fn copy_match(output: &mut [u8], at: usize, distance: usize, length: usize) -> Option<()> {
    let from = at.checked_sub(distance)?;
    if length <= STRIDE && length <= distance {
        let block = *output.get(from..)?.first_chunk::<STRIDE>()?;
        *output.get_mut(at..)?.first_chunk_mut()? = block;
        return Some(());
    }
    // A match may overlap its own output; the stretch that can be copied at once doubles each time.
    let window = output.get_mut(from..at + length)?;
    let mut filled = distance;
    while filled < window.len() {
        let count = filled.min(window.len() - filled);
        window.copy_within(..count, filled);
        filled += count;
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inflate(input: &[u8], size: usize) -> Option<Vec<u8>> {
        let mut output = vec![0; size + SLACK];
        decompress(input, &mut output, size)?;
        output.truncate(size);
        Some(output)
    }

    const ABC_100_TIMES: &[u8] = &[
        0xff, 0xff, 0xff, 0x1f, // three literals, then a match
        b'a', b'b', b'c', //
        0x17, 0x00, // distance 3, length continues
        0x0f, 0xff, 0x26, 0x01, // nibble, byte, then 294 + 3
    ];

    #[test]
    fn a_long_match_overlaps_its_own_output() {
        assert_eq!(inflate(ABC_100_TIMES, 300), Some(b"abc".repeat(100)));
    }

    #[test]
    fn output_stops_at_the_expected_size() {
        assert_eq!(inflate(ABC_100_TIMES, 5), Some(b"abcab".to_vec()));
    }

    #[test]
    fn cut_input_is_corrupt() {
        for length in 0..ABC_100_TIMES.len() {
            assert_eq!(inflate(&ABC_100_TIMES[..length], 300), None);
        }
    }

    #[test]
    fn a_distance_before_the_start_is_corrupt() {
        assert_eq!(inflate(&[0, 0, 0, 0x40, b'a', 0x08, 0x00], 4), None);
    }
}
