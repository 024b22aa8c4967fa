//! From events to everything that the reports' tables are made of.

use std::hint::black_box;
use std::sync::LazyLock;

use crate::analysis::{Params, Rules, TimeKind, View, address_label};
use crate::decode::{self, Needs, Source};
use crate::etl::limits::{HOUR_NS, MAX_DURATION_NS};
use crate::model::{DefaultScope, Model, Scope, Selection, Span, ThreadState, to_ms};
use crate::mutate::{Dice, RecordList};

/// The input is a whole `.etl` file, so a finding can be given to the real binary.
pub fn events(data: &[u8]) {
    static RULES: LazyLock<Rules> = LazyLock::new(|| Rules::load(&[]).unwrap());
    crate::use_one_thread();
    let Some(file) = crate::container::open(data) else { return };
    let files = [file];
    let Ok(decoded) = decode::decode(&files, Needs::ALL, &|_| {}) else { return };
    let model = Model::new(&files, decoded, Needs::ALL);
    check_model(&model);

    let span = model.info.span;
    let third = |n: i64| Some(to_ms(span.start + span.length() / 3 * n).to_string());
    let last_tid = model.threads.last().map(|thread| thread.tid.to_string());
    let narrow = match data.len() / 8 % 3 {
        0 => Selection { from: third(1), to: third(2), ..Selection::default() },
        1 => Selection { threads: last_tid.into_iter().collect(), ..Selection::default() },
        _ => Selection { modules: vec!["*.dll".into()], ..Selection::default() },
    };
    let wall = Params { time: TimeKind::Wall, bottom_up: true, min: Some(1), ..Params::default() };
    for (selection, default, params) in
        [(Selection::default(), DefaultScope::BusiestTree, Params::default()), (narrow, DefaultScope::Machine, wall)]
    {
        if let Ok(scope) = Scope::new(&model, &selection, default)
            && scope.check_summable(&model).is_ok()
        {
            let view = View::new(&model, scope, &params, &RULES, None, Needs::ALL);
            profiles(&view);
            scheduling(&view);
        }
    }
}

pub fn mutate_events(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut records = RecordList::of(&data[..size]);
    let mut dice = Dice(seed.into());
    for _ in 0..1 << dice.below(6) {
        records.mutate(&mut dice);
    }
    let file = records.to_file();
    if file.is_empty() || file.len() > max_size || dice.below(16) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    data[..file.len()].copy_from_slice(&file);
    file.len()
}

/// Above all, a thread's life is cut into intervals with no gap and no overlap.
fn check_model(model: &Model) {
    let is_possible = |span: Span| -HOUR_NS <= span.start && span.end <= MAX_DURATION_NS + HOUR_NS;
    let lives = model.processes.iter().map(|it| it.life).chain(model.threads.iter().map(|it| it.life));
    assert!(lives.chain([model.info.span]).all(is_possible), "a life or the recording is past the limit");
    assert_eq!(model.family.order.len(), model.processes.len(), "parents form a cycle");
    for process in &model.processes {
        assert!(process.life.start <= process.life.end, "a process ends before it starts");
    }
    for id in model.thread_ids() {
        let life = model.threads[id].life;
        assert!(life.start <= life.end, "a thread ends before it starts");
        let mut now = life.start;
        for spell in model.timelines[id].spells() {
            assert!(spell.span.start == now && spell.span.end >= now, "{:?} follows {now} in {life:?}", spell.span);
            now = spell.span.end;
        }
        assert!(now == life.start || now == life.end, "the timeline ends at {now}, and the life is {life:?}");
    }
    let io = &model.io;
    let spans = io.disk.iter().map(|it| it.span).chain(io.files.iter().map(|it| it.span));
    for span in spans.chain(io.hard_faults.iter().map(|it| it.span)).chain(model.interrupts.iter().map(|it| it.span)) {
        assert!(span.start <= span.end, "a request or interrupt ends before it starts");
    }
}

fn profiles(view: &View) {
    let functions = view.profile(|frames, keys| keys.extend(frames.iter().map(|frame| frame.function)));
    for (_, function, totals) in functions {
        black_box((view.names().function_name(function), view.names().module_name(function)));
        assert!(0 <= totals.own.time && totals.own.time <= totals.total, "self time exceeds total time");
    }
    view.locations().iter().for_each(|&location| drop(black_box(address_label(view.model, location))));
    black_box((view.call_tree(), view.call_edges(None), view.stack_coverage(), view.diagnostics()));
}

fn scheduling(view: &View) {
    let (model, scope) = (view.model, &view.scope);
    view.prepare_waits();
    for thread in scope.thread_ids() {
        assert!(view.thread_times(thread).iter().all(|&time| time >= 0));
        view.waits(thread).for_each(|wait| _ = black_box(view.counts(&wait)));
        let waits = model.timelines[thread].spells().filter(|spell| spell.state == ThreadState::Waiting);
        waits.for_each(|wait| _ = black_box(model.io.path(view.cause(thread, wait).path)));
    }
    for process in scope.process_ids() {
        let states = view.process_states(process);
        assert!(states.is_sorted_by(|a, b| a.0.end == b.0.start), "a process's states have a gap or an overlap");
    }
    let levels = view.busy_levels();
    assert!(levels.iter().all(|&time| time >= 0));
    assert_eq!(levels.iter().sum::<i64>(), scope.elapsed(model).length());
    black_box((view.core_use().ok(), view.tool_shares(), view.path_steps().ok()));
    if let Ok(path) = view.critical_path() {
        assert!(path.segments.is_sorted_by(|a, b| a.span.end == b.span.start), "the critical path has a gap");
    }
    if model.has(Source::Switches) {
        black_box(view.stalls());
    }
}
