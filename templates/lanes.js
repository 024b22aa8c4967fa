// The rows of the timeline. A tool's processes share as few rows as they can, and only the rows in view are drawn.

class Lanes {
  static MOST_SPAN_ROWS = 8;

  /** The processes that show all their threads, and single threads that a jump has brought out. */
  open = new Set(drawnProcesses.length <= 3 ? drawnProcesses : []);
  revealed = new Set();
  foldsIdleThreads = true;
  /** The one whose threads have left their places, to stand together at the top. */
  finding = undefined;

  constructor(axis) {
    this.axis = axis;
    this.scroller = byId("scroller");
    const byTool = new Map(data.tools.map((name) => [texts[name], []]));
    for (const process of drawnProcesses) entry(byTool, process.name, () => []).push(process);
    const toolRows = [...byTool.values()].map((processes) =>
      packed(processes).map((things, _, lists) => new ProcessRow(things, lists.length === 1)),
    );
    /** Each gets a stripe of its own. */
    this.groups = [criticalPath ? [new PathRow(), new PathNamesRow()] : [], ...toolRows].filter((rows) => rows.length);
    this.spanRows = Lanes.spanRowsByProcess();
    // A trace with no lifetimes has regions and pauses, and no bars for their processes.
    for (const [process, rows] of this.spanRows) {
      if (!process?.bar?.length) this.groups.push([new HeadingRow(process?.label ?? "Unknown process"), ...rows]);
    }
    this.layOut();
  }

  /** The process with the most regions and pauses comes first. */
  static spanRowsByProcess() {
    const byProcess = new Map();
    for (const [kind, things] of Object.entries(spans)) {
      for (const thing of things) entry(byProcess, thing.process, () => ({ region: [], pause: [] }))[kind].push(thing);
    }
    const count = ([, { region, pause }]) => region.length + pause.length;
    const ranked = [...byProcess].sort((a, b) => count(b) - count(a));
    return new Map(ranked.map(([process, things]) => [process, spanRows(process, things)]));
  }

  /** The threads and regions under a row of processes. `withThreads` are the processes that show any of their threads. */
  rowsUnder({ things: processes }, withThreads) {
    const spansOf = (process) => this.spanRows.get(process) ?? [];
    // More would push all that follows out of sight, and wait until their process is opened.
    const areFew = sum(processes.map((process) => spansOf(process).length)) <= Lanes.MOST_SPAN_ROWS;
    return processes.flatMap((process) => {
      if (!withThreads.has(process)) return areFew ? spansOf(process) : [];
      const ofThreads = new Set(spansOf(process).map(({ who }) => who.thread));
      const isApart = (thread) => this.finding?.chain.includes(thread);
      const isIdle = (thread) =>
        process.idleThreads.has(thread) && !this.revealed.has(thread) && !ofThreads.has(thread);
      const wanted = process.threads.filter((it) => (this.open.has(process) || this.revealed.has(it)) && !isApart(it));
      const idleCount = wanted.filter(isIdle).length;
      this.idleCount += idleCount;
      const shown = new Set(wanted.filter((thread) => !(this.foldsIdleThreads && isIdle(thread))));
      const byThread = Map.groupBy(spansOf(process), ({ who }) => (shown.has(who.thread) ? who.thread : undefined));
      const rowsOf = (thread) => [new ThreadRow(thread, true), ...(byThread.get(thread) ?? [])];
      const fold = this.foldsIdleThreads && idleCount ? [new FoldRow(idleCount)] : [];
      return [...(byThread.get(undefined) ?? []), ...[...shown].flatMap(rowsOf), ...fold];
    });
  }

  layOut() {
    this.idleCount = 0;
    const threadRows = (threads) => threads.map((thread) => new ThreadRow(thread, false));
    const withThreads = new Set([...this.open, ...[...this.revealed].map((thread) => thread.process)]);
    const under = (row) => (row instanceof ProcessRow ? this.rowsUnder(row, withThreads) : []);
    const groups = this.groups.map((rows) => rows.flatMap((row) => [row, ...under(row)]));
    const chain = this.finding?.chain.filter((thread) => thread.bar?.length) ?? [];
    const heading = `Finding ${this.finding?.row.rank}${chain.length > 1 ? ", from the victim to the culprit" : ""}`;
    if (chain.length) groups.unshift([new HeadingRow(heading), ...threadRows(chain)]);
    const outside = [...this.revealed].filter((thread) => !thread.isInScope && !chain.includes(thread));
    if (outside.length) groups.push([new HeadingRow("Outside this report"), ...threadRows(outside)]);
    this.rows = groups.flatMap((rows, group) => rows.map((row) => Object.assign(row, { isStriped: group % 2 === 1 })));
    byId("all-rows").style.height = `${this.rows.length * ROW_HEIGHT}px`;
    const textContent = idleWords(this.idleCount, this.foldsIdleThreads);
    Object.assign(byId("idle"), { hidden: !this.idleCount, textContent });
  }

  toggleIdleThreads() {
    this.foldsIdleThreads = !this.foldsIdleThreads;
    this.layOut();
  }

  showFinding(finding) {
    if (finding === this.finding) return;
    this.finding = finding;
    this.layOut();
  }

  toggle(process) {
    if (!this.open.delete(process)) this.open.add(process);
    for (const thread of process.threads) this.revealed.delete(thread);
    this.layOut();
  }

  reveal(threads) {
    const hidden = threads.filter((thread) => thread?.bar?.length && this.rowOfThread(thread) < 0);
    for (const thread of hidden) this.revealed.add(thread);
    if (hidden.length) this.layOut();
  }

  rowOf(pick) {
    return pick ? this.rows.findIndex((row) => row.holds(pick)) : -1;
  }

  rowOfThread(thread) {
    return this.rows.findIndex((row) => row.thread === thread);
  }

  /** Its own row, or else its process's. */
  rowForArrow(thread) {
    const own = this.rowOfThread(thread);
    return own >= 0 ? own : this.rowOf(picks.process(thread.process));
  }

  /** Scrolls as little as shows the row, and as many of the others as fit beside it. */
  scrollTo(row, others = []) {
    for (const place of [...others, row].filter((place) => place >= 0)) {
      const [top, { scrollTop, clientHeight }] = [place * ROW_HEIGHT, this.scroller];
      this.scroller.scrollTop = clamp(scrollTop, top + 2 * ROW_HEIGHT - clientHeight, top - ROW_HEIGHT);
    }
  }

  /** Of the row's bar, on the canvas. */
  topOf(row) {
    return row * ROW_HEIGHT - Math.round(this.scroller.scrollTop) + 2;
  }

  rowAt(y) {
    return this.rows[Math.floor((y + this.scroller.scrollTop) / ROW_HEIGHT)];
  }

  /** `reach` is how many pixels the pointer may be off. */
  pickAt(x, y, reach) {
    const pick = x < this.axis.left ? undefined : this.rowAt(y)?.nearest(this.axis.time(x));
    const isNear = pick && x > this.axis.x(pick.start) - reach && x < this.axis.x(pick.end) + reach;
    return isNear && this.axis.overlaps(pick) ? pick : undefined;
  }

  draw(width) {
    const { clientHeight, scrollTop } = this.scroller;
    const height = Math.min(clientHeight, this.rows.length * ROW_HEIGHT);
    const pen = penFor(byId("lanes"), width, height);
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const rows = this.rows.slice(first, Math.ceil((scrollTop + height) / ROW_HEIGHT));
    const topOf = (index) => this.topOf(first + index);
    pen.fillStyle = colour("stripe");
    rows.forEach((row, index) => row.isStriped && pen.fillRect(0, topOf(index) - 2, width, ROW_HEIGHT));
    pen.fillStyle = colour("rule");
    for (const [x] of this.axis.ticks()) pen.fillRect(Math.floor(x), 0, 1, height);
    rows.forEach((row, index) => {
      pen.globalAlpha = row.isSelected(view.selection) ? 1 : 0.5;
      this.drawLabel(pen, row, topOf(index));
      row.draw(pen, this.axis, topOf(index));
    });
    pen.globalAlpha = 1;
    if (view.pick) this.drawPick(pen, view.pick);
    return pen;
  }

  drawLabel(pen, row, top) {
    if (!row.labels.length) return;
    const middle = top + BAR_HEIGHT / 2 + 1;
    const series = row.tool === undefined ? -1 : (coreUse?.names.findIndex((name) => texts[name] === row.tool) ?? -1);
    if (series >= 0) {
      pen.fillStyle = colour(`tool${series}`);
      pen.fillRect(3, middle - 5, 9, 9);
    }
    const indent = Math.max(3, this.axis.left < 150 ? Math.min(row.indent, 15) : row.indent);
    const room = this.axis.left - indent - 4;
    const label = row.labels.find((label) => pen.measureText(label).width <= room);
    pen.fillStyle = colour(row.isFaint ? "faint" : "text");
    pen.fillText(label ?? fitted(pen, row.labels.at(-1), room), indent, middle);
  }

  drawPick(pen, pick) {
    const { axis } = this;
    if (pick.finding) return this.drawTrail(pen, pick.finding.stops);
    const row = this.rowOf(pick);
    if (row < 0) return;
    outline(pen, axis, pick, this.topOf(row), BAR_HEIGHT);
    for (const culprit of (pick.culprits ?? []).map((thread) => this.rowOfThread(thread))) {
      if (culprit >= 0) outline(pen, axis, pick, this.topOf(culprit), BAR_HEIGHT, [4, 3]);
    }
    if (pick.waker) this.drawWakeUp(pen, pick.end, this.rowForArrow(pick.waker), row);
    if (pick.woken) this.drawWakeUp(pen, pick.woken.end, row, this.rowForArrow(pick.woken.thread));
  }

  /** Outlines each thread's part, with an arrow from each to the one that it held up. */
  drawTrail(pen, stops) {
    const { axis } = this;
    const rows = stops.map(({ thread }) => this.rowForArrow(thread));
    const moment = stops.at(-1);
    stops.forEach((stop, place) => {
      const row = rows[place];
      if (row < 0) return;
      outline(pen, axis, stop, this.topOf(row), BAR_HEIGHT, stop.isHeldUp ? [4, 3] : []);
      if (!stop.isHeldUp || !axis.overlaps(moment)) return;
      const time = (Math.max(moment.start, axis.from) + Math.min(moment.end, axis.to)) / 2;
      this.drawWakeUp(pen, time, rows[place + 1], row);
      if (!stop.via) return;
      const [words, x, top] = [`via ${stop.via}`, axis.x(time), this.topOf(row)];
      const width = pen.measureText(words).width + 6;
      const left = x + 8 + width < axis.left + axis.width ? x + 8 : x - 8 - width;
      pen.fillStyle = colour("card");
      pen.fillRect(left, top, width, BAR_HEIGHT);
      pen.fillStyle = colour("text");
      pen.fillText(words, left + 3, top + BAR_HEIGHT / 2);
    });
  }

  drawWakeUp(pen, time, from, to) {
    if (from < 0 || to < 0 || from === to || time < this.axis.from || time > this.axis.to) return;
    pen.fillStyle = colour("chosen");
    const x = Math.min(Math.round(this.axis.x(time)), this.axis.left + this.axis.width - 1);
    drawArrow(pen, x, this.topOf(from) + BAR_HEIGHT / 2, this.topOf(to) + (from < to ? 0 : BAR_HEIGHT));
  }
}
