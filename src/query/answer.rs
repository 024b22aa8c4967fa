//! The questions that a program asks of an open trace: in Rust, from Python, or through the server.

use polars_core::prelude::DataFrame;

use super::diff::{self, Reader, Side};
use super::{COMMANDS, Options, Query, Report, Summary, Trace};
use crate::error::{Error, Result};
use crate::session::Question;
use crate::tables::Table;

/// Rows, with all that the command line would say of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Answer {
    /// The query, and the scope that it took.
    pub title: String,
    /// The conclusion of a summary or a comparison, in sentences. Other answers have none.
    pub verdict: Vec<String>,
    /// All of them.
    pub rows: DataFrame,
    /// How to read the rows, and what the trace lacks.
    pub notes: Vec<String>,
    /// What may make the figures wrong, such as a damaged file or lost events.
    pub warnings: Vec<String>,
}

impl From<Report> for Answer {
    fn from(Report { title, lead, frame, notes, warnings, .. }: Report) -> Self {
        Self { title, verdict: lead, rows: frame, notes, warnings }
    }
}

impl Trace {
    /// Why it is slow: the verdict, with every row of `findings`.
    pub fn summary(&self, options: &Options) -> Result<Answer> {
        self.summary_report(options).map(Answer::from)
    }

    /// Runs a built-in query, or the `.sql` file at that path.
    pub fn answer(&self, name: &str, options: &Options) -> Result<Answer> {
        self.named_report(name, None, options).map(Answer::from)
    }

    /// Runs a `SELECT` statement over the tables.
    pub fn answer_sql(&self, sql: &str, options: &Options) -> Result<Answer> {
        self.run(&Query::from_sql("sql", sql)?, options).map(Answer::from)
    }

    /// What changed from this trace to `after`, and why, with the rows of a query such as `findings` or `hotspots`.
    pub fn diff(&self, after: &Trace, query: &str, options: &Options) -> Result<Answer> {
        self.diff_parts(after, query, options, options)
    }

    /// The same, where `after`, which may be this trace, has a scope of its own. Nothing else is read of `after_scope`.
    pub fn diff_parts(&self, after: &Trace, query: &str, options: &Options, after_scope: &Options) -> Result<Answer> {
        let options = [options.clone(), Options { selection: after_scope.selection.clone(), ..options.clone() }];
        self.diff_report(after, query, None, options, Reader::Person).map(Answer::from)
    }

    /// The rows of [`Trace::answer`], without its warnings.
    pub fn query(&self, name: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.answer(name, options)?.rows)
    }

    /// The rows of [`Trace::answer_sql`], without its warnings.
    pub fn sql(&self, sql: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.answer_sql(sql, options)?.rows)
    }

    /// One of the tables that `etl-analyze tables` lists, without warnings.
    pub fn table(&self, name: &str, options: &Options) -> Result<DataFrame> {
        Ok(self.run(&Query::of_table(Table::named(name)?)?, options)?.frame)
    }

    pub(crate) fn summary_report(&self, options: &Options) -> Result<Report> {
        Summary::check(None, options)?;
        let (mut report, summary) = (self.named_report("findings", None, options)?, self.summarize(options)?);
        // The verdict says why there are no findings, if there are none.
        report.layout.if_empty = None;
        report.lead.push(summary.verdict.clone());
        report.lead.extend(summary.problems().map(Summary::headline).chain(summary.remarks.iter().cloned()));
        let about = summary.about.iter().map(|(label, line)| format!("{label}: {line}"));
        let next = summary.next.iter().map(|(command, tells)| format!("Next, for {tells}: {command}"));
        report.notes.splice(..0, about.chain(next));
        let others = Vec::from_iter(summary.warnings.into_iter().filter(|it| !report.warnings.contains(it)));
        report.warnings.extend(others);
        Ok(report)
    }

    /// `argument` is what follows the query's name on the command line.
    pub(crate) fn named_report(&self, name: &str, argument: Option<&str>, options: &Options) -> Result<Report> {
        if name.eq_ignore_ascii_case("summary") {
            Summary::check(argument, options)?;
            return self.summarize(options)?.report();
        }
        let (query, [options]) = Query::with_argument(name, argument, [options.clone()])?;
        // Above a query's rows there is only a drawing for the terminal.
        Ok(Report { lead: Vec::new(), ..self.run(&query, &options)? })
    }

    pub(crate) fn diff_report(
        &self,
        after: &Trace,
        name: &str,
        argument: Option<&str>,
        options: [Options; 2],
        reader: Reader,
    ) -> Result<Report> {
        let (query, options) = Query::with_argument(name, argument, options)?;
        let sides = [Side { trace: self, options: &options[0] }, Side { trace: after, options: &options[1] }];
        Ok(diff::compare(sides, &query, reader)?.report)
    }

    /// Runs a user's SQL, but has `rows` work out the rows.
    pub(crate) fn run_with(
        &self,
        query: &Query,
        options: &Options,
        rows: impl FnOnce(&Question) -> Result<DataFrame>,
    ) -> Result<Report> {
        let options = &query.prepare(options);
        let needs = query.needs(options)?;
        query.check_answerable(self.model(), &options.params)?;
        self.retry_downloads();
        let question = self.ask(options, query.header.scope, needs)?;
        Ok(Report { lead: Vec::new(), ..query.report_on(rows(&question)?, &question, needs)? })
    }
}

impl Query {
    /// Finds it, and puts its argument among the options of each side.
    pub(crate) fn with_argument<const SIDES: usize>(
        name: &str,
        argument: Option<&str>,
        mut sides: [Options; SIDES],
    ) -> Result<(Self, [Options; SIDES])> {
        if let Some(command) = COMMANDS.iter().find(|command| command.eq_ignore_ascii_case(name)) {
            return Err(Error::usage(match *command {
                "sql" => "sql is no query's name: give the statement to `sql` itself".into(),
                "summary" => "a summary cannot be compared; compare findings".into(),
                _ => format!("{command} writes a file, and gives no rows: see `etl-analyze {command} --help`"),
            }));
        }
        let query = Self::find(name, sides.first().and_then(|options| options.by.as_deref()))?;
        for options in sides.iter_mut().filter(|_| argument.is_some()) {
            query.give_argument(options, argument.map(String::from));
        }
        Ok((query, sides))
    }
}

impl Summary {
    /// Refuses what it would ignore.
    pub fn check(argument: Option<&str>, options: &Options) -> Result<()> {
        match options.by.is_some() || argument.is_some() || options.params.weight.is_some() {
            true => {
                Err(Error::usage("the summary takes no argument, --by or --weight; name a query, such as hotspots"))
            }
            false => Ok(()),
        }
    }
}
