//! Tables of applications' regions: each one, and summed by name or by a field.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Columns, Described, Pieces};
use crate::analysis::regions::{self, Divider, RegionTotals};
use crate::analysis::{Note, Noted, State, StateTimes};
use crate::error::{Error, Result};
use crate::events::Source;
use crate::events::families::log::{FIELDS, INSTANCE, OPEN, Open, PROVIDER, REGION};
use crate::model::{Model, Region, name_key, plain_text};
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
}

impl<K> Columns<'_, (K, RegionTotals<'_>)> {
    fn region_totals(self, is_divided: bool) -> Result<Described> {
        self.int("count", "Regions with both a start and a stop; the times are of these alone", |(_, it)| it.count())
            .int("total_ns", "The sum of their lengths", |(_, it)| it.total())
            .int("median_ns", "The median length", |(_, it)| it.median())
            .int("max_ns", "The greatest length", |(_, it)| it.longest())
            .divided(|(_, it)| is_divided.then_some(it.times))
            .int("unmatched", "Regions that lack their start or their stop", |(_, it)| it.unmatched)
            .int("slowest_instance", "The `instance` of the longest", |(_, it)| {
                it.longest().map(|_| it.example.instance())
            })
            .finish()
    }
}

pub fn region_totals(question: &Question) -> Result<Described> {
    let divider = Divider::new(question.facts.schedule()?)?;
    let rows = regions::totals(selected(question)?, divider.as_ref(), |region| name_key(region.event));
    Columns::of(question.noted(Noted { value: &rows, notes: regions::notes(&rows) }))
        .region_name(|(_, totals)| totals.example)
        .region_totals(divider.is_some())
}

pub fn region_field_totals(question: &Question) -> Result<Described> {
    let (divider, wanted) = (Divider::new(question.facts.schedule()?)?, question.params.field.as_deref());
    let mut known = BTreeSet::new();
    let key = |region: Region| {
        let fields = region.parsed_fields();
        let field = fields.iter().find(|(name, _)| wanted.is_none_or(|wanted| name.eq_ignore_ascii_case(wanted)));
        let field = field.map(|(name, value)| (name.clone(), plain_text(value)));
        known.extend(fields.into_iter().map(|(name, _)| name));
        (name_key(region.event), field)
    };
    let mut rows = regions::totals(selected(question)?, divider.as_ref(), key);
    let had_regions = !rows.is_empty();
    rows.retain(|((_, field), _)| field.is_some());
    if let Some(wanted) = wanted.filter(|_| had_regions && rows.is_empty()) {
        let known: Vec<String> = ["name".into(), "instance".into()].into_iter().chain(known).take(30).collect();
        return Err(Error::no_match(format!(
            "those regions have no field \"{wanted}\"; --by takes {}",
            known.join(", ")
        )));
    }
    Columns::of(question.noted(Noted { value: &rows, notes: regions::notes(&rows) }))
        .region_name(|(_, totals)| totals.example)
        .maybe_text("field", "The field that `--by` names, or else the region's first", |((_, it), _)| {
            it.as_ref().map(|(name, _)| name)
        })
        .maybe_text("value", "Its value", |((_, it), _)| it.as_ref().map(|(_, value)| value))
        .region_totals(divider.is_some())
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
        .duration(|(region, _)| region.span())
        .finish()
}
