// A pick is the one thing whose details are shown. Each has a `kind`, a `title` and the `parameters` that name it in
// the URL. Those in the timeline have a `start` and an `end`, and most a `thread` or `process`.

const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

function activityWords({ state, kind }) {
  const words = { compute: "running", ready: "ready, waiting for a CPU", unknown: "unknown" }[STATES[state]];
  return words ?? (kind ? `waiting (${kind})` : STATE_WORDS[state]);
}

/** The block of a thread's bar that holds the time. */
function blockAt(thread, time) {
  const { bar } = thread ?? {};
  return bar?.length && Number.isFinite(time) ? bar.block(bar.indexAt(time)) : undefined;
}

/** What the thread did most in the span: the longest block of the state that took the most time. */
function foremostBlock(thread, { start: from, end: to }) {
  const [times, longest] = [noTimes(), []];
  thread.bar?.visit(from, to, (start, end, state, share) => {
    const time = share * (Math.min(end, to) - Math.max(start, from));
    times[state] += time;
    if (time > (longest[state]?.time ?? 0)) longest[state] = { time, start };
  });
  return blockAt(thread, longest[times.indexOf(Math.max(...times))]?.start);
}

/** The pick itself if it is a wait, or else the wait from which its thread last woke, if the report has that. */
function waitBehind(pick) {
  if (!pick?.detail) return undefined;
  if (pick.detail.ending) return pick;
  let block = blockAt(pick.thread, pick.start);
  const isActive = (block) => ["compute", "ready"].includes(STATES[block?.detail?.state]);
  while (isActive(block)) block = pick.thread.bar.block(block.index - 1);
  return block?.detail?.ending ? picks.spell(pick.thread, block) : undefined;
}

const picks = {
  /** Its `thread` is the culprit's, or else the root's. */
  finding(finding) {
    if (!finding) return undefined;
    const { start, end, root: thread, row } = finding;
    const [title, parameters] = [`Finding ${row.rank}: ${row.kind}`, { show: "finding", of: row.rank }];
    return { kind: "finding", title, start, end, thread, process: thread.process, finding, parameters };
  },

  process(process) {
    const { start, end, label: title, key } = process;
    return { kind: "process", title, start, end, process, parameters: { show: "process", of: key } };
  },

  thread(thread) {
    const { start, end, process, key } = thread;
    const title = capitalized(thread.label);
    return { kind: "thread", title, start, end, thread, process, parameters: { show: "thread", of: key } };
  },

  /** A run, a wait or a block of merged ones. `woken` has the `thread`, `start` and `end` of the wait that led here. */
  spell(thread, block, woken) {
    if (!block) return undefined;
    const what = block.detail ? activityWords(block.detail) : "brief states, merged";
    const title = `${capitalized(what)} for ${milliseconds(block.end - block.start)}`;
    const parameters = { show: "spell", of: thread.key, at: block.start / MS };
    if (woken) Object.assign(parameters, { woke: woken.thread.key, since: woken.start / MS, when: woken.end / MS });
    return { kind: "spell", title, ...block, thread, process: thread.process, woken, parameters };
  },

  /** What the waker of a wait or stall spent that time on. Of a second hop, only the time that the first one lost. */
  waker({ waker, thread, start, end, woken: earlier }) {
    const woken = { thread, start: earlier?.start < end ? Math.max(start, earlier.start) : start, end };
    return waker && (this.spell(waker, foremostBlock(waker, woken), woken) ?? this.thread(waker));
  },

  step(step) {
    if (!step) return undefined;
    const title = `On the critical path for ${milliseconds(step.end - step.start)}`;
    const parameters = { show: "step", at: step.start / MS };
    return { kind: "step", title, ...step, process: step.thread.process, parameters };
  },

  stall(place) {
    const stall = stalls[place];
    if (!stall) return undefined;
    const title = `Stall of ${milliseconds(stall.end - stall.start)}`;
    return { kind: "stall", title, ...stall, process: stall.thread.process, parameters: { show: "stall", of: place } };
  },

  /** `kind` is "region" or "pause". */
  span(kind, span) {
    return span && { kind, ...span, parameters: { show: kind, of: span.place } };
  },

  cores(time, stride) {
    const column = coreUse.column(coreUse.stepAt(time), stride);
    const title = `${decimal(sum(column.running), 2)} of ${coreUse.cpus} cores busy`;
    return { kind: "cores", title, ...column, parameters: { show: "cores", at: column.start / MS, steps: stride } };
  },

  /** `cost` is a key of `costs`. */
  function(callee, cost) {
    if (!callee || !costs.has(cost)) return undefined;
    const parameters = { show: "function", name: callee.name, module: callee.module, in: cost };
    return { kind: "function", title: callee.name, callee, cost, parameters };
  },

  fromParameters(given) {
    const [time, start, end] = [given.at, given.since, given.when].map((text) => Math.round(parseFloat(text) * MS));
    const [process, thread] = [processesByKey.get(given.of), threadsByKey.get(given.of)];
    const [place, steps] = [parseInt(given.of), parseInt(given.steps)];
    switch (given.show) {
      case "finding":
        return this.finding(findings[place - 1]);
      case "process":
        return process && this.process(process);
      case "thread":
        return thread && this.thread(thread);
      case "spell": {
        const woken = threadsByKey.has(given.woke) && start < end;
        const wait = woken ? { thread: threadsByKey.get(given.woke), start, end } : undefined;
        return this.spell(thread, blockAt(thread, time), wait);
      }
      case "step":
        return this.step(criticalPath?.steps.find((step) => step.start <= time && time < step.end));
      case "stall":
        return this.stall(place);
      case "region":
      case "pause":
        return this.span(given.show, spans[given.show][place]);
      case "cores":
        return coreUse?.count && Number.isFinite(time) && steps > 0 ? this.cores(time, steps) : undefined;
      case "function":
        return this.function(functionsByName.get(functionKey(given.name, given.module)), given.in);
    }
  },
};

/** Shows the pick in the timeline, moving the selected time only if `moment` is outside it. */
function jumpTo(pick, moment = Math.max(pick.start, Math.min(pick.end - 1, view.selection.span.start))) {
  let { selection } = view;
  const { start, end } = selection.span;
  if (moment < start || moment >= end) {
    const half = (end - start) / 2;
    selection = selection.during({ start: moment - half, end: moment + half });
  }
  view.change({ selection, pick }, { isJump: true });
}

function jumpToWaker(wait) {
  const pick = picks.waker(wait);
  const { start, end } = view.selection.span;
  // If it shows already, the selection can stay as it is.
  jumpTo(pick, pick.start < end && pick.end > start ? Math.max(start, pick.start) : Math.min(pick.end, wait.end));
}

/** Back from a waker to the wait that it ended. */
function jumpToWoken({ thread, end }) {
  jumpTo(picks.spell(thread, blockAt(thread, end - 1)) ?? picks.thread(thread));
}

/** To what the thread did most in the span. */
function jumpToThread(thread, span) {
  jumpTo(picks.spell(thread, foremostBlock(thread, span)) ?? picks.thread(thread));
}

/** From a table: the pick, with some time on each side. */
function showInTimeline(pick) {
  const margin = Math.max(US, (pick.end - pick.start) / 2);
  goToTimeline(view.selection.during({ start: pick.start - margin, end: pick.end + margin }), pick);
}

function goToTimeline(selection, pick) {
  view.change({ selection, pick }, { isJump: true });
  byId("scroller")?.focus({ preventScroll: true });
}
