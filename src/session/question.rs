//! One question put to a trace. It hands each analysis the earlier answers that it needs, and gathers the notes.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock};

use crate::analysis::critical_path::{self, CriticalPath};
use crate::analysis::ledger::Ledger;
use crate::analysis::locks::Queues;
use crate::analysis::stalls::{self, Stall};
use crate::analysis::{
    self, Facts, FunctionId, Judgements, Measure, Names, Note, Noted, Params, Shape, Sites, TimeKind, Waits,
};
use crate::decode::Needs;
use crate::diagnostics::{Code, Diagnostics};
use crate::error::{Error, Result};
use crate::events::Source;
use crate::model::{Model, Scope};
use crate::profile::{self, Costs, Moment, Profile, StackWeight};

/// An answer that is kept once it has been worked out.
struct Kept<T>(OnceLock<T>);

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> Kept<T> {
    /// Two threads that ask at once both work it out. Waiting could deadlock, as the work runs under rayon.
    fn or_work_out(&self, work: impl FnOnce() -> Result<T>) -> Result<&T> {
        match self.0.get() {
            Some(answer) => Ok(answer),
            None => work().map(|answer| self.0.get_or_init(|| answer)),
        }
    }

    fn is_known(&self) -> bool {
        self.0.get().is_some()
    }
}

/// What has been worked out for one scope.
pub(super) struct Answers {
    scope: Arc<Scope>,
    /// The same with the stacks that `--exclude` and `--root` leave out.
    unfiltered: Arc<Scope>,
    /// The kinds of stack that are given names.
    stacks: Needs,
    names: Kept<Names>,
    sites: Kept<Sites>,
    judgements: Kept<Judgements>,
    lock_queues: Kept<Queues>,
    critical_path: Kept<Result<CriticalPath>>,
    ledger: Kept<Ledger>,
    by_time: Weights,
    by_measure: Weights,
}

#[derive(Default)]
struct Weights {
    of_threads: Kept<Noted<Vec<StackWeight>>>,
    of_tools: Kept<Noted<Vec<StackWeight>>>,
}

impl Answers {
    pub fn new(scope: Arc<Scope>, stacks: Needs) -> Self {
        let (names, sites, judgements, lock_queues, critical_path, ledger, by_time, by_measure) = Default::default();
        let unfiltered = Arc::clone(&scope);
        Self {
            scope,
            unfiltered,
            stacks,
            names,
            sites,
            judgements,
            lock_queues,
            critical_path,
            ledger,
            by_time,
            by_measure,
        }
    }

    /// Which stacks are in scope depends on their names, so those are found at once.
    pub fn reshaped(facts: &Facts, unfiltered: Scope, stacks: Needs, params: &Params) -> Result<Self> {
        let mut names = analysis::name_stacks(facts, &unfiltered, stacks, &params.mine)?;
        analysis::reshape(&mut names, &params.reshaping, &facts.rules.reshaping)?;
        let mut scope = unfiltered.clone();
        if let Some(shape) = &names.shape {
            shape.narrow(&facts.model, &names, &mut scope);
        }
        Ok(Self { unfiltered: Arc::new(unfiltered), names: Kept(names.into()), ..Self::new(Arc::new(scope), stacks) })
    }
}

/// It is not `Sync`, so the compiler keeps it out of parallel loops: they get the answers, which are plain data.
pub struct Question<'a> {
    pub facts: &'a Facts,
    pub model: &'a Model,
    pub scope: Arc<Scope>,
    pub params: &'a Params,
    /// `--weight`, unless the question has been turned back to time.
    weight: Option<&'a str>,
    answers: Arc<Answers>,
    subject: Kept<Vec<FunctionId>>,
    notes: RefCell<Vec<Note>>,
    /// Rows that were never built, since they would not have been shown.
    pub rows_left_out: Cell<usize>,
    /// What this question has read, which decides the faults that it is warned of.
    has_read_names: Cell<bool>,
    has_weighed_stacks: Cell<bool>,
}

impl<'a> Question<'a> {
    pub(super) fn new(facts: &'a Facts, params: &'a Params, answers: Arc<Answers>) -> Self {
        let (subject, notes, rows_left_out, has_read_names, has_weighed_stacks) = Default::default();
        let (model, scope) = (&facts.model, Arc::clone(&answers.scope));
        let weight = params.weight.as_deref();
        Self {
            facts,
            model,
            scope,
            params,
            weight,
            answers,
            subject,
            notes,
            rows_left_out,
            has_read_names,
            has_weighed_stacks,
        }
    }

    /// The same question, to be asked on another thread.
    pub fn again(&self) -> Self {
        Self { weight: self.weight, ..Self::new(self.facts, self.params, Arc::clone(&self.answers)) }
    }

    /// The same question about the same function, counting time where this counts a weight.
    pub fn by_time(&self) -> Result<Self> {
        let subject = self.subject()?.map_or_else(Kept::default, |functions| Kept(functions.to_vec().into()));
        Ok(Self { weight: None, subject, ..self.again() })
    }

    /// What its profiles count, if that is not time.
    pub fn measure(&self) -> Result<Option<Measure<'a>>> {
        self.weight.map(|name| Measure::find(self.model, name)).transpose()
    }

    fn weights(&self) -> &Weights {
        if self.weight.is_some() { &self.answers.by_measure } else { &self.answers.by_time }
    }

    /// From here on it uses these names. What follows from them is not remembered for other questions.
    pub fn use_names(&mut self, names: Names) {
        let mut answers = Answers::new(Arc::clone(&self.scope), self.answers.stacks);
        (answers.names, answers.unfiltered) = (Kept(names.into()), Arc::clone(&self.answers.unfiltered));
        self.answers = Arc::new(answers);
    }

    fn shape(&self) -> Option<&Shape> {
        self.answers.names.0.get()?.shape.as_ref()
    }

    /// Fails for a reshaping glob that matches nothing in any of the questions.
    pub fn check_globs(questions: &[Self]) -> Result<()> {
        let unmatched = || questions.iter().map(|it| it.shape().map_or(&[][..], |shape| &shape.unmatched));
        let is_in_none = |glob: &String| unmatched().all(|list| list.iter().any(|(other, _)| other == glob));
        unmatched().flatten().find(|(glob, _)| is_in_none(glob)).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }

    /// Keeps an answer's notes for the reader of the report.
    pub fn noted<T>(&self, answer: Noted<T>) -> T {
        self.notes.borrow_mut().extend(answer.notes);
        answer.value
    }

    pub fn take_notes(&self) -> Vec<Note> {
        self.notes.take()
    }

    pub fn names(&self) -> Result<&Names> {
        self.has_read_names.set(true);
        let name = || analysis::name_stacks(self.facts, &self.scope, self.answers.stacks, &self.params.mine);
        self.answers.names.or_work_out(name)
    }

    /// `None` if this question has had no use for names.
    pub fn names_if_read(&self) -> Option<&Names> {
        self.answers.names.0.get().filter(|_| self.has_read_names.get())
    }

    pub fn critical_path(&self) -> Result<&CriticalPath> {
        let waits = self.unfiltered_waits()?;
        let path = self.answers.critical_path.or_work_out(|| Ok(critical_path::walk(waits)))?;
        path.as_ref().map_err(Error::clone)
    }

    pub fn waits(&self) -> Result<Waits<'_>> {
        self.model.code(Needs::WAIT_STACKS)?;
        let (schedule, names) = (self.facts.schedule()?, self.names()?);
        let sites = self.answers.sites.or_work_out(|| Sites::find(self.facts, names))?;
        let judgements =
            self.answers.judgements.or_work_out(|| Ok(Judgements::find(schedule, sites, &self.answers.unfiltered)))?;
        let (system_calls, include_idle) = (self.facts.system_calls()?, self.params.include_idle);
        Ok(Waits { schedule, scope: &self.scope, names, sites, system_calls, judgements, include_idle })
    }

    /// For an account of all the selected time, which would not add up if stacks were left out.
    pub fn unfiltered_waits(&self) -> Result<Waits<'_>> {
        let notes = Vec::from_iter(self.shape().is_some_and(Shape::filters).then_some(Note::EveryStackCounts));
        Ok(self.noted(Noted { value: Waits { scope: &self.answers.unfiltered, ..self.waits()? }, notes }))
    }

    pub fn lock_queues(&self) -> Result<&Queues> {
        let waits = Waits { scope: &self.answers.unfiltered, ..self.waits()? };
        self.answers.lock_queues.or_work_out(|| Ok(Queues::find(waits)))
    }

    pub fn ledger(&self) -> Result<&Ledger> {
        let waits = self.unfiltered_waits()?;
        self.answers.ledger.or_work_out(|| Ledger::find(self.facts, waits))
    }

    pub fn stalls(&self) -> Result<Vec<Stall>> {
        let waits = self.waits()?;
        // Without switches a timeline is an estimate, whose spells mean nothing.
        if !self.model.has(Source::Switches) {
            return Ok(Vec::new());
        }
        let stalls = stalls::find(waits, self.params.min, self.params.most_rows);
        self.rows_left_out.set(stalls.left_out);
        Ok(stalls.kept)
    }

    pub fn costs(&self) -> Result<Costs<'_>> {
        if let Some(measure) = self.measure()? {
            return Ok(Costs::Measured(measure));
        }
        Ok(match self.params.time {
            TimeKind::Cpu => Costs::Cpu,
            TimeKind::Wait => Costs::Waiting(self.waits()?),
            TimeKind::Wall => Costs::Wall(self.waits()?),
        })
    }

    fn weighed<'s>(&self, weights: &'s Noted<Vec<StackWeight>>) -> &'s [StackWeight] {
        self.has_weighed_stacks.set(true);
        self.noted(Noted { value: &weights.value, notes: weights.notes.clone() })
    }

    /// By thread and stack.
    pub fn stack_weights(&self) -> Result<&[StackWeight]> {
        let (code, costs) = (self.model.code(self.params.stacks())?, self.costs()?);
        let sum = || Ok(profile::by_thread_and_stack(self.model, code, &self.scope, costs));
        Ok(self.weighed(self.weights().of_threads.or_work_out(sum)?))
    }

    /// For each thread, its costs in time order.
    pub fn moments(&self) -> Result<Vec<Vec<Moment>>> {
        self.has_weighed_stacks.set(true);
        Ok(self.noted(profile::over_time(self.model, &self.scope, self.costs()?)))
    }

    /// The profile that tells threads apart.
    pub fn thread_profile(&self) -> Result<Profile<'_>> {
        Ok(Profile { model: self.model, names: self.names()?, weights: self.stack_weights()? })
    }

    /// The profile that tells only tools apart, which is far less work.
    pub fn profile(&self) -> Result<Profile<'_>> {
        let (facts, params, answers) = (self.facts, self.params, &*self.answers);
        let (code, costs) = (self.model.code(params.stacks())?, self.costs()?);
        // Where few stacks are shared among threads, a second list would take as much memory and save no work.
        if self.weights().of_threads.0.get().is_some_and(|it| it.value.len() <= code.stacks.len()) {
            return self.thread_profile();
        }
        let kept = &self.weights().of_tools;
        let sum = || Ok(profile::by_tool_and_stack(&facts.model, code, &answers.scope, costs));
        if !answers.names.is_known() && !kept.is_known() {
            // Summing needs no names, and each leaves threads idle at times.
            let name = || analysis::name_stacks(facts, &answers.scope, answers.stacks, &params.mine);
            let (names, weights) = rayon::join(name, sum);
            answers.names.or_work_out(|| names)?;
            kept.or_work_out(|| weights)?;
        }
        let weights = self.weighed(kept.or_work_out(sum)?);
        Ok(Profile { model: self.model, names: self.names()?, weights })
    }

    /// The functions that the query's argument names, if it has one.
    pub fn subject(&self) -> Result<Option<&[FunctionId]>> {
        let Some(typed) = &self.params.function else { return Ok(None) };
        Ok(Some(self.subject.or_work_out(|| Ok(self.noted(self.profile()?.find_function(typed)?)))?))
    }

    /// The name of those functions.
    pub fn subject_name(&self) -> Result<Option<&str>> {
        match self.subject()?.and_then(<[_]>::first) {
            Some(&function) => Ok(Some(self.names()?.function_name(function))),
            None => Ok(None),
        }
    }

    /// The trace's own, and what is wrong with the names and stacks that this question has read.
    pub fn diagnostics(&self) -> Result<Diagnostics> {
        let mut diagnostics = self.model.diagnostics.clone();
        diagnostics.look_from(self.scope.window.start);
        let Some(names) = self.names_if_read() else { return Ok(diagnostics) };
        for report in names.reports.iter().flatten() {
            for problem in if self.params.hides_folders { &report.shareable_problems } else { &report.problems } {
                diagnostics.add(Code::SymbolProblem, 1, || problem.clone());
            }
            diagnostics.count(Code::NoSymbols, (!report.found).into());
        }
        if self.has_weighed_stacks.get() && self.scope.process_ids().any(|id| self.model.processes[id].is_32_bit) {
            let mut recorded = self.again();
            // A stack that was cut short of a root is left out, and those are the ones to warn of.
            if self.shape().is_some_and(Shape::filters) {
                recorded.scope = Arc::clone(&self.answers.unfiltered);
                recorded.use_names(names.clone());
            }
            profile::note_cut_stacks(self.model, recorded.thread_profile()?.stack_coverage(), &mut diagnostics);
        }
        Ok(diagnostics)
    }
}
