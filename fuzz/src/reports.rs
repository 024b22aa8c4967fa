//! From events to everything that the reports' tables are made of.

use std::hint::black_box;

use crate::analysis::{Facts, Params, Rules, TimeKind, parallelism, path_steps, states};
use crate::decode::{self, Needs};
use crate::events::Source;
use crate::session::{Question, Session};
use crate::etl::limits::{HOUR_NS, MAX_DURATION_NS};
use crate::model::{DefaultScope, Model, Selection, Span, ThreadState, to_ms};
use crate::mutate::{Dice, RecordList};

/// The input is a whole `.etl` file, so a finding can be given to the real binary.
pub fn events(data: &[u8]) {
    crate::use_one_thread();
    let Some(file) = crate::container::open(data) else { return };
    let files = [file];
    let Ok(decoded) = decode::decode(&files, Needs::ALL, &Default::default(), Default::default(), &|_| Ok(())) else { return };
    let model = Model::new(&files, decoded, Needs::ALL);
    check_model(&model);
    let session = Session::new(Facts::new(model, Rules::load(&[]).unwrap(), None).unwrap());
    let model = &session.facts.model;

    let span = model.info.span;
    let third = |n: i64| Some(to_ms(span.start + span.length() / 3 * n).to_string());
    let last_tid = model.threads.last().map(|thread| thread.tid.to_string());
    let narrow = match data.len() / 8 % 4 {
        0 => Selection { from: third(1), to: third(2), ..Selection::default() },
        1 => Selection { threads: last_tid.into_iter().collect(), ..Selection::default() },
        2 => Selection { region: Some("*".into()), ..Selection::default() },
        _ => Selection { modules: vec!["*.dll".into()], ..Selection::default() },
    };
    let wall = Params { time: TimeKind::Wall, bottom_up: true, min: Some(1), ..Params::default() };
    for (selection, default, params) in
        [(Selection::default(), DefaultScope::BusiestTree, Params::default()), (narrow, DefaultScope::Machine, wall)]
    {
        if let Ok(question) = session.ask(&selection, default, &params, Needs::ALL) {
            profiles(&question);
            scheduling(&question);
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
        for spell in model.timelines().unwrap()[id].spells() {
            assert!(spell.span.start == now && spell.span.end >= now, "{:?} follows {now} in {life:?}", spell.span);
            now = spell.span.end;
        }
        assert!(now == life.start || now == life.end, "the timeline ends at {now}, and the life is {life:?}");
    }
    for (source, family) in Source::families() {
        let mut spans = model.events.of(source).unwrap().iter().map(|event| event.span());
        assert!(spans.all(|span| span.start <= span.end), "one of {} ends before it starts", family.table);
    }
}

fn profiles(question: &Question) {
    let (names, profile) = (question.names().unwrap(), question.thread_profile().unwrap());
    for (_, function, totals) in question.profile().unwrap().by_function() {
        black_box((names.function_name(function), names.module_name(function)));
        assert!(0 <= totals.own.amount && totals.own.amount <= totals.total, "self time exceeds total time");
    }
    for &location in &names.locations {
        black_box(names.code.address_label(location));
    }
    black_box((profile.call_tree(question.params.bottom_up, None).count(), profile.call_edges(None), profile.stack_coverage()));
    black_box(question.diagnostics().unwrap());
}

fn scheduling(question: &Question) {
    let (model, scope, waits) = (question.model, &*question.scope, question.waits().unwrap());
    let schedule = waits.schedule;
    let follows = |last: Span, next: Span| last.end == next.start || scope.has_gaps() && last.end < next.start;
    for thread in scope.thread_ids() {
        assert!(states::thread_times(schedule, scope, thread).iter().all(|&time| time >= 0));
        for wait in waits.of(thread) {
            black_box(waits.counts(&wait, &mut Default::default()));
        }
        for wait in schedule.timelines[thread].spells().filter(|spell| spell.state == ThreadState::Waiting) {
            black_box(model.events.path(waits.judge(thread, wait).cause.path));
        }
    }
    for process in scope.process_ids() {
        let states = Vec::from_iter(states::process_states(schedule, scope, process));
        assert!(states.is_sorted_by(|a, b| follows(a.0, b.0)), "a process's states have a gap or an overlap");
    }
    let levels = parallelism::busy_levels(model, scope).unwrap();
    assert!(levels.iter().all(|&time| time >= 0));
    assert_eq!(levels.iter().sum::<i64>(), scope.selected_length(model));
    black_box((parallelism::core_use(model, scope, None).ok(), parallelism::tool_shares(schedule, scope)));
    if let Ok(path) = question.critical_path() {
        let is_whole = path.pieces.is_sorted_by(|a, b| a.span.end == b.span.start);
        assert!(is_whole || scope.has_gaps(), "the critical path has a gap");
        black_box(path_steps::steps(model, path).unwrap());
    }
    if model.has(Source::Switches) {
        black_box(question.stalls().unwrap());
    }
}
