// Processes over time. A tool's processes share as few rows as they can, and only the rows in view are drawn.

class Lanes {
  static ROW = 18;
  static BAR = 12;

  constructor(axis) {
    const { processes, threads, path, tools } = data.timeline;
    this.axis = axis;
    this.processes = processes.map(
      ([name, pid, parent, command, exitCode, start, blocks]) =>
        new Bar(start, blocks, { name, pid, parent, command, exitCode, threads: [], isOpen: processes.length <= 3 }),
    );
    for (const [place, tid, name, start, blocks] of threads) {
      const process = this.processes[place];
      if (blocks.length) process.threads.push(new Bar(start, blocks, { name, tid, process }));
    }
    this.path = path?.blocks.length ? new Bar(path.start, path.blocks, { isPath: true }) : null;
    for (const [start, length, place, name, tid] of this.path ? path.steps : []) {
      const step = { start, end: start + length, process: this.processes[place], name, tid };
      const thread = step.process?.threads.find((it) => it.tid === tid && it.start < step.end && start < it.end);
      for (const bar of [this.path, step.process, thread]) bar?.steps.push(step);
    }
    this.rowsOfTools = new Map(tools.map((name) => [name, []]));
    for (const process of this.processes.filter((it) => it.blocks.length).sort((a, b) => a.start - b.start)) {
      const rows = this.rowsOfTools.get(process.name) ?? [];
      const free = rows.find((row) => row.at(-1).end <= process.start);
      if (free) free.push(process);
      else rows.push([process]);
    }
    this.layOut();
  }

  layOut() {
    this.rows = this.path
      ? [
          { bars: [this.path], label: "Critical path", band: 0 },
          { bars: [], band: 0 },
        ]
      : [];
    let band = 0;
    for (const [name, rows] of this.rowsOfTools) {
      band += rows.length ? 1 : 0;
      rows.forEach((bars, index) => {
        this.rows.push({ bars, label: data.texts[name], name, band, repeats: index > 0 });
        for (const thread of bars.filter((bar) => bar.isOpen).flatMap((bar) => bar.threads)) {
          this.rows.push({ bars: [thread], label: Lanes.threadLabel(thread), band, isThread: true });
        }
      });
    }
    byId("all-rows").style.height = `${this.rows.length * Lanes.ROW}px`;
  }

  static threadLabel = (thread) => `${data.texts[thread.name] || "thread"} ${thread.tid}`;
  static processLabel = (process) => data.texts[process.name] + (process.pid === null ? "" : ` (${process.pid})`);

  /** Those of `spans`, which are in order, that are in view. */
  inView(spans) {
    const first = firstWhere(spans.length, (index) => spans[index].end > this.axis.from);
    return spans.slice(
      first,
      firstWhere(spans.length, (index) => spans[index].start >= this.axis.to),
    );
  }

  draw(width, chosen) {
    const { clientHeight, scrollTop } = byId("scroller");
    const height = Math.min(clientHeight, this.rows.length * Lanes.ROW);
    const pen = penFor(byId("lanes"), width, height);
    const first = Math.floor(scrollTop / Lanes.ROW);
    const rows = this.rows.slice(first, Math.ceil((scrollTop + height) / Lanes.ROW));
    const topOf = (index) => (first + index) * Lanes.ROW - Math.round(scrollTop);
    pen.fillStyle = colour("stripe");
    rows.forEach((row, index) => row.band % 2 && pen.fillRect(0, topOf(index), width, Lanes.ROW));
    pen.fillStyle = colour("rule");
    for (const [x] of this.axis.ticks()) pen.fillRect(Math.floor(x), 0, 1, height);
    rows.forEach((row, index) => {
      if (row.label && (!row.repeats || index === 0)) this.drawLabel(pen, row, topOf(index));
      this.drawRow(pen, this.inView(row.bars), topOf(index) + 2, chosen);
    });
    if (this.path && first < 2) this.nameSteps(pen, topOf(1 - first));
    return pen;
  }

  drawLabel(pen, row, top) {
    const series = data.timeline.cores.names.indexOf(row.name);
    if (series >= 0) {
      pen.fillStyle = colour(`tool${series}`);
      pen.fillRect(3, top + 4, 9, 9);
    }
    const indent = row.isThread ? 26 : row.name === undefined ? 0 : 17;
    pen.fillStyle = colour(row.isThread ? "faint" : "text");
    pen.fillText(fitted(pen, row.label, this.axis.left - indent - 6), indent, top + 9);
  }

  drawRow(pen, bars, top, chosen) {
    const { axis } = this;
    drawBars(pen, bars, axis, top, Lanes.BAR);
    for (const bar of bars) {
      const [left, right] = [axis.x(bar.start), axis.x(bar.end)];
      pen.fillStyle = colour("card");
      if (right - left > 6 && bar.start > axis.from) pen.fillRect(Math.floor(left), top, 1, Lanes.BAR);
      pen.fillStyle = pen.strokeStyle = colour("path");
      for (const { start, end } of bar.isPath ? [] : this.inView(bar.steps)) {
        pen.fillRect(axis.x(start), top + Lanes.BAR, axis.x(end) - axis.x(start), 3);
      }
      if (bar === chosen) pen.strokeRect(Math.floor(left) - 0.5, top - 0.5, Math.ceil(right - left) + 1, Lanes.BAR + 1);
    }
  }

  nameSteps(pen, top) {
    pen.fillStyle = colour("faint");
    const visits = [];
    for (const step of this.inView(this.path.steps)) {
      const last = visits.at(-1);
      if (last?.end === step.start && last.process === step.process && last.name === step.name) last.end = step.end;
      else visits.push({ ...step });
    }
    for (const step of visits) {
      const [left, right] = [this.axis.x(step.start), this.axis.x(step.end)];
      if (right - left < 40) continue;
      pen.fillRect(Math.floor(left), top - 4, 1, 15);
      pen.fillText(fitted(pen, data.texts[step.name], right - left - 6), left + 4, top + 5);
    }
  }

  /** The row's bar that is nearest to that time. */
  nearest(row, time) {
    const bars = this.rows[row]?.bars ?? [];
    const next = firstWhere(bars.length, (index) => bars[index].end > time);
    const [before, after] = [bars[next - 1], bars[next]];
    return !after || (before && time - before.end < after.start - time) ? before : after;
  }

  barAt(x, y) {
    const bar = this.nearest(Math.floor((y + byId("scroller").scrollTop) / Lanes.ROW), this.axis.time(x));
    const isInView = bar && bar.end > this.axis.from && bar.start < this.axis.to;
    const isLabel = x < this.axis.left;
    return isInView && (isLabel || (x > this.axis.x(bar.start) - 3 && x < this.axis.x(bar.end) + 3)) ? bar : undefined;
  }

  /** `time` is where the pointer is, if it is on the bar. */
  linesFor(bar, time) {
    const span = ({ start, end }) => `${milliseconds(end - start)}, from ${milliseconds(start)}`;
    const command = (process) =>
      data.texts[process?.command] ? [element("code", "", data.texts[process.command])] : [];
    const here = time === undefined ? [] : [tip.line(bar.describeAt(time))];
    if (bar.isPath) {
      const step = bar.steps[firstWhere(bar.steps.length, (index) => bar.steps[index].end > time)];
      if (!step || step.start > time) return [tip.line("Critical path"), tip.line(span(bar)), ...bar.totalLines()];
      const who = step.process ? Lanes.processLabel(step.process) : data.texts[step.name];
      return [tip.line(`${who}, thread ${step.tid}`), ...command(step.process), tip.line(span(step)), ...here];
    }
    if (bar.process) {
      const who = `${Lanes.threadLabel(bar)} of ${Lanes.processLabel(bar.process)}`;
      return [tip.line(who), tip.line(span(bar)), ...bar.totalLines(), ...here];
    }
    const facts = [span(bar)];
    if (bar.parent !== null) facts.push(`started by ${Lanes.processLabel(this.processes[bar.parent])}`);
    if (bar.exitCode)
      facts.push(`exit code ${bar.exitCode > 0xffff ? `0x${bar.exitCode.toString(16)}` : bar.exitCode}`);
    if (!bar.threads.length) facts.push("its threads are not drawn");
    return [
      tip.line(Lanes.processLabel(bar)),
      ...command(bar),
      tip.line(facts.join("; ")),
      ...bar.totalLines(),
      ...here,
    ];
  }
}
