// The processes and threads that the page mentions. Those that it draws have a `bar`.

/** Bits of a row's flags, as in cast.rs. */
const [STARTED, ENDED, IN_SCOPE, SHARES_ID] = [1, 2, 4, 8];

/** For a thread's time computing, ready or in I/O, beside that of the busiest thread. */
const isIdleBeside = (busy, busiest) => 100 * busy <= busiest;

class Member {
  /** Its parts of the critical path. */
  steps = [];

  constructor([name, id, start, length, flags]) {
    this.name = texts[name];
    this.id = id;
    this.start = start;
    this.end = start + length;
    this.hasStarted = Boolean(flags & STARTED);
    this.hasEnded = Boolean(flags & ENDED);
    this.isInScope = Boolean(flags & IN_SCOPE);
    this.sharesId = Boolean(flags & SHARES_ID);
  }
}

class Process extends Member {
  /** Those that are drawn, the busiest first. */
  threads = [];

  constructor(row) {
    super(row);
    const [parent, command, exitCode] = row.slice(5);
    this.parentPlace = parent;
    this.command = texts[command];
    this.exitCode = exitCode;
  }

  get parent() {
    return processes[this.parentPlace];
  }

  /** A single one would take as much room folded away. */
  get idleThreads() {
    if (this.idle) return this.idle;
    const times = this.threads.map(({ bar }) => sum(bar.timesIn(WHOLE).slice(0, 3)));
    const busiest = times.reduce((a, b) => Math.max(a, b), 0);
    const idle = this.threads.filter((it, place) => place && !it.steps.length && isIdleBeside(times[place], busiest));
    return (this.idle = new Set(idle.length > 1 ? idle : []));
  }

  get label() {
    return this.id === null || this.name === `[pid ${this.id}]` ? this.name : `${this.name} (${this.id})`;
  }
}

class Thread extends Member {
  constructor(row) {
    super(row);
    this.process = processes[row[5]];
    /** As the trace has it, and so as tables do. */
    this.givenName = this.name;
    if (!this.name && row[6]) this.name = "main";
  }

  get shortLabel() {
    return this.name ? `thread ${this.id} (${this.name})` : `thread ${this.id}`;
  }

  get label() {
    return `${this.shortLabel} of ${this.process.name}`;
  }
}

/** Gives each member a `key` for the URL: its id, and its turn if Windows used that id again. */
function withKeys(members) {
  const [byKey, turns] = [new Map(), new Map()];
  for (const member of members) {
    const turn = (turns.get(member.id) ?? 0) + 1;
    turns.set(member.id, turn);
    member.key = turn > 1 ? `${member.id}.${turn}` : `${member.id}`;
    byKey.set(member.key, member);
  }
  return byKey;
}

const processes = data.processes.map((row) => new Process(row));
const threads = data.threads.map((row) => new Thread(row));
const [processesByKey, threadsByKey] = [withKeys(processes), withKeys(threads)];

function withBars(members, group) {
  return (group?.bars ?? []).map(([place, start, items]) => {
    members[place].bar = new Bar(start, items);
    return members[place];
  });
}

const drawnProcesses = withBars(processes, data.lanes?.processes).filter((process) => process.bar.length);
const drawnThreads = withBars(threads, data.lanes?.threads);
/** Threads outside the report's scope, to which a wait can be followed. */
const outsiders = withBars(threads, data.lanes?.outsiders).filter((thread) => thread.bar.length);
for (const thread of drawnThreads) thread.process.threads.push(thread);

/** The tools that can be selected, which are those that `--process` would select and no more. */
const selectableTools = new Set(processes.filter((process) => process.isInScope).map((process) => process.name));
for (const name of data.sharedTools) selectableTools.delete(texts[name]);

function readPath({ bar: [, start, items], steps }) {
  const path = { bar: new Bar(start, items), steps: [] };
  for (const [start, length, place] of steps) {
    const thread = threads[place];
    const step = { start, end: start + length, thread };
    for (const owner of [path, thread, thread.process]) owner.steps.push(step);
  }
  return path;
}
const criticalPath = data.lanes?.path?.steps.length ? readPath(data.lanes.path) : null;

/** In the order of the table's rows. */
const stalls = data.stalls.map(
  (stall) =>
    stall && {
      ...stall,
      thread: threads[stall.thread],
      waker: threads[stall.waker],
      culprits: stall.culprits.map((place) => threads[place]),
      chain: texts[stall.chain],
      detail: details[stall.detail],
    },
);

/** Each row of `findings`, with its trail from findings.rs. */
const findings = data.trails.map(({ victim, culprit, stops, ...trail }, place) => {
  stops = stops.map(([thread, start, end, isHeldUp, via]) => ({ thread: threads[thread], start, end, isHeldUp, via }));
  const chain = [...new Set([threads[victim], ...stops.map((stop) => stop.thread)])];
  const root = threads[culprit] ?? stops.at(-1)?.thread ?? threads[victim];
  return {
    ...trail,
    row: data.findings[place],
    victim: threads[victim],
    culprit: threads[culprit],
    stops,
    chain,
    root,
  };
});
