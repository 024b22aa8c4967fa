//! Turns a stretch of a thread's recorded life into operations of the model machine.

use super::calls::Calls;
use super::links::Cast;
use super::plan::{How, Op, Resource, Spend, Tag};
use crate::analysis::State;
use crate::analysis::graph::{Beat, Blocker, Cpus, Disks, Link, SYSTEM_TICK, Via, is_on_a_tick};
use crate::model::{Span, Spell, ThreadId};

pub struct Writer<'a> {
    pub cast: &'a Cast<'a>,
    pub cpus: &'a Cpus<'a>,
    pub disks: &'a Disks,
    pub calls: &'a Calls,
    pub resource: &'a (dyn Fn(Resource) -> Option<u32> + Sync),
    pub thread: ThreadId,
    /// The thread's beat, once that has been looked for.
    pub beat: Option<Option<Beat>>,
    pub ops: Vec<Op>,
}

impl Writer<'_> {
    pub fn write(&mut self, span: Span) {
        let (waits, thread) = (self.cast.waits, self.thread);
        for spell in waits.schedule.timelines[thread].within(span) {
            let Some(part) = spell.span.clip(span) else { continue };
            let state = waits.schedule.state(thread, spell);
            let tag = match state {
                State::Compute | State::Ready | State::Unknown => Tag::None,
                _ if waits.is_for_a_scan(thread, spell) => Tag::Scan,
                State::Io => Tag::Io,
                _ if waits.via(thread, spell) == Via::Lock => Tag::Lock,
                _ => Tag::None,
            };
            if state == State::Ready {
                self.write_ready(spell, part);
            } else if let Some(call) = self.calls.of(self.cast, thread, spell, part) {
                let pool = call.pool.and_then(|first| (self.resource)(Resource::Pool(first)));
                self.ops.extend(pool.map(Op::Acquire));
                let is_a_scan = |link: &Link| link.wait(waits).is_some_and(|it| waits.is_for_a_scan(link.waiter, it));
                for piece in &call.work.pieces {
                    let tag = match tag {
                        Tag::None if call.work.chain(piece.link).any(is_a_scan) => Tag::Scan,
                        Tag::None if piece.state == State::Io => Tag::Io,
                        _ => tag,
                    };
                    self.write_spell(piece.thread, piece.spell(waits).unwrap_or(spell), piece.state, piece.span, tag);
                }
                self.ops.extend(pool.map(Op::Release));
            } else {
                self.write_spell(thread, spell, state, part, tag);
            }
        }
    }

    /// Time behind the program's own threads is the model's to find.
    fn write_ready(&mut self, spell: Spell, part: Span) {
        let (mut barred, mut displaced) = (0, 0);
        for (blocker, time) in self.cpus.blockers(self.thread, part) {
            *(if blocker == Blocker::IdleCpu { &mut barred } else { &mut displaced }) += time;
        }
        self.spend(How::Barred, barred, self.thread, spell, Tag::None);
        self.spend(How::Displaced, displaced, self.thread, spell, Tag::None);
    }

    fn write_spell(&mut self, by: ThreadId, spell: Spell, state: State, part: Span, tag: Tag) {
        let waits = self.cast.waits;
        // A replayed thread's own program uses the CPU for it.
        let is_replayed_elsewhere = by != self.thread && self.cast.is_member[by];
        match state {
            State::Compute if !is_replayed_elsewhere => self.spend(How::Cpu, part.length(), by, spell, tag),
            State::Ready if !is_replayed_elsewhere => {}
            State::Io if waits.schedule.cause(by, spell).evidence.is_of_the_disk() => {
                self.write_request(by, spell, part, tag);
            }
            State::Wait if by == self.thread && part.end == spell.span.end && waits.has_timed_out(by, spell) => {
                let period = self.period_of(spell);
                let past_a_period = period.map_or(0, |period| part.length() % period);
                self.spend(How::Delay, part.length() - past_a_period, by, spell, tag);
                self.spend(How::NextBeat, period.unwrap_or(0), by, spell, tag);
            }
            _ => self.spend(How::Delay, part.length(), by, spell, tag),
        }
    }

    /// A timer that keeps a beat, or runs on the system's tick, ends at the same instants whenever it is set.
    fn period_of(&mut self, wait: Spell) -> Option<i64> {
        let (waits, thread) = (self.cast.waits, self.thread);
        let beat = *self.beat.get_or_insert_with(|| Beat::of(waits, thread));
        let beat = beat.filter(|beat| beat.keeps_time && waits.judgements.of(thread, wait).is_rest);
        beat.map(|beat| beat.period).or_else(|| is_on_a_tick(waits, thread, wait).then_some(SYSTEM_TICK))
    }

    /// The time behind replayed threads' requests is the model's to find, and that behind others' keeps its length.
    fn write_request(&mut self, by: ThreadId, wait: Spell, part: Span, tag: Tag) {
        let Some((own, ahead)) = self.disks.during(by, wait.span) else {
            return self.spend(How::Delay, part.length(), by, wait, tag);
        };
        let ours = ahead.filter(|request| request.thread.is_some_and(|thread| self.cast.is_member[thread]));
        let (queued, served) =
            (ours.map(|request| request.served.overlap(part)).sum::<i64>(), own.served.overlap(part));
        let disk = (self.resource)(Resource::Disk(own.disk));
        self.spend(How::Delay, part.length() - queued - served, by, wait, tag);
        self.ops.extend(disk.map(Op::Acquire));
        self.spend(How::Delay, served, by, wait, tag);
        self.ops.extend(disk.map(Op::Release));
    }

    pub fn spend(&mut self, how: How, time: i64, by: ThreadId, spell: Spell, tag: Tag) {
        if time > 0 {
            self.ops.push(Op::Spend(Spend { how, time, by, spell: spell.index as u32, priority: spell.priority, tag }));
        }
    }
}
