// What the reader has selected and is looking at. It lives in the URL, so that Back works and a view can be sent.

/**
 * Some of the report's time, and one of its tools, processes or threads. An end that is not cut is infinite.
 * It never changes: a new one takes its place.
 */
class Selection {
  constructor({ start = -Infinity, end = Infinity, tool, process, thread }) {
    // The data's times are good for whole microseconds.
    [start, end] = [start, end].map((time) => Math.round(time / US) * US);
    const isRange = start < end && start < WHOLE.end && end > WHOLE.start;
    this.start = isRange && start > WHOLE.start ? start : -Infinity;
    this.end = isRange && end < WHOLE.end ? end : Infinity;
    this.thread = thread?.isInScope ? thread : undefined;
    this.process = this.thread?.process ?? (process?.isInScope ? process : undefined);
    this.tool = this.process?.name ?? (selectableTools.has(tool) ? tool : undefined);
  }

  get hasRange() {
    return this.start > -Infinity || this.end < Infinity;
  }

  get isEverything() {
    return !this.hasRange && this.tool === undefined;
  }

  /** Its range with finite ends. */
  get span() {
    return { start: Math.max(this.start, WHOLE.start), end: Math.min(this.end, WHOLE.end) };
  }

  get who() {
    return this.thread?.label ?? this.process?.label ?? this.tool;
  }

  get label() {
    return [this.who, this.hasRange && spanText(this.span)].filter(Boolean).join(", ");
  }

  during({ start, end }) {
    return new Selection({ ...this, start, end });
  }

  of({ tool, process, thread }) {
    return new Selection({ start: this.start, end: this.end, tool, process, thread });
  }

  /** Out to the lines between the steps over which some data was merged, where sums are exact again. */
  widened(grain) {
    if (!grain) return this;
    return this.during({ start: Math.floor(this.start / grain) * grain, end: Math.ceil(this.end / grain) * grain });
  }

  hasProcess(process) {
    return this.process ? process === this.process : this.tool === undefined || process.name === this.tool;
  }

  hasThread(thread) {
    return this.thread ? thread === this.thread : this.hasProcess(thread.process);
  }

  get parameters() {
    const time = (time) => (Number.isFinite(time) ? time / MS : undefined);
    const who = this.thread ? { thread: this.thread.key } : this.process ? { process: this.process.key } : undefined;
    return { from: time(this.start), to: time(this.end), ...(who ?? { tool: this.tool }) };
  }

  static fromParameters({ from, to, tool, process, thread }) {
    const time = (text) => (Number.isFinite(parseFloat(text)) ? parseFloat(text) * MS : undefined);
    const who = { tool, process: processesByKey.get(process), thread: threadsByKey.get(thread) };
    return new Selection({ start: time(from), end: time(to), ...who });
  }

  equals(other) {
    return ["start", "end", "tool", "process", "thread"].every((part) => this[part] === other[part]);
  }
}

const EVERYTHING = new Selection({});
const busyPart = data.scope.busyPart && { start: data.scope.busyPart[0], end: data.scope.busyPart[1] };

const view = {
  selection: EVERYTHING,
  /** What the details panel shows; see picks.js. */
  pick: undefined,
  /** For each cost whose flame graph is zoomed, the call. */
  zooms: {},
  listeners: [],
  /** By the state of an entry in the history: what the reader was using on leaving it, and where that was. */
  places: new Map(),

  /** `listen` gets `{ selection, pick, isJump }`: whether each changed, and whether to bring the pick into view. */
  onChange(listen) {
    this.listeners.push(listen);
  },

  /** A `pick` of null closes the panel. A change that `isSmall` takes the last one's place in the history. */
  change(next, { isSmall = false, isJump = false } = {}) {
    if (!isSmall) this.flush();
    const used = document.activeElement;
    const place = { used, top: used.getBoundingClientRect().top, scrollY };
    this.show(next, isJump);
    if (isSmall) {
      // Browsers limit how often the URL may change, and a held key would exceed that.
      this.timer ??= setTimeout(() => this.flush(), 150);
    } else if (this.hash !== location.hash) {
      const state = performance.timeOrigin + this.places.size;
      this.places.set(state, place);
      history.replaceState(state, "");
      history.pushState(null, "", this.hash);
    }
  },

  /** After Back. The browser cannot do it, since the sections change their heights. */
  returnToPlace() {
    const { used, top, scrollY } = this.places.get(history.state) ?? {};
    if (used?.isConnected && used.closest("section")) {
      used.focus({ preventScroll: true });
      used.scrollIntoView({ block: "nearest" });
      scrollBy(0, used.getBoundingClientRect().top - top);
    } else if (used) scrollTo(0, scrollY);
  },

  show({ selection = this.selection, pick = this.pick, zooms = this.zooms }, isJump) {
    const changed = { selection: !selection.equals(this.selection), pick: (pick ?? undefined) !== this.pick, isJump };
    if (changed.selection) this.selection = selection;
    this.zooms = zooms;
    this.pick = pick ?? undefined;
    for (const listen of this.listeners) listen(changed);
  },

  cancelFlush() {
    clearTimeout(this.timer);
    this.timer = undefined;
  },

  flush() {
    if (this.timer === undefined) return;
    this.cancelFlush();
    history.replaceState(history.state, "", this.hash);
  },

  get hash() {
    const given = Object.entries({ ...this.selection.parameters, ...this.pick?.parameters });
    for (const [cost, call] of Object.entries(this.zooms)) given.push([`zoom-${cost}`, call || undefined]);
    return `#${new URLSearchParams(given.filter(([, value]) => value !== undefined)).toString() || "all"}`;
  },

  /** Whatever in the URL names nothing in this report is ignored. */
  readUrl() {
    this.cancelFlush();
    const parameters = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
    const selection = !location.hash && busyPart ? EVERYTHING.during(busyPart) : Selection.fromParameters(parameters);
    const zooms = Object.fromEntries([...costs.keys()].map((cost) => [cost, parseInt(parameters[`zoom-${cost}`])]));
    this.show({ selection, pick: picks.fromParameters(parameters) ?? null, zooms }, true);
    this.returnToPlace();
  },

  selectTime(span) {
    this.change({ selection: this.selection.during(span) });
  },

  select(who) {
    this.change({ selection: this.selection.of(who) });
  },
};
