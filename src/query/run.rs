//! Running a query: checking that the trace can answer it, building its tables, and saying what to beware of.

use polars_core::prelude::DataFrame;

use super::report::tidy;
use super::{Options, Query, Report, Trace, context, sql, take_sentences};
use crate::analysis::{Measure, Params, TimeKind};
use crate::decode::Needs;
use crate::diagnostics::Topic;
use crate::error::{Error, ErrorKind, Result};
use crate::events::Source;
use crate::model::{DefaultScope, Model, NameFilter};
use crate::session::Question;

/// In bytes. A larger answer is worked out again.
const LARGEST_REMEMBERED: usize = 16 << 20;

impl Query {
    /// What it reports on. Fails for options that the query would silently ignore.
    pub fn needs(&self, options: &Options) -> Result<Needs> {
        let (params, has_module) = (&options.params, !options.selection.modules.is_empty());
        let filters_stacks = has_module || !params.reshaping.is_empty();
        let of_tables =
            self.tables.iter().fold(Needs::NOTHING, |needs, table| needs | table.needs(params, filters_stacks));
        let title = &self.title;
        match (&self.header.argument, &params.function) {
            (_, None) if self.header.takes_glob() => {}
            _ if self.header.takes_glob() => {
                return Err(Error::usage(format!(
                    "{title} takes a glob and no function: set it with Options::matching"
                )));
            }
            (Some(argument), None) => return Err(Error::usage(format!("{title} needs a {argument} after it"))),
            (None, Some(extra)) if self.is_built_in => {
                return Err(Error::usage(format!(
                    "{title} takes no argument; did you mean --process {extra}, or --by {extra}?"
                )));
            }
            _ => {}
        }
        if filters_stacks && !of_tables.has_stacks() {
            let what = if has_module { "--module selects" } else { "--fold, --group, --exclude and --root reshape" };
            return Err(Error::usage(format!("{what} stacks, and {title} uses none")));
        }
        if params.time != TimeKind::Cpu && !self.is_profile() {
            return Err(Error::usage(format!("--time is for profiles such as hotspots, not for {title}")));
        }
        self.check_weight(params)?;
        if !params.changes.is_empty()
            && !self.tables.iter().any(|table| ["predictions", "floor_steps"].contains(&table.name))
        {
            return Err(Error::usage(format!(
                "--cores, --slots, --faster and --without are for what-if, not for {title}"
            )));
        }
        let for_argument = if params.function.is_some() { params.stacks() } else { Needs::NOTHING };
        let for_scope = if self.header.scope == DefaultScope::BusiestTree { Needs::SCHEDULING } else { Needs::NOTHING };
        Ok(of_tables | for_argument | for_scope | options.selection.needs())
    }

    /// What must be loaded for it to give the answer that a whole trace would.
    pub fn loads(&self, options: &Options) -> Result<Needs> {
        let names_processes = options.selection.names_a_program() || !options.selection.not_processes.is_empty();
        let is_narrow = names_processes || self.header.scope == DefaultScope::BusiestTree;
        let for_scope = if is_narrow { Needs::SURROUNDINGS } else { Needs::NOTHING };
        Ok(self.tables.iter().map(|table| table.depends_on()).fold(self.needs(options)? | for_scope, Needs::union))
    }

    pub fn is_profile(&self) -> bool {
        self.tables.iter().any(|table| table.is_profile())
    }

    /// The header's needs are those of `--time cpu`.
    fn required(&self, time: TimeKind) -> Vec<Vec<Source>> {
        let for_waits = |any: &Vec<Source>| match any.as_slice() {
            [Source::Samples] => vec![Source::Switches],
            [Source::Stacks] => vec![Source::WaitStacks],
            _ => any.clone(),
        };
        let (for_cpu, for_waits) = (self.header.needs.iter().cloned(), self.header.needs.iter().map(for_waits));
        match time {
            TimeKind::Cpu => for_cpu.collect(),
            TimeKind::Wait => for_waits.collect(),
            TimeKind::Wall => for_cpu.chain(for_waits.filter(|any| any != &[Source::WaitStacks])).collect(),
        }
    }

    fn check_logged(&self, model: &Model) -> Result<()> {
        let Some(glob) = &self.header.events else { return Ok(()) };
        let (mut filter, logged) = (NameFilter::new(Some(glob)), model.events.of(Source::Log));
        if logged.map_or(true, |logged| logged.iter().any(|event| filter.keeps(event))) {
            return Ok(());
        }
        let remedy = self.header.record.clone().unwrap_or_else(|| Source::Log.how_to_record());
        let (name, events) = (&self.name, glob.replace('*', "").replace('|', " and "));
        let problem = format!("{name} needs the events {events}, and this trace has none. Record with {remedy}");
        Err(Error::new(ErrorKind::NotRecorded, problem + &model.diagnostics.losses()))
    }

    pub fn check_recorded(&self, model: &Model, time: TimeKind) -> Result<()> {
        self.check_logged(model)?;
        let required = self.required(time);
        let missing =
            required.iter().find(|any| !any.iter().any(|&source| model.has(source))).and_then(|any| any.first());
        missing.map_or(Ok(()), |source| {
            let (name, what) = (&self.name, source.description());
            let problem = match model.info.recorded.has_kernel_events() || source.about().on_request.is_some() {
                false if model.diagnostics.faults().next().is_some() => {
                    format!("{name} needs {what}, and what could be read has no kernel events")
                }
                false if model.logs_only_windows() => {
                    format!("{name} needs {what}, and this trace has only events of Windows' own providers")
                }
                false => {
                    format!("{name} needs {what}, and this trace has no kernel events at all, only applications' own")
                }
                true => format!("{name} needs {what}, and this trace has none"),
            };
            let (remedy, losses) = (source.how_to_record(), model.diagnostics.losses());
            Err(Error::new(ErrorKind::NotRecorded, format!("{problem}. Record with {remedy}{losses}")))
        })
    }

    /// The same, or that the trace has the weight that takes the place of time.
    pub fn check_answerable(&self, model: &Model, params: &Params) -> Result<()> {
        match &params.weight {
            Some(name) if self.is_profile() => Measure::find(model, name).map(drop),
            _ => self.check_recorded(model, params.time),
        }
    }

    /// The rows, for a question asked with at least this query's needs.
    pub fn frame(&self, question: &Question) -> Result<DataFrame> {
        self.frame_with(question, Ok)
    }

    /// Each table passes through `adjust` before the SQL reads it.
    pub fn frame_with(
        &self,
        question: &Question,
        adjust: impl Fn(DataFrame) -> Result<DataFrame>,
    ) -> Result<DataFrame> {
        self.check_answerable(question.model, question.params)?;
        let tables = self
            .tables
            .iter()
            .map(|table| Ok((table.name, adjust(table.build(question)?.frame)?)))
            .collect::<Result<Vec<_>>>()?;
        let frame = sql::execute(&self.sql, &tables)?;
        let frame = if self.is_built_in { tidy(frame)? } else { frame };
        match question.measure()? {
            Some(measure) if self.is_profile() => self.with_weight_named(question, measure, &frame),
            _ => Ok(frame),
        }
    }

    fn is_touched_by(&self, topic: Topic, needs: Needs) -> bool {
        let reads = |source| self.header.needs.iter().flatten().any(|&needed| needed == source);
        match topic {
            Topic::Everything => true,
            Topic::Samples => {
                self.is_profile() || self.tables.iter().any(|table| table.source == Some(Source::Samples))
            }
            Topic::Stacks => needs.has_stacks(),
            Topic::Scheduling => needs.has(Needs::SCHEDULING),
            Topic::Estimates => {
                self.tables.iter().any(|table| table.source == Some(Source::Switches))
                    && (reads(Source::Switches) || !self.is_built_in)
            }
        }
    }

    pub fn warnings(&self, question: &Question, needs: Needs) -> Result<Vec<String>> {
        let diagnostics = question.diagnostics()?;
        let found = diagnostics.warnings();
        let mut warnings: Vec<_> =
            found.filter(|found| self.is_touched_by(found.code.topic(), needs)).map(ToString::to_string).collect();
        for table in self.tables.iter().filter(|_| !self.is_built_in) {
            if let Some(source) = table.source.filter(|&source| !question.model.has(source)) {
                let (name, what) = (table.name, source.description());
                warnings.push(format!(
                    "The table {name} needs {what}, and this trace has none. Record with {}",
                    source.how_to_record()
                ));
            }
        }
        Ok(warnings)
    }
}

impl Trace {
    pub(crate) fn run(&self, query: &Query, options: &Options) -> Result<Report> {
        let options = &query.prepare(options);
        let needs = query.needs(options)?;
        query.check_answerable(self.model(), &options.params)?;
        self.retry_downloads();
        let key = (format!("{}\n{}", query.title, query.sql), options.clone());
        if let Some(report) = self.reports.get(&key) {
            return Ok(report);
        }
        let report = query.report(&self.ask(options, query.header.scope, needs)?, needs)?;
        // Source files may be edited between two questions.
        if options.params.source_folders.is_empty() && report.frame.estimated_size() <= LARGEST_REMEMBERED {
            self.reports.insert(key, report.clone());
        }
        Ok(report)
    }
}

impl Query {
    /// Like [`Query::frame`], with what its reader should know.
    pub fn report(&self, question: &Question, needs: Needs) -> Result<Report> {
        self.report_on(self.frame(question)?, question, needs)
    }

    pub fn report_on(&self, frame: DataFrame, question: &Question, needs: Needs) -> Result<Report> {
        let doubts = super::notes::take_warnings(question);
        let notes = self.notes(question, needs, &frame)?;
        let measure = question.measure()?.filter(|_| self.is_profile());
        let layout = self.header.layout.clone();
        let layout = if measure.is_some() { layout.weighed() } else { layout }.fitted_to(&frame);
        let weight = measure.map(|measure| format!(" --weight {}", measure.name)).unwrap_or_default();
        let subject = question.subject_name()?.map(|name| format!(" {name}"));
        Ok(Report {
            frame,
            title: format!("{}{}{weight}: {}", self.title, subject.unwrap_or_default(), question.scope.description),
            lead: if layout.has_core_strip { context::core_strip(question)?.into() } else { Vec::new() },
            layout,
            notes,
            warnings: [self.warnings(question, needs)?, doubts].concat(),
            omitted_ms: 0.0,
            omitted_rows: question.rows_left_out.get(),
        })
    }

    /// For a picture, which has no rows to tell whether it lacks names.
    pub fn picture_notes(&self, question: &Question, needs: Needs) -> Result<Vec<String>> {
        let mut notes = self.notes(question, needs, &DataFrame::default())?;
        notes.extend(context::unnamed_modules(question));
        Ok(notes)
    }

    pub fn notes(&self, question: &Question, needs: Needs, frame: &DataFrame) -> Result<Vec<String>> {
        let mut notes = take_sentences(question);
        notes.extend(context::what_is_missing(question, self, needs, frame));

        Ok(notes)
    }
}
