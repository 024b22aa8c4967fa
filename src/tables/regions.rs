//! Tables of applications' regions: each one, and summed by name or by a field.

use std::cmp::Reverse;
use std::sync::Arc;

use super::{Columns, Described, Pieces};
use crate::analysis::region_fields::{ByField, field_names};
use crate::analysis::regions::{self, Divider, RegionTotals};
use crate::analysis::{Note, Noted, State, StateTimes, region_tree};
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::families::log::{FIELDS, INSTANCE, OPEN, Open, PROVIDER, REGION};
use crate::model::{Model, Region};
use crate::session::Question;

fn selected<'a>(question: &Question<'a>) -> Result<impl Iterator<Item = Region<'a>>> {
    Ok(regions::matching(question.model, &question.scope, Source::Regions, question.params.glob.as_deref())?
        .map(|event| Region { event }))
}

impl<'r, R> Columns<'r, R> {
    fn region_name<'a>(self, region: impl Fn(&'r R) -> Region<'a>) -> Self {
        self.repeated_text(PROVIDER.name, PROVIDER.description, |row| region(row).provider()).repeated_text(
            REGION.name,
            REGION.description,
            |row| region(row).name(),
        )
    }

    /// Null where scheduling was not recorded.
    fn divided(self, times: impl Fn(&'r R) -> Option<StateTimes>) -> Self {
        let sum =
            |row, states: &[State]| times(row).map(|times| states.iter().map(|&it| times[it as usize]).sum::<i64>());
        self.int("compute_ns", "On a CPU", |row| sum(row, &[State::Compute]))
            .int("ready_ns", "Able to run, and waiting for a CPU", |row| sum(row, &[State::Ready]))
            .int("io_ns", "Waiting for the disk, paging or a file", |row| sum(row, &[State::Io]))
            .int("wait_ns", "Waiting for anything else", |row| sum(row, &[State::Child, State::Wait]))
            .int("unknown_ns", "Time that the trace cannot divide, as of a region that crosses threads", |row| {
                sum(row, &[State::Unknown])
            })
    }

    fn region_totals<'a: 'r>(self, of: impl Fn(&'r R) -> &'r RegionTotals<'a>, is_divided: bool) -> Result<Described> {
        self.int("count", "Regions with both a start and a stop; the times are of these alone", |row| of(row).count())
            .int("total_ns", "The sum of their lengths", |row| of(row).total())
            .int("median_ns", "The median length", |row| of(row).median())
            .int("max_ns", "The greatest length", |row| of(row).longest())
            .divided(|row| is_divided.then_some(of(row).times))
            .int("unmatched", "Regions that lack their start or their stop", |row| of(row).unmatched)
            .int("slowest_instance", "The `instance` of the longest", |row| {
                of(row).longest().map(|_| of(row).example.instance())
            })
            .finish()
    }
}

pub fn region_totals(question: &Question) -> Result<Described> {
    let divider = Divider::new(question.facts.schedule()?)?;
    let rows = regions::by_name(selected(question)?, divider.as_ref());
    Columns::of(question.noted(Noted { value: &rows, notes: regions::notes(rows.iter()) }))
        .region_name(|totals| totals.example)
        .region_totals(|totals| totals, divider.is_some())
}

pub fn region_tree(question: &Question) -> Result<Described> {
    let (divider, glob) = (Divider::new(question.facts.schedule()?)?, question.params.glob.as_deref());
    let nodes = question.noted(region_tree::find(question.model, &question.scope, glob, divider.as_ref())?);
    Columns::of(&Vec::from_iter(nodes.iter().enumerate()))
        .int("node_id", "Sorts each row after the one that holds it, the longest first", |(id, _)| *id)
        .int("depth", "0 for regions that no other holds", |(_, node)| node.depth)
        .region_name(|(_, node)| node.totals.example)
        .int("self_ns", "The part of their time in which no region that they hold was open", |(_, node)| node.own)
        .region_totals(|(_, node)| &node.totals, divider.is_some())
}

pub fn region_field_totals<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let (divider, wanted) = (Divider::new(question.facts.schedule()?)?, question.params.field.as_deref());
    let groups = ByField::new(question.model.events.of(Source::Regions)?, selected(question)?, wanted);
    let (count, has_regions) = (groups.count(), selected(question)?.next().is_some());
    if let Some(wanted) = wanted.filter(|_| has_regions && count == 0) {
        let fields = field_names(selected(question)?);
        let known: Vec<String> = ["name", "instance", "tree"].map(String::from).into_iter().chain(fields).collect();
        return Err(Error::no_match(format!(
            "those regions have no field \"{wanted}\"; --by takes {}",
            known.join(", ")
        )));
    }
    let notes = regions::notes((0..count).map(|group| groups.totals(group, divider.as_ref())));
    let shown = question.params.most_rows.map_or_else(|| (0..count).collect(), |most| groups.longest(most));
    question.rows_left_out.set(count - shown.len());
    let shared = Arc::new((groups, divider));
    let describe = move |numbers: &[usize]| {
        let (groups, divider) = &*shared;
        let totals = numbers.iter().map(|&group| groups.totals(group, divider.as_ref()));
        let rows: Vec<_> = totals.map(|totals| (totals.example.named_field(wanted), totals)).collect();
        Columns::of(&rows)
            .region_name(|(_, totals)| totals.example)
            .maybe_text("field", "The field that `--by` names, or else the region's first", |(field, _)| {
                field.as_ref().map(|(name, _)| name)
            })
            .maybe_text("value", "Its value", |(field, _)| field.as_ref().map(|(_, value)| value))
            .region_totals(|(_, totals)| totals, divider.is_some())
    };
    Ok(question.noted(Noted { value: Pieces::new(shown.into_iter(), describe), notes }))
}

pub fn region_instances<'a>(question: &'a Question) -> Result<Pieces<'a>> {
    let (model, divider) = (question.model, Divider::new(question.facts.schedule()?)?);
    let mut regions: Vec<Region> = selected(question)?.collect();
    let mut notes = Vec::new();
    if regions.iter().any(|region| region.open() != Open::No) {
        notes.push(Note::OpenRegions);
    }
    if divider.is_some() && regions.iter().copied().any(Region::crosses_threads) {
        notes.push(Note::RegionsCrossThreads);
    }
    if let Some(most) = question.params.most_rows.filter(|&most| most < regions.len()) {
        question.rows_left_out.set(regions.len() - most);
        regions.select_nth_unstable_by_key(most, |&it| {
            (it.open() != Open::No, Reverse(it.span().length()), it.provider(), it.name(), it.instance())
        });
        regions.truncate(most);
    }
    let rows = regions.into_iter().map(move |region| (region, divider.as_ref().map(|divider| divider.divide(region))));
    Ok(question.noted(Noted { value: Pieces::new(rows, move |rows| describe_instances(model, rows)), notes }))
}

fn describe_instances(model: &Model, rows: &[(Region, Option<StateTimes>)]) -> Result<Described> {
    Columns::of(rows)
        .region_name(|(region, _)| *region)
        .int(INSTANCE.name, INSTANCE.description, |(region, _)| region.instance())
        .thread(model, |(region, _)| region.thread())
        .span(|(region, _)| region.span())
        .divided(|(_, times)| *times)
        .text(OPEN.name, OPEN.description, |(region, _)| region.open().name())
        .repeated_text(FIELDS.name, "A JSON object: the start's fields, and what the stop adds", |(region, _)| {
            region.fields()
        })
        .finish()
}
