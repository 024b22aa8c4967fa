//! Damage that gets past the file's framing: whole records are edited, and then laid into sound buffers again.

use super::write::{BUFFER_HEADER_LEN, BufferWriter};

const FILLED_AT: usize = 0x30;
const CPU_AT: usize = 0x28;
const EXTREMES: [u64; 9] =
    [0, 1, 0xff, 0xffff, i32::MAX as u64, u32::MAX as u64, 1 << 40, i64::MAX as u64, i64::MIN as u64];

/// The same numbers from a seed on every system and in every version.
pub struct Dice(pub u64);

impl Dice {
    pub fn any(&mut self) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 ^ self.0 >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.any() % limit.max(1) as u64) as usize
    }

    fn extreme(&mut self) -> u64 {
        EXTREMES[self.below(EXTREMES.len())].wrapping_sub(self.below(2) as u64)
    }
}

/// A trace that is not compressed, as CPUs and records. The first is the log header.
#[derive(Clone)]
pub struct RecordList(pub Vec<(u16, Vec<u8>)>);

fn number(bytes: &[u8], at: usize, size: usize) -> Option<u64> {
    Some(bytes.get(at..at + size)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn set(bytes: &mut [u8], at: usize, size: usize, value: u64) {
    if let Some(field) = bytes.get_mut(at..at + size) {
        field.copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

fn size_at(record: &[u8]) -> usize {
    if matches!(record, [_, _, 1..=4 | 0x10 | 0x11, 0xc0, ..]) { 4 } else { 0 }
}

fn time_at(record: &[u8]) -> usize {
    if matches!(record, [_, _, 0x10 | 0x11, ..]) { 8 } else { 16 }
}

pub fn timestamp(record: &[u8]) -> u64 {
    number(record, time_at(record), 8).unwrap_or(0)
}

/// Where each buffer lies in a sound file.
pub fn buffers(file: &[u8]) -> Vec<std::ops::Range<usize>> {
    let at = |start: usize| {
        let size = number(file, start, 4)? as usize;
        (size >= BUFFER_HEADER_LEN && start + size <= file.len()).then_some(start..start + size)
    };
    std::iter::successors(at(0), |buffer| at(buffer.end)).collect()
}

impl RecordList {
    pub fn of(file: &[u8]) -> Self {
        let mut records = Vec::new();
        for buffer in buffers(file).into_iter().map(|range| &file[range]) {
            let field = |at, size| number(buffer, at, size).unwrap_or(0) as usize;
            let mut rest = buffer.get(BUFFER_HEADER_LEN..field(FILLED_AT, 4)).unwrap_or_default();
            while let Some(record) = number(rest, size_at(rest), 2).and_then(|size| rest.get(..size.max(8) as usize)) {
                records.push((field(CPU_AT, 2) as u16, record.to_vec()));
                rest = rest.get(record.len().next_multiple_of(8)..).unwrap_or_default();
            }
        }
        Self(records)
    }

    /// A buffer for each run of one CPU's records, with no unused space.
    pub fn to_file(&self) -> Vec<u8> {
        let mut file = Vec::new();
        for run in self.0.chunk_by(|a, b| a.0 == b.0) {
            let size =
                BUFFER_HEADER_LEN + run.iter().map(|(_, record)| record.len().next_multiple_of(8)).sum::<usize>();
            let mut writer = BufferWriter::new(&mut file, size as u32, true);
            run.iter().for_each(|(cpu, record)| writer.push(*cpu, record).expect("the buffer is made to fit"));
            writer.finish().expect("memory takes any write");
        }
        let (size, buffer_size_at, buffer_count_at) =
            (file.len() as u64, BUFFER_HEADER_LEN + 32, BUFFER_HEADER_LEN + 68);
        set(&mut file, buffer_size_at, 4, size);
        set(&mut file, buffer_count_at, 4, 1);
        file
    }

    pub fn mutate(&mut self, dice: &mut Dice) {
        let records = &mut self.0;
        if records.len() < 3 {
            return;
        }
        let [index, other] = [0, 1].map(|_| 1 + dice.below(records.len() - 1));
        let donor = records[other].clone();
        match dice.below(12) {
            0 => drop(records.drain(index..records.len().min(index + 1 + dice.below(4)))),
            1 => records.insert(index, donor),
            2 => records[index].0 = if dice.below(8) == 0 { dice.any() as u16 } else { donor.0 },
            3 => {
                let mut copy = donor.1;
                let at = time_at(&copy);
                set(&mut copy, at, 8, timestamp(&records[index].1));
                records.insert(index, (records[index].0, copy));
            }
            4 if dice.below(8) == 0 => edit(&mut records[0].1, &donor.1, dice),
            _ => edit(&mut records[index].1, &donor.1, dice),
        }
    }
}

fn edit(record: &mut Vec<u8>, donor: &[u8], dice: &mut Dice) {
    // Most fields that matter are near the start; a long record is mostly text or frames.
    let reach = if dice.below(4) == 0 { record.len() } else { record.len().min(80) };
    let (at, time_at, time) = (8 + dice.below(reach.saturating_sub(8)), time_at(record), timestamp(record));
    let (word, size) = (at & !3, [4, 8][dice.below(2)]);
    match dice.below(10) {
        0 => set(record, at, 1, dice.any()),
        1 => set(record, word, size, dice.extreme()),
        2 | 3 => set(record, word, size, number(donor, dice.below(donor.len().min(80)) & !3, size).unwrap_or(0)),
        4 => set(record, word, size, number(donor, word, size).unwrap_or(0)),
        5 => set(record, time_at, 8, timestamp(donor).wrapping_add(dice.below(3) as u64).wrapping_sub(1)),
        6 => set(record, time_at, 8, time.wrapping_add((dice.any() as i64 >> (8 + dice.below(56))) as u64)),
        7 => set(record, [0, 1, 6, 6, 7][dice.below(5)], 1, dice.below(82) as u64),
        8 => {
            let old = number(record, word, 4).unwrap_or(0);
            set(record, word, 4, old ^ 1 << dice.below(32));
        }
        _ => {
            record.resize((record.len() + dice.below(48)).saturating_sub(24).clamp(16, 4096), dice.any() as u8);
            let (at, size) = (size_at(record), record.len() as u64);
            set(record, at, 2, size);
        }
    }
}

/// Damage as disks and copying do it, with no regard for what the bytes are.
pub fn spoil(file: &mut Vec<u8>, dice: &mut Dice) {
    let starts: Vec<_> = buffers(file).into_iter().map(|buffer| buffer.start).collect();
    let at = dice.below(file.len());
    let stretch = at..file.len().min(at + (1 << dice.below(14)));
    match dice.below(6) {
        0 => file.truncate(at),
        1 => file[stretch].fill([0, 0xff][dice.below(2)]),
        2 => file[stretch].fill_with(|| dice.any() as u8),
        3 => drop(file.drain(stretch)),
        4 => {
            let start = starts.get(dice.below(starts.len())).copied().unwrap_or(0);
            set(file, start + [0, CPU_AT, 0x2c, FILLED_AT, 0x34][dice.below(5)], 4, dice.extreme());
        }
        _ => (0..20).for_each(|_| {
            let at = dice.below(file.len());
            set(file, at, 1, dice.any());
        }),
    }
}
