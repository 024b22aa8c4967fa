//! Rows for the events of .NET, JavaScript and the window manager that have parsers of their own.

use super::batch::Batch;
use super::profile::carried_stack;
use super::{
    AllocationRow, AssemblyRow, CollectorRow, MethodName, MethodRow, Moment, Needs, ScriptRow, SplitStack, StackHalves,
    WindowDelayRow,
};
use crate::etl::{EventExtras, Guid, Record};
use crate::events::Source;
use crate::events::clr::{self, AssemblyEvent, MethodEvent};
use crate::events::families::dotnet::{self, CollectorEvent};
use crate::events::families::window_delay::Delay;
use crate::events::provider::{CLR_RUNDOWN, CLR_RUNTIME, SCRIPT, WIN32K, WIN32K_OF_WINDOWS_7};
use crate::events::script::ScriptEvent;

impl Batch<'_> {
    pub(super) fn runtime_event(
        &mut self,
        record: &Record,
        extras: &EventExtras,
        (provider, id): (Guid, u16),
        time: i64,
    ) -> Option<()> {
        let awaiting_stack = if provider == CLR_RUNTIME { self.allocator.take() } else { None };
        match (provider, id) {
            (CLR_RUNTIME | CLR_RUNDOWN, clr::METHOD_LOAD | clr::METHOD_UNLOAD) => {
                self.method(record, provider, id, time)
            }
            event if AssemblyEvent::is_one(event) => self.assembly(record, time),
            (CLR_RUNTIME, dotnet::ALLOCATION_TICK | dotnet::RANDOM_ALLOCATION) => {
                self.allocation(record, extras, id, time)
            }
            (CLR_RUNTIME, dotnet::STACK_WALK) if awaiting_stack.is_some() && awaiting_stack == record.origin => {
                let stack = carried_stack(self.interners, self.needs, dotnet::stack(record)?, record.pointer_size);
                self.rows.allocations.last_mut()?.moment.stack = stack;
                Some(())
            }
            (CLR_RUNTIME, _) if CollectorEvent::has_id(id) => self.collector_event(record, id, time),
            (SCRIPT, _) => self.script_event(record, id, time),
            (WIN32K | WIN32K_OF_WINDOWS_7, _) => self.window_event(record, id, time),
            _ => Some(()),
        }
    }

    /// Keeps what it takes to complete the stack of any provider's event, once all are read.
    pub(super) fn split_stack(&mut self, record: &Record, extras: &EventExtras, time: i64) {
        let Some(logger) = record.origin.filter(|_| self.needs.has(Needs::EVENT_STACKS)) else { return };
        let (match_id, key) = (extras.stack_match_id, extras.stack_key);
        if match_id != 0 || key != 0 {
            let halves = carried_stack(self.interners, self.needs, extras.stack, extras.stack_pointer_size);
            let frames = halves.inner.or(halves.user);
            self.rows.split_stacks.push(SplitStack { time, tid: logger.tid, cpu: self.cpu, match_id, key, frames });
        }
    }

    fn method(&mut self, record: &Record, provider: Guid, id: u16, time: i64) -> Option<()> {
        let MethodEvent { phase, pid, module, start, size, type_name, method_name } =
            MethodEvent::parse(record, provider, id)?;
        if self.needs.has(Needs::MODULES) {
            let name = MethodName::DotNet { module, type_name: self.text(type_name), method: self.text(method_name) };
            self.rows.methods.push(MethodRow { time, phase, pid, start, size, name });
        }
        Some(())
    }

    fn assembly(&mut self, record: &Record, time: i64) -> Option<()> {
        let (AssemblyEvent { module, path }, pid) = (AssemblyEvent::parse(record)?, record.origin?.pid);
        if self.needs.has(Needs::MODULES) {
            let path = self.text(path);
            self.rows.assemblies.push(AssemblyRow { time, pid, module, path });
        }
        Some(())
    }

    fn script_event(&mut self, record: &Record, id: u16, time: i64) -> Option<()> {
        let pid = record.origin?.pid;
        match ScriptEvent::parse(record, id)? {
            _ if !self.needs.has(Needs::MODULES) => {}
            ScriptEvent::Function { phase, start, size, source, line, name } => {
                let name = MethodName::Script { function: self.text(name), source, line };
                self.rows.methods.push(MethodRow { time, phase, pid, start, size, name });
            }
            ScriptEvent::Source { source, url } => {
                let url = self.text(url);
                self.rows.scripts.push(ScriptRow { time, pid, source, url });
            }
            ScriptEvent::Other => {}
        }
        Some(())
    }

    fn window_event(&mut self, record: &Record, id: u16, time: i64) -> Option<()> {
        let Some(delay) = Delay::of_id(id) else { return Some(()) };
        let (milliseconds, logger) = (delay.milliseconds(record)?, record.origin?);
        self.rows.recorded.insert(Source::WindowDelays);
        if self.needs.has_source(Source::WindowDelays) {
            self.rows.window_delays.push(WindowDelayRow { time, logger, delay, milliseconds });
        }
        Some(())
    }

    fn collector_event(&mut self, record: &Record, id: u16, time: i64) -> Option<()> {
        let (event, logger) = (CollectorEvent::parse(record, id)?, record.origin?);
        self.rows.recorded.insert(Source::Gc);
        if self.needs.has_source(Source::Gc) {
            self.rows.collector.push(CollectorRow { time, logger, event });
        }
        Some(())
    }

    fn allocation(&mut self, record: &Record, extras: &EventExtras, id: u16, time: i64) -> Option<()> {
        let is_random = id == dotnet::RANDOM_ALLOCATION;
        let (bytes, type_name) =
            if is_random { dotnet::random_allocation(record) } else { dotnet::allocation(record) }?;
        let logger = record.origin?;
        self.rows.recorded.insert(Source::Allocations);
        if self.needs.has_source(Source::Allocations) {
            let stack = carried_stack(self.interners, self.needs, extras.stack, extras.stack_pointer_size);
            self.allocator = (stack == StackHalves::default()).then_some(logger);
            let (moment, type_name) = (Moment { time, logger, cpu: self.cpu, stack }, self.text(type_name));
            self.rows.allocations.push(AllocationRow { moment, bytes, type_name, is_random });
        }
        Some(())
    }
}
