//! The model machine's CPUs. Higher priorities come first, and equals share what is left evenly.
//!
//! Even sharing is what taking turns comes to, and needs no guess at the length of a turn.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The runnable programs of one priority.
#[derive(Default)]
struct Level {
    /// The CPU time that a program would have had, had it always been here.
    served: f64,
    /// Each program with the value of `served` at which it is done.
    queue: BinaryHeap<Reverse<(i64, usize)>>,
    /// The share of a CPU that each gets.
    rate: f64,
}

pub struct Processors {
    cores: u32,
    /// The highest priority first.
    levels: Vec<(i8, Level)>,
    runnable: usize,
}

impl Processors {
    pub fn new(cores: u32) -> Self {
        Self { cores, levels: Vec::new(), runnable: 0 }
    }

    pub fn has_idle_core(&self) -> bool {
        self.runnable < self.cores as usize
    }

    pub fn add(&mut self, program: usize, time: i64, priority: i8) {
        let place = self.levels.iter().take_while(|(higher, _)| *higher > priority).count();
        if self.levels.get(place).is_none_or(|(found, _)| *found != priority) {
            self.levels.insert(place, (priority, Level::default()));
        }
        let (_, level) = &mut self.levels[place];
        level.queue.push(Reverse(((level.served as i64).saturating_add(time), program)));
        self.runnable += 1;
    }

    /// How long it is until a program is done, and its priority.
    pub fn next_done(&mut self) -> Option<(f64, i8)> {
        let (mut free, mut first) = (f64::from(self.cores), None::<(f64, i8)>);
        for &mut (priority, ref mut level) in self.levels.iter_mut().filter(|(_, level)| !level.queue.is_empty()) {
            let count = level.queue.len() as f64;
            level.rate = if count <= free { 1.0 } else { free / count };
            free = (free - count).max(0.0);
            if let Some(&Reverse((done_at, _))) = level.queue.peek().filter(|_| level.rate > 0.0) {
                let time = (done_at as f64 - level.served).max(0.0) / level.rate;
                first = first.filter(|&(soonest, _)| soonest <= time).or(Some((time, priority)));
            }
        }
        first
    }

    /// Lets time pass at the rates that [`Processors::next_done`] has set.
    pub fn advance(&mut self, time: f64) {
        for (_, level) in &mut self.levels {
            level.served += time * level.rate;
        }
    }

    pub fn take_done(&mut self, priority: i8) -> Option<usize> {
        let Reverse((_, program)) = self.levels.iter_mut().find(|(found, _)| *found == priority)?.1.queue.pop()?;
        self.runnable -= 1;
        Some(program)
    }
}

#[cfg(test)]
mod tests {
    use super::Processors;

    #[test]
    fn equals_share_what_a_higher_priority_leaves() {
        let mut processors = Processors::new(2);
        processors.add(0, 100, 9);
        processors.add(1, 30, 8);
        processors.add(2, 80, 8);
        let mut finishes = Vec::new();
        while let Some((time, priority)) = processors.next_done() {
            processors.advance(time);
            finishes.push((processors.take_done(priority), time));
        }
        assert_eq!(finishes, [(Some(1), 60.0), (Some(0), 40.0), (Some(2), 10.0)]);
    }
}
