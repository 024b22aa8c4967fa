//! Writing a report, a timeline, a flame graph or a profile. Each holds nothing private of the processes outside its scope, and is
//! masked unless the options say otherwise.

use super::flamegraph::{self, FlameTree, Unit};
use super::html::Page;
use super::profile::{ProfileFile, Viewer};
use super::timeline::{self, Timeline};
use super::{Destination, Mask};
use crate::decode::Needs;
use crate::error::{Error, Result};
use crate::model::DefaultScope;
use crate::query::{Options, Query, Trace};
use crate::session::Question;

const REPORT_ROWS: usize = 200;

/// What the maker of a picture should be told.
pub struct Remarks {
    pub notes: Vec<String>,
    pub warnings: Vec<String>,
}

impl Remarks {
    fn of(query: &Query, question: &Question, needs: Needs, mask: &Mask) -> Result<Self> {
        let notes = query.picture_notes(question, needs)?.into_iter().chain(mask.note()).collect();
        Ok(Self { notes, warnings: query.warnings(question, needs)? })
    }
}

/// The trace must hold [`Page::needs`]. `most_rows` is the length of a table.
pub fn report(
    trace: &Trace,
    options: &Options,
    most_rows: Option<usize>,
    destination: &Destination,
) -> Result<Remarks> {
    // The rest of the path could tell a reader more than its author means to.
    let name = trace.path().file_name().unwrap_or(trace.path().as_os_str()).to_string_lossy();
    let (options, mask) = (options.clone().passed_on(), Mask::new(options.params.keeps_private));
    let page = trace.without_outsiders(&options, DefaultScope::BusiestTree, |trace| {
        Page::new(trace, &name, &options, most_rows.unwrap_or(REPORT_ROWS), &mask)
    })?;
    destination.write(|out| page.write(out))?;
    Ok(Remarks { notes: Vec::from_iter(mask.note()), warnings: page.warnings().to_vec() })
}

/// The trace must hold [`Timeline::NEEDS`].
pub fn timeline(trace: &Trace, options: &Options, destination: &Destination) -> Result<Remarks> {
    // It needs what the breakdown does, whose states it shows.
    let (query, needs) = (Query::for_picture("timeline", "breakdown")?, Needs::WAIT_STACKS);
    timeline::check_recorded("timeline", trace.model())?;
    timeline::check_size(trace.model(), &trace.ask(options, query.header.scope, needs)?.scope)?;
    trace.without_outsiders(options, query.header.scope, |trace| {
        let (question, mask) =
            (trace.ask(options, query.header.scope, needs)?, Mask::new(options.params.keeps_private));
        let timeline = Timeline::new(&question, &mask)?;
        destination.write(|out| timeline.write(out))?;
        Remarks::of(&query, &question, needs, &mask)
    })
}

/// A flame graph needs what the call tree does.
pub fn flame_query() -> Result<Query> {
    Query::for_picture("flamegraph", "calltree")
}

pub fn check_not_empty(tree: &FlameTree, unit: Unit, question: &Question) -> Result<()> {
    let problem = || format!("there is no {} to draw in {}", unit.what(), question.scope.description);
    if unit.count(tree.total()) == 0 { Err(Error::no_match(problem())) } else { Ok(()) }
}

/// As SVG, or as folded stacks. The trace must hold what [`flame_query`] loads. Only the scope's own stacks are drawn,
/// so there are no outsiders to leave out.
pub fn flamegraph(trace: &Trace, options: &Options, is_folded: bool, destination: &Destination) -> Result<Remarks> {
    let (query, mask) = (flame_query()?, Mask::new(options.params.keeps_private));
    let needs = query.needs(options)?;
    query.check_answerable(trace.model(), &options.params)?;
    let question = trace.ask(options, query.header.scope, needs)?;
    let (tree, unit) = (FlameTree::of(&question)?, Unit::of(&question)?);
    check_not_empty(&tree, unit, &question)?;
    let caveat = question.diagnostics()?.caveat();
    destination.write(|out| match is_folded {
        true => flamegraph::write_folded(&tree, unit, out),
        false => flamegraph::write_svg(&tree, unit, &(mask.text(&question.scope.description) + &*caveat), out),
    })?;
    Remarks::of(&query, &question, needs, &mask)
}

/// A profile needs what `hotspots` does.
pub fn profile_query() -> Result<Query> {
    Query::for_picture("profile", "hotspots")
}

/// The trace must hold what [`profile_query`] loads. Also gives what it wrote, which is slow to free.
pub fn profile(
    trace: &Trace,
    options: &Options,
    viewer: Viewer,
    destination: &Destination,
) -> Result<(ProfileFile, Remarks)> {
    let (query, mask) = (profile_query()?, Mask::new(options.params.keeps_private));
    let needs = query.needs(options)?;
    query.check_answerable(trace.model(), &options.params)?;
    let question = trace.ask(options, query.header.scope, needs)?;
    let file = ProfileFile::new(&question, viewer, &mask)?;
    destination.write(|out| file.write(out))?;
    Ok((file, Remarks::of(&query, &question, needs, &mask)?))
}
