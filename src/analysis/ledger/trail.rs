//! One moment of a finding's worst instance: the threads from the victim to the root.

use super::Finding;
use super::account::Share;
use super::case::{Case, Claim};
use super::finding::Party;
use crate::analysis::graph::{Piece, Via};
use crate::model::{Span, ThreadId};

/// A longer trail loses the stops after the victim's.
const MOST_STOPS: usize = 16;

#[derive(Clone, Copy)]
pub struct Stop {
    pub thread: ThreadId,
    /// Its wait for the next one, or else the moment itself.
    pub span: Span,
    /// Whether the next one held it up. A program's main thread need not have waited for the one that did its work.
    pub is_held_up: bool,
    /// How, unless it only passed the news on.
    pub via: Option<Via>,
}

/// The longest piece of the worst instance, and the culprit's if it has any.
pub fn telling_piece(case: &Case, share: &Share, finding: &Finding) -> Option<(Piece, Span)> {
    let stretches = share.stretches.iter().zip(&share.first_pieces);
    let (&stretch, &first) = stretches.max_by_key(|(stretch, _)| stretch.overlap(finding.worst))?;
    let pieces = case.path.pieces.get(first as usize..)?.iter();
    let parts = pieces.map_while(|&piece| Some((piece, piece.span.clip(stretch)?)));
    parts.max_by_key(|(piece, part)| (Some(piece.thread) == finding.culprit_thread, part.length()))
}

/// `claim` is the finding's largest on that part of the piece.
pub fn stops(case: &Case, finding: &Finding, (piece, span): (Piece, Span), claim: Option<Claim>) -> Vec<Stop> {
    let mut stops: Vec<Stop> = Vec::new();
    let mut visit = |thread, span, is_held_up, via| {
        stops.pop_if(|last| last.thread == thread);
        stops.push(Stop { thread, span, is_held_up, via });
    };
    visit(case.subject.victim, span, false, None);
    for link in Vec::from_iter(case.path.chain(piece.link)).into_iter().rev() {
        visit(link.waiter, link.wait(case.waits).map_or(span, |wait| wait.span), true, Some(link.via));
        visit(link.waker, span, true, None);
    }
    match claim.map(|claim| (claim.culprit, claim.via)) {
        // The root was kept from a CPU or a disk by a thread that it never waited for.
        Some((Party::Thread(other), via)) if other != piece.thread => {
            visit(piece.thread, span, true, via);
            visit(other, span, false, None);
        }
        _ => visit(piece.thread, span, false, None),
    }
    let absent = finding.culprit_thread.filter(|&culprit| stops.iter().all(|stop| stop.thread != culprit));
    stops.extend(absent.map(|thread| Stop { thread, span, is_held_up: false, via: None }));
    if stops.len() > MOST_STOPS {
        stops.drain(1..=stops.len() - MOST_STOPS);
        stops[0].via = None;
    }
    stops
}
