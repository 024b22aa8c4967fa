//! The threads that log applications' events. A trace of only those says nothing else of them.

use super::census::Census;
use crate::decode::Rows;
use crate::etl::Origin;
use crate::model::{Span, ThreadId};

impl Census {
    /// The thread that a record's header names.
    #[inline]
    pub fn thread_of(&self, logger: Origin, time: i64) -> Option<ThreadId> {
        let is_in_its_process = |&thread: &ThreadId| {
            let pid = self.processes[self.threads[thread].process].pid;
            pid.is_none_or(|pid| pid == logger.pid || logger.pid == Origin::NOBODY.pid)
        };
        self.tids.at(logger.tid, time).filter(is_in_its_process).or_else(|| self.loggers.get(&logger).copied())
    }

    /// Adds the threads that no kernel event mentions. They stay out of `tids`, so as not to hide a known thread.
    pub(in crate::model) fn add_loggers(&mut self, rows: &Rows, span: Span) {
        let loggers = rows.survey.loggers.iter().filter(|(logger, _)| logger.tid != Origin::NOBODY.tid);
        let mut unknown: Vec<(i64, Origin)> = loggers.map(|(&logger, &time)| (time, logger)).collect();
        unknown.retain(|&(time, logger)| self.thread_of(logger, time).is_none());
        unknown.sort_unstable();
        for (time, logger) in unknown {
            // Where the kernel was recording and never saw it, it lived outside that time.
            let life = if rows.activity.is_empty() { span } else { Span::instant(time.clamp(span.start, span.end)) };
            let process = self.pids.at(logger.pid, time).unwrap_or_else(|| self.add_unseen_process(logger.pid, life));
            let life = life.clip(self.processes[process].life).unwrap_or(Span::instant(life.start));
            let thread = self.new_thread(logger.tid, process, life);
            self.loggers.insert(logger, thread);
        }
    }
}
