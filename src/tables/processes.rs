//! Tables of processes, threads and modules.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::common::nonempty;
use super::{Columns, Described};
use crate::analysis::FunctionId;
use crate::error::Result;
use crate::etl::Guid;
use crate::events::{Source, status};
use crate::model::{ImageId, ProcessId, Span, ThreadId};
use crate::session::Question;

pub(super) const END_BYTES: &str = "All that it had committed when the recording ended, where Windows listed that";

/// For each thread. `None` where the trace cannot tell, as for Idle, whose samples are dropped.
fn cpu_times(question: &Question) -> Result<Vec<Option<i64>>> {
    let model = question.model;
    let is_known = model.has(Source::Switches) || model.has(Source::Samples);
    let times = model.threads.iter().zip(question.scope.cpu_times(model)?);
    Ok(times.map(|(thread, time)| (is_known && thread.tid != 0).then_some(time)).collect())
}

pub fn processes(question: &Question) -> Result<Described> {
    let (model, times) = (question.model, cpu_times(question)?);
    let process = |id: &ProcessId| &model.processes[*id];
    let in_scope = |id: &ProcessId| question.scope.has_process(model, *id);
    let rows: Vec<ProcessId> = model.family.order.iter().copied().filter(in_scope).collect();
    let is_known = model.has(Source::Switches) || model.has(Source::Samples);
    let cpu = |id: &ProcessId| {
        let threads = process(id).threads.iter().filter(|&&thread| question.scope.threads[thread]);
        Some(threads.filter_map(|&thread| times[thread]).sum::<i64>()).filter(|_| is_known && !process(id).is_idle())
    };
    let (mut depths, mut tree_cpu) = (vec![0_u32; model.processes.len()], vec![0; model.processes.len()]);
    for id in &rows {
        depths[*id] = process(id).parent.filter(in_scope).map_or(0, |parent| depths[parent] + 1);
    }
    for id in rows.iter().rev() {
        tree_cpu[*id] += cpu(id).unwrap_or(0);
        if let Some(parent) = process(id).parent {
            tree_cpu[parent] += tree_cpu[*id];
        }
    }
    let rows: Vec<(usize, ProcessId)> = rows.into_iter().enumerate().collect();
    Columns::of(&rows)
        .process(model, |(_, id)| Some(*id))
        .int("parent_process_id", "Its parent, if that is in the trace", |(_, id)| process(id).parent)
        .int("parent_pid", "Windows' id of its parent", |(_, id)| process(id).parent_pid)
        .span(|(_, id)| process(id).life)
        .flag("started", "Whether it started during the trace", |(_, id)| process(id).started)
        .int("exit_ns", "When it exited, if during the trace; its last thread runs a little longer", |(_, id)| {
            process(id).exited_at
        })
        .int("exit_code", "Its exit code", |(_, id)| process(id).exit_code)
        .int("cpu_ns", "CPU time, by context switches or else by samples", |(_, id)| cpu(id))
        .int("tree_cpu_ns", "The same with its descendants'", |(_, id)| Some(tree_cpu[*id]).filter(|_| is_known))
        .maybe_text("command_line", "Its command line", |(_, id)| nonempty(&process(id).command_line))
        .flag("is_32_bit", "Whether it runs 32-bit code", |(_, id)| process(id).is_32_bit)
        .int("depth", "How many selected ancestors it has", |(_, id)| depths[*id])
        .int("tree_order", "Sorts each process after its parent", |(order, _)| *order)
        .maybe_text("exit_status", "Its exit code in words, if that is a failure that Windows names", |(_, id)| {
            process(id).exit_code.filter(|&code| status::is_failure(code)).and_then(status::name)
        })
        .maybe_text("service", "The Windows services that it ran, or else svchost's group of services", |(_, id)| {
            nonempty(&process(id).service)
        })
        .int("end_bytes", END_BYTES, |(_, id)| process(id).end_bytes)
        .finish()
}

fn process_rows<'a>(question: &'a Question) -> impl Iterator<Item = ProcessId> + 'a {
    question.model.process_ids().filter(|&id| question.scope.has_process(question.model, id))
}

fn thread_rows(question: &Question) -> Vec<ThreadId> {
    question.scope.thread_ids().filter(|&id| question.scope.has_thread_alive(question.model, id)).collect()
}

pub fn threads(question: &Question) -> Result<Described> {
    let (model, times) = (question.model, cpu_times(question)?);
    let thread = |id: &ThreadId| &model.threads[*id];
    Columns::of(&thread_rows(question))
        .thread(model, |id| Some(*id))
        .int("creator_thread_id", "The thread that started it", |id| thread(id).creator)
        .span(|id| thread(id).life)
        .flag("started", "Whether it started during the trace", |id| thread(id).started)
        .flag("ended", "Whether it ended during the trace", |id| thread(id).ended)
        .flag("is_main", "Whether it is its process's first", |id| model.is_main_thread(*id))
        .int("cpu_ns", "CPU time, by context switches or else by samples", |id| times[*id])
        .finish()
}

pub fn thread_functions(question: &Question) -> Result<Described> {
    let (model, names) = (question.model, question.names()?);
    // With the flag set, the function is the innermost of the user's own; without it, the innermost of all.
    type Sums = FxHashMap<(ThreadId, bool, FunctionId), i64>;
    let sums = question.thread_profile()?.fold(|sums: &mut Sums, weight, reader| {
        let thread = weight.thread;
        let mut functions = reader.read(weight.stack).iter().map(|frame| frame.function).peekable();
        let innermost = functions.peek().map(|&function| (thread, false, function));
        let own = functions.find(|&function| names.functions[function].is_own).map(|function| (thread, true, function));
        for key in [innermost, own].into_iter().flatten() {
            *sums.entry(key).or_default() += weight.weight.amount;
        }
    });
    let mut times = BTreeMap::new();
    for (key, time) in sums.into_iter().flatten() {
        *times.entry(key).or_insert(0) += time;
    }
    let top = |thread: ThreadId, own: bool| {
        let of_thread = times
            .range((thread, own, FunctionId::new(0))..)
            .take_while(|((id, is_own, _), _)| (*id, *is_own) == (thread, own));
        of_thread
            .map(|(&(.., function), time)| (time, std::cmp::Reverse(names.function_name(function))))
            .max()
            .map(|(_, std::cmp::Reverse(name))| name)
    };
    let start = |id: &ThreadId| {
        let location = model.threads[*id].start_location?;
        let function = &names.functions[names.frames(location).next_back()?.function];
        Some(if function.is_named() { function.name.to_string() } else { names.code.address_label(location) })
    };
    let frame_ids = super::stacks::start_frame_ids(question)?;
    Columns::of(&thread_rows(question))
        .int("thread_id", "Joins `threads`", |id| *id)
        .maybe_text("start_function", "Where the thread began", start)
        .int("start_frame_id", "The same; joins `frames`", |id| {
            frame_ids.get(&model.threads[*id].start_location?)?.clone().next_back()
        })
        .maybe_text("top_function", "The function with the most self time", |id| top(*id, false))
        .maybe_text("top_own_function", "The same among the user's own code", |id| top(*id, true))
        .finish()
}

pub fn modules(question: &Question) -> Result<Described> {
    let names = question.names()?;
    let modules = &names.code.modules;
    let mut samples = vec![0; modules.images.len()];
    for weight in question.profile()?.weights {
        if let Some(image) = weight.stack.and_then(|stack| modules.file_of(names.code.innermost(stack))) {
            samples[image] += weight.weight.samples;
        }
    }
    let mut is_loaded =
        vec![question.scope.is_whole_machine() && question.scope.window == Span::ALWAYS; modules.images.len()];
    let spaces = process_rows(question).map(|id| &modules.user[id]).chain([&modules.kernel]);
    for load in spaces.flat_map(|space| space.mappings()) {
        is_loaded[load.what] = true;
    }
    let rows: Vec<ImageId> =
        (0..is_loaded.len()).map(ImageId::new).filter(|&id| is_loaded[id] || names.reports[id].is_some()).collect();
    let image = |id: &ImageId| &modules.images[*id];
    Columns::of(&rows)
        .int("module_id", "One build of one file", |id| *id)
        .text("module", "Its file name", |id| &image(id).name)
        .text("path", "Its path on the recording machine", |id| &image(id).path)
        .int("samples", "Selected samples whose address is in it", |id| samples[*id])
        .text("symbols", "The source of its names, or why there is none", |id| {
            names.reports[*id].as_ref().map_or("not looked for: on no selected stack", |report| &report.status)
        })
        .flag("has_symbols", "Whether any source gave names or function bounds", |id| {
            names.reports[*id].as_ref().is_some_and(|report| report.found)
        })
        .maybe_text("symbol_problems", "Files or servers that should have served and did not, one a line", |id| {
            Some(names.reports[*id].as_ref()?.shareable_problems.join("\n")).filter(|lines| !lines.is_empty())
        })
        .flag("is_kernel", "Whether it is the kernel or a driver", |id| modules.is_kernel[*id])
        .int("size", "Bytes of address space", |id| image(id).mapped_size)
        .int("size_of_image", "The PE header's size, which symbol stores key on", |id| image(id).size_of_image)
        .int("timestamp", "The PE header's time stamp", |id| image(id).timestamp)
        .int("checksum", "The PE header's checksum", |id| image(id).checksum)
        .maybe_text("pdb_path", "The PDB that it names", |id| nonempty(&image(id).pdb.as_ref()?.path))
        .maybe_text("pdb_guid", "That PDB's GUID", |id| Some(Guid::from_disk(image(id).pdb.as_ref()?.guid).to_string()))
        .int("pdb_age", "That PDB's age", |id| image(id).pdb.as_ref().map(|pdb| pdb.age))
        .finish()
}

pub fn module_loads(question: &Question) -> Result<Described> {
    let modules = question.model.modules()?;
    let user = process_rows(question).flat_map(|id| modules.user[id].mappings().map(move |load| (Some(id), load)));
    let rows: Vec<_> = modules.kernel.mappings().map(|load| (None, load)).chain(user).collect();
    Columns::of(&rows)
        .int("process_id", "Joins `processes`; null for the kernel", |(process, _)| *process)
        .int("module_id", "Joins `modules`", |(_, load)| load.what)
        .address("base", "Where it was loaded", |(_, load)| Some(load.base))
        .int("load_ns", "When, if during the trace", |(_, load)| Some(load.life.start).filter(|&time| time != i64::MIN))
        .int("unload_ns", "When it was unloaded, if during the trace", |(_, load)| {
            Some(load.life.end).filter(|&time| time != i64::MAX)
        })
        .finish()
}
