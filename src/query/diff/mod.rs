//! Comparing two traces, or two parts of one: what changed, and why.

mod amounts;
mod builds;
mod causes;
mod counts;
mod elapsed;
mod gate;
mod idleness;
mod likeness;
mod measure;
mod noise;
mod pair;
mod program;
mod regions;
mod sides;
mod table;
mod threads;
mod verdict;
mod weights;
mod wording;

pub use gate::{Gated, Limit};
pub use pair::Pair;
pub use sides::{Side, Traces, on_both};

use super::{Layout, Options, Query, Report};
use crate::analysis::ledger;
use crate::decode::Needs;
use crate::error::Result;
use crate::events::Source;
use amounts::Total;
use measure::Measure;

/// Whom a comparison is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// Gets a verdict, and changes within sampling noise last.
    Person,
    /// Gets the rows alone, strictly by the size of their change.
    Program,
}

pub struct Diff {
    pub report: Report,
    /// One, or one for each hardware counter.
    totals: Vec<Total>,
    /// Before and after, if the run has an end on both sides.
    elapsed: Option<[i64; 2]>,
    headline: String,
    /// Whether the program was picked for being busy, and not by the user or the recording.
    is_scope_guessed: bool,
}

/// What must be loaded of each trace. Fails for a query that cannot be compared.
pub fn loads(query: &Query, options: &Options, reader: Reader) -> Result<Needs> {
    let options = &query.prepare(options);
    Ok(needs(query, options, reader)? | query.loads(options)? | Pair::LOADS)
}

fn needs(query: &Query, options: &Options, reader: Reader) -> Result<Needs> {
    Measure::of(query, &options.params)?;
    let for_verdict =
        if reader == Reader::Person { Needs::just(Source::Counters) | ledger::NEEDS } else { Needs::NOTHING };
    let for_names = match reader == Reader::Person || threads::are_keys_of(query) {
        true => Needs::ALL_STACKS,
        false => Needs::NOTHING,
    };
    Ok(query.needs(options)? | for_verdict | for_names | idleness::needs(query) | Pair::NEEDS)
}

/// The sides are before and after. Their traces must hold at least [`loads`].
pub fn compare(sides: [Side; 2], query: &Query, reader: Reader) -> Result<Diff> {
    let options = sides.map(|side| query.prepare(side.options));
    let sides = [0, 1].map(|side| Side { options: &options[side], ..sides[side] });
    let needs = needs(query, sides[0].options, reader)?;
    sides::on_both(|side| query.check_answerable(sides[side].trace.model(), &options[side].params))?;
    let pair = pair_for(sides, query, needs)?;
    let lengths = pair.questions.each_ref().map(elapsed::length);
    let is_one_window = lengths[0] == lengths[1] && pair.questions.iter().all(elapsed::is_the_window);
    let elapsed = lengths[0].zip(lengths[1]).filter(|_| !is_one_window).map(<[i64; 2]>::from);
    let is_of_findings = query.is_built_in && query.name == "findings";
    let (mut report, totals) = match is_of_findings {
        true => of_findings(&pair, lengths)?,
        false => of_rows(&pair, query, &options[0], reader)?,
    };
    let is_only_of_regions = !report.lead.is_empty()
        && regions::are_rows_of(query)
        && pair.questions.iter().all(|it| it.scope.regions.is_none());
    match reader {
        Reader::Program => report.lead.clear(),
        Reader::Person if is_only_of_regions => {}
        Reader::Person => drop(report.lead.splice(..0, verdict::verdict(&pair, &causes::changed(&pair)?)?)),
    }
    report.lead.extend(
        totals.iter().filter(|_| !is_of_findings).map(|total| format!("{}: {}.", query.title, total.describe())),
    );
    let doubts = pair.sentences(|question| Ok(super::notes::take_warnings(question)))?;
    report.notes.splice(..0, pair.describe_scopes());
    report.notes.extend(pair.sentences(|question| query.notes(question, needs, &report.frame))?);
    report.warnings = [pair.warnings(), pair.sentences(|question| query.warnings(question, needs))?, doubts].concat();
    Ok(Diff { report, totals, elapsed, headline: verdict::headline(&pair), is_scope_guessed: pair.is_scope_guessed })
}

/// The program that logs regions need not be a busy one.
pub fn pair_for<'a>(sides: [Side<'a>; 2], query: &Query, needs: Needs) -> Result<Pair<'a>> {
    if regions::are_rows_of(query) { Pair::unguessed(sides, needs) } else { Pair::new(sides, needs) }
}

fn of_findings(pair: &Pair, lengths: [Option<i64>; 2]) -> Result<(Report, Vec<Total>)> {
    let causes = causes::changed(pair)?;
    let names = |names: &[&str]| Vec::from_iter(names.iter().map(|&name| name.into()));
    let layout = Layout {
        shown: names(&["kind", "culprit", "before_ms", "after_ms", "delta_ms", "change", "verdict", "place"]),
        optional: names(&["verdict", "place"]),
        ..Layout::default()
    };
    let frame = causes::frame(&causes, &verdict::headline(pair), lengths)?;
    let total = Total::of_time("time_ms", [0, 1].map(|side| causes.iter().map(|cause| cause.times[side]).sum()));
    Ok((Report { frame, layout, notes: pair.notes(), ..Report::default() }, vec![total]))
}

fn of_rows(pair: &Pair, query: &Query, options: &Options, reader: Reader) -> Result<(Report, Vec<Total>)> {
    let measure = Measure::of(query, &options.params)?;
    let changes = amounts::changes(pair, query, &measure)?;
    let totals = Total::all(&changes, &measure, weights::label(pair, query)?);
    let mut notes = Vec::from_iter(table::noise_note(&changes).filter(|_| reader == Reader::Person));
    let is_narrow = pair.questions.iter().all(|question| !question.scope.is_whole_machine());
    notes.extend((changes.rows.is_empty() && is_narrow).then(|| "--all compares the whole machine.".into()));
    notes.extend(pair.notes());
    notes.extend(changes.notes.clone());
    let lead = regions::lead(pair, query, &changes);
    let frame = table::frame(changes, &measure, &totals, query, reader)?;
    let delta = measure.column("delta");
    let optional =
        ["delta_pct", "share_pct", "significant"].iter().chain(regions::OPTIONAL).map(|&it| it.into()).collect();
    let report = Report {
        frame,
        layout: Layout { bar: vec![delta], optional, below: query.header.layout.below.clone(), ..Layout::default() },
        lead,
        notes,
        ..Report::default()
    };
    Ok((report, totals))
}
