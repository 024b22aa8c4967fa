// The kinds of row in the timeline. A row holds things that follow one another in time, each of which can be picked.

const ROW_HEIGHT = matchMedia("(pointer: coarse)").matches ? 26 : 18;
const BAR_HEIGHT = ROW_HEIGHT - 6;

/** Those of `things`, which are in order and do not overlap, that are in view. */
function inView(things, axis) {
  const first = firstWhere(things.length, (index) => things[index].end > axis.from);
  const end = firstWhere(things.length, (index) => things[index].start >= axis.to);
  return things.slice(first, end);
}

/** Puts things, which are in order of starting, in as few lists as keep them from overlapping. */
function packed(things) {
  const lists = [];
  for (const thing of things) {
    const free = lists.find((list) => list[list.length - 1].end <= thing.start);
    if (free) free.push(thing);
    else lists.push([thing]);
  }
  return lists;
}

/** Adds each thing to the first of the packed lists that has room for it, or else to a new one. */
function withGapsFilled(lists, things) {
  for (const thing of things) {
    const placeIn = (list) => firstWhere(list.length, (index) => list[index].end > thing.start);
    const free = lists.find((list) => !(list[placeIn(list)]?.start < thing.end));
    if (free) free.splice(placeIn(free), 0, thing);
    else lists.push([thing]);
  }
  return lists;
}

function underlinePath(pen, axis, member, top) {
  pen.fillStyle = colour("path");
  for (const { start, end } of member.steps.length ? inView(member.steps, axis) : []) {
    pen.fillRect(axis.x(start), top + BAR_HEIGHT, axis.x(end) - axis.x(start), 3);
  }
}

class Row {
  /** From the fullest to the shortest. The first that fits is drawn. */
  labels = [];
  indent = 0;
  /** What choosing its label selects. */
  who = undefined;
  things = [];

  get count() {
    return this.things.length;
  }

  /** The index of the first thing that ends after the time. */
  indexAt(time) {
    return firstWhere(this.count, (index) => this.things[index].end > time);
  }

  nearest(time) {
    const next = this.indexAt(time);
    const [before, after] = [this.pick(next - 1), this.pick(next)];
    return !after || (before && time - before.end < after.start - time) ? before : after;
  }

  isSelected() {
    return true;
  }
}

class PathRow extends Row {
  labels = ["Critical path"];
  things = criticalPath.steps;

  pick(index) {
    return picks.step(this.things[index]);
  }

  holds(pick) {
    return pick.kind === "step";
  }

  draw(pen, axis, top) {
    drawBars(pen, [criticalPath.bar], axis, top, BAR_HEIGHT);
  }
}

/** Names the process of each stretch of the path, in the row below it. */
class PathNamesRow extends Row {
  pick() {}

  holds() {
    return false;
  }

  draw(pen, axis, top) {
    const visits = [];
    for (const { start, end, thread } of inView(criticalPath.steps, axis)) {
      const last = visits.at(-1);
      if (last?.end === start && last.process === thread.process) last.end = end;
      else visits.push({ start, end, process: thread.process });
    }
    pen.fillStyle = colour("faint");
    for (const { start, end, process } of visits) {
      const [left, right] = [axis.x(start), axis.x(end)];
      if (right - left < 40) continue;
      pen.fillRect(Math.floor(left), top - 6, 1, 15);
      pen.fillText(fitted(pen, process.name, right - left - 6), left + 4, top + 3);
    }
  }
}

/** Regions or pauses. */
class SpanRow extends Row {
  indent = 24;
  isFaint = true;

  constructor(kind, things, labels, who) {
    super();
    Object.assign(this, { kind, things, labels, who });
  }

  isSelected(selection) {
    const { thread, process } = this.who ?? {};
    return thread ? selection.hasThread(thread) : !process || selection.hasProcess(process);
  }

  pick(index) {
    return picks.span(this.kind, this.things[index]);
  }

  holds(pick) {
    return pick.kind === this.kind && this.things.includes(spans[this.kind][pick.place]);
  }

  draw(pen, axis, top) {
    let drawnTo = -Infinity;
    for (const { start, end, label, unseenEnd } of inView(this.things, axis)) {
      const [left, right] = [Math.floor(axis.x(start)), Math.floor(axis.x(end))];
      if (right < drawnTo) continue;
      drawnTo = right + 1;
      // One that is too brief to see still gets a pixel, in a colour that shows.
      pen.fillStyle = colour(unseenEnd ? "tool" : right - left > 3 ? this.kind : `${this.kind}-edge`);
      pen.fillRect(left, top - 1, Math.max(1, right - left - 1), BAR_HEIGHT + 2);
      if (right - left < 36) continue;
      pen.fillStyle = colour("text");
      pen.fillText(fitted(pen, label, right - left - 8), left + 3, top + BAR_HEIGHT / 2 + 1);
    }
  }
}

/** The rows of one process's pauses and regions. A thread's regions have rows of their own, while those are few. */
function spanRows(process, { pause = [], region = [] }) {
  const MOST_ROWS_BY_THREAD = 40;
  const rowsOf = (kind, things, labels, who) => {
    // One with an unseen end comes last, so that those that nest stay in their order.
    const { whole = [], open = [] } = Object.groupBy(things, ({ unseenEnd }) => (unseenEnd ? "open" : "whole"));
    return withGapsFilled(packed(whole), open).map((list) => new SpanRow(kind, list, labels, who));
  };
  const ofProcess = (kind, things, words) => {
    const labels = process ? [`${words} of ${process.id}`, words] : [words];
    return rowsOf(kind, things, labels, process && { process });
  };
  const ofThread = ([thread, things]) => {
    if (!thread) return ofProcess("region", things, "regions");
    return rowsOf("region", things, [`regions of thread ${thread.id}`, `regions ${thread.id}`], { thread });
  };
  const byThread = [...Map.groupBy(region, ({ thread }) => thread)].flatMap(ofThread);
  const regionRows = byThread.length <= MOST_ROWS_BY_THREAD ? byThread : ofProcess("region", region, "regions");
  return [...ofProcess("pause", pause, "GC pauses"), ...regionRows];
}

/** Processes of one tool. */
class ProcessRow extends Row {
  indent = 17;

  constructor(things, isOnlyRow) {
    super();
    const [process] = things;
    this.things = things;
    this.tool = process.name;
    if (things.length > 1) {
      this.labels = [process.name];
      this.who = selectableTools.has(process.name) ? { tool: process.name } : undefined;
      return;
    }
    this.who = { process };
    const stem = process.name.replace(/\.exe$/i, "");
    // Among namesakes, the id is what must not be cut.
    const withId = [stem, `${stem.slice(0, 5)}…`, `${stem.slice(0, 2)}…`].map((name) => `${name} (${process.id})`);
    this.labels = [process.label, ...(isOnlyRow ? [process.name, stem] : withId)];
  }

  pick(index) {
    return this.things[index] && picks.process(this.things[index]);
  }

  holds(pick) {
    return pick.kind === "process" && this.things.includes(pick.process);
  }

  isSelected({ tool, process }) {
    return process ? this.things.includes(process) : tool === undefined || tool === this.tool;
  }

  draw(pen, axis, top) {
    const shown = inView(this.things, axis);
    const bars = shown.map((process) => process.bar);
    drawBars(pen, bars, axis, top, BAR_HEIGHT);
    for (const process of shown) {
      const left = axis.x(process.start);
      if (axis.x(process.end) - left > 6 && process.start > axis.from) {
        pen.fillStyle = colour("card");
        pen.fillRect(Math.floor(left), top, 1, BAR_HEIGHT);
      }
      if (process.steps.length) underlinePath(pen, axis, process, top);
    }
  }
}

class ThreadRow extends Row {
  isFaint = true;

  constructor(thread, isUnderItsProcess) {
    super();
    const { id, name, process, isInScope } = thread;
    this.thread = thread;
    this.indent = isUnderItsProcess ? 24 : 8;
    this.who = isInScope ? { thread } : undefined;
    const apart = [
      thread.label,
      `${name || id} of ${process.name}`,
      `${name && name !== "main" ? name : id} ${process.name}`,
    ];
    this.labels = isUnderItsProcess ? [thread.shortLabel, `${id} ${name}`] : apart;
  }

  get count() {
    return this.thread.bar.length;
  }

  indexAt(time) {
    return this.thread.bar.indexAt(time);
  }

  pick(index) {
    return picks.spell(this.thread, this.thread.bar.block(index));
  }

  holds(pick) {
    return ["thread", "spell", "stall", "finding"].includes(pick.kind) && pick.thread === this.thread;
  }

  isSelected(selection) {
    return selection.hasThread(this.thread);
  }

  draw(pen, axis, top) {
    drawBars(pen, [this.thread.bar], axis, top, BAR_HEIGHT);
    underlinePath(pen, axis, this.thread, top);
  }
}

/** Stands for a process's idle threads. */
class FoldRow extends Row {
  indent = 24;
  isFaint = true;

  constructor(count) {
    super();
    this.labels = [`+ ${decimal(count, 0)} idle threads`];
  }

  pick() {}

  holds() {
    return false;
  }

  draw() {}
}

/** Only a label, which may run across the timeline. */
class HeadingRow extends Row {
  constructor(text) {
    super();
    this.text = text;
  }

  pick() {}

  holds() {
    return false;
  }

  draw(pen, _, top) {
    pen.fillStyle = colour("text");
    pen.fillText(this.text, 3, top + BAR_HEIGHT / 2 + 1);
  }
}
