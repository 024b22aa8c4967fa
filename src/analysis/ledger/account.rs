//! Has the checks read a subject's pieces, and sums what each claims.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::case::{Case, Claim, Place, Reader, Slice};
use super::checks::{CHECKS, Check, Cost, Grouping};
use super::finding::{Finding, Party};
use super::{Role, trail, verdict, wording};
use crate::analysis::State;
use crate::analysis::graph::{Piece, Via};
use crate::analysis::what_if::{Changes, Speeds};
use crate::events::Source;
use crate::model::{ImageId, Span, ToolId};

/// What one finding's claims have in common beside their check.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    Own,
    Tool(ToolId),
    Driver(ImageId),
}

type Key = (&'static str, Group);

/// All the claims of one finding.
pub struct Share {
    pub check: &'static Check,
    pub time: i64,
    pub culprits: FxHashMap<Party, i64>,
    pub places: FxHashMap<Place, i64>,
    pub vias: [i64; Via::ALL.len()],
    pub inferred: i64,
    /// The part in which the root was only ready to run.
    pub ready: i64,
    /// Unbroken, and in the order of the pieces.
    pub stretches: Vec<Span>,
    /// For each of those, the place in the path of the piece that it begins in.
    pub first_pieces: Vec<u32>,
    /// For each of the subject's episodes that has any: its place, when, and how much.
    pub episodes: Vec<(usize, Span, i64)>,
}

/// The checks that have something to look for, each before those that say less.
struct Panel<'a, 'c> {
    case: &'a Case<'c>,
    readers: Vec<(&'static Check, Reader<'a>)>,
    claims: Vec<Claim>,
}

impl<'a, 'c> Panel<'a, 'c> {
    fn new(case: &'a Case<'c>) -> Self {
        let mut readers: Vec<_> = CHECKS.iter().filter_map(|&check| Some((check, (check.reader)(case)?))).collect();
        readers.sort_by_key(|(check, _)| (check.layer, check.kind));
        Self { case, readers, claims: Vec::new() }
    }

    /// Each instant goes to the first check that claims it.
    fn read(&mut self, piece: Piece, mut grant: impl FnMut(Key, &'static Check, &Slice, Claim)) {
        let Self { case, readers, claims } = self;
        case.slices(piece, |slice| {
            let mut left = slice.span.length();
            for (check, reader) in readers.iter_mut() {
                reader(slice, claims);
                for claim in claims.drain(..) {
                    let time = claim.time.min(left);
                    left -= time;
                    if time > 0 {
                        grant((check.kind, group(case, check, claim.culprit)), check, slice, Claim { time, ..claim });
                    }
                }
                if left == 0 {
                    break;
                }
            }
        });
    }
}

fn group(case: &Case, check: &Check, culprit: Party) -> Group {
    match (check.grouping, culprit) {
        (Grouping::Together, _) | (_, Party::Machine) => Group::Own,
        (_, Party::Driver(image)) => Group::Driver(image),
        (Grouping::ByOutsider, Party::Thread(id)) if case.subject.has(case.model.threads[id].process) => Group::Own,
        (_, Party::Thread(id)) => Group::Tool(case.model.process_of(id).tool),
    }
}

pub fn findings(case: &Case) -> Vec<Finding> {
    let mut panel = Panel::new(case);
    let shares = sum(case, &mut panel);
    let judge = verdict::Judge::new(case, shares.values());
    let finding = |(key, share): (&Key, &Share)| {
        // A replay can only confirm or lower what the time on the path suggests.
        let cost = match judge.may_be_a_problem(share) {
            true => cost(&mut panel, *key, share, &shares).unwrap_or(share.time),
            false => share.time,
        };
        let cost = judge.beyond_the_usual(share, cost);
        wording::finding(case, share, cost, judge.is_problem(share, cost))
    };
    let counted = || shares.iter().filter(|(_, share)| judge.counts(share));
    let mut findings: Vec<Finding> = counted().map(finding).collect();
    for (finding, (key, share)) in findings.iter_mut().zip(counted()) {
        add_trail(&mut panel, *key, share, finding);
    }
    findings.sort_by_key(|finding| Reverse(finding.time));
    findings
}

fn add_trail(panel: &mut Panel, key: Key, share: &Share, finding: &mut Finding) {
    let Some((piece, span)) = trail::telling_piece(panel.case, share, finding) else { return };
    let mut claims = Vec::new();
    panel.read(Piece { span, ..piece }, |its_key, _, slice, claim| {
        claims.extend((its_key == key).then_some((claim, slice.stack)));
    });
    let (claim, stack) = claims.into_iter().max_by_key(|(claim, _)| claim.time).unzip();
    finding.stack = finding.stack.or(stack.flatten());
    finding.trail = trail::stops(panel.case, finding, (piece, span), claim);
}

fn sum(case: &Case, panel: &mut Panel) -> BTreeMap<Key, Share> {
    // The way that says most is the first by which the walk left a thread for more than a child or a worker.
    let ways = case.path.inherit(|outer: Option<(Via, bool)>, link| {
        let via = outer.map(|(via, _)| via).filter(|via| !matches!(via, Via::Child | Via::Join));
        (via.unwrap_or(link.via), link.is_inferred || outer.is_some_and(|(_, is_inferred)| is_inferred))
    });
    let (mut shares, mut episode, episodes) = (BTreeMap::new(), 0, &case.subject.episodes);
    let mut last_end = i64::MIN;
    for (place, &piece) in (0..).zip(&case.path.pieces) {
        // Regions on several threads can overlap, and then the next begins before the last has ended.
        episode += usize::from(piece.span.start < last_end);
        while episodes.get(episode).is_some_and(|it| it.span.overlap(piece.span) == 0) {
            episode += 1;
        }
        last_end = piece.span.end;
        let way = piece.link.map(|link| ways[link]);
        let is_inferred = way.is_some_and(|(_, is_inferred)| is_inferred)
            || !case.model.has(Source::Switches)
                && (piece.state == State::Compute || case.subject.role == Role::Shutdown);
        panel.read(piece, |key, check, slice, claim| {
            let claim = Claim { via: claim.via.or(way.map(|(via, _)| via)), ..claim };
            let claim = claim.inferred_if(claim.is_inferred || is_inferred);
            shares.entry(key).or_insert_with(|| Share::new(check)).add(slice, claim, episode, place);
        });
    }
    shares
}

fn cost(panel: &mut Panel, key: Key, share: &Share, all: &BTreeMap<Key, Share>) -> Option<i64> {
    let (case, unchanged) = (panel.case, Changes::default());
    match share.check.cost {
        Cost::ItsTime => None,
        Cost::ReplayWithoutIt => case.replay()?.saving(&unchanged, &without(panel, key, share)?, None),
        Cost::ReplayWithout(limit) => {
            let of_its_kind: i64 = all.values().filter(|it| it.check.kind == share.check.kind).map(|it| it.time).sum();
            let saving = case.replay()?.saving(&unchanged, &Speeds::default(), Some(limit))?;
            Some((saving as f64 * share.time as f64 / of_its_kind as f64) as i64)
        }
        Cost::Own(cost) => cost(case, share.time),
    }
}

/// Takes away all that the check claims for this finding, on the path and off it.
fn without(panel: &mut Panel, key: Key, share: &Share) -> Option<Speeds> {
    let (waits, mut speeds, mut last) = (panel.case.waits, Speeds::default(), None);
    for (thread, index) in panel.case.replay()?.spells().filter(|&it| last.replace(it) != Some(it)) {
        let Some(spell) = waits.schedule.timelines[thread].get(index as usize) else { continue };
        let (state, mut claimed) = (waits.schedule.state(thread, spell), 0);
        // Nobody waits for a thread off the path, and yet the mended code would be its code too.
        if state == State::Wait && spell.stack.is_some_and(|it| share.places.contains_key(&Place::Caller(it))) {
            claimed = spell.span.length();
        } else if state != State::Ready {
            let piece = Piece { span: spell.span, thread, spell: index, link: None, state };
            panel.read(piece, |its_key, _, _, claim| claimed += if its_key == key { claim.time } else { 0 });
        }

        if claimed > 0 {
            speeds.set(thread, index, 1.0 - claimed as f64 / spell.span.length() as f64);
        }
    }
    Some(speeds)
}

impl Share {
    fn new(check: &'static Check) -> Self {
        let (culprits, places, vias, stretches, first_pieces, episodes) = Default::default();
        Self { check, time: 0, culprits, places, vias, inferred: 0, ready: 0, stretches, first_pieces, episodes }
    }

    fn add(&mut self, slice: &Slice, claim: Claim, episode: usize, piece: u32) {
        let (span, time) = (claim.span, claim.time);
        self.time += time;
        self.inferred += if claim.is_inferred { time } else { 0 };
        self.ready += if slice.state == State::Ready { time } else { 0 };
        *self.culprits.entry(claim.culprit).or_default() += time;
        if let Some(place) = claim.place {
            *self.places.entry(place).or_default() += time;
        }
        if let Some(via) = claim.via {
            self.vias[via as usize] += time;
        }
        match self.stretches.last_mut().filter(|last| last.end == span.start) {
            Some(last) => last.end = span.end,
            None => {
                self.stretches.push(span);
                self.first_pieces.push(piece);
            }
        }
        match self.episodes.last_mut().filter(|(last, ..)| *last == episode) {
            Some((_, hull, sum)) => (*hull, *sum) = (hull.hull(span), *sum + time),
            None => self.episodes.push((episode, span, time)),
        }
    }
}
