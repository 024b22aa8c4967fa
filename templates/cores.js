// Cores in use over time, stacked by tool, above the time axis.

class CoreChart {
  static TOP = 8;
  static HEIGHT = 104;

  constructor(axis) {
    Object.assign(this, data.timeline.cores, { axis });
    const item = (name, series) => element("li", "", swatch(`tool${series}`), data.texts[name]);
    byId("tool-legend").append(...this.names.map(item));
    const peak = this.ready.reduce((peak, _, index) => Math.max(peak, sum(this.column(index, 1).running)), 1);
    // Idle cores are the point, unless the machine is so large that nothing else would show.
    this.most = Math.max(Math.ceil(peak - 0.01), Math.min(this.cpus, 2 * Math.ceil(peak - 0.01)));
  }

  /** How many steps make one column, so that it is at least two pixels wide. */
  get stride() {
    const { from, to, width } = this.axis;
    return Math.max(1, Math.ceil((2 * (to - from)) / width / this.step));
  }

  /** The column that holds the step, with its average numbers of running and ready threads. */
  column(step, stride) {
    const first = step - (step % stride);
    const start = this.axis.start + first * this.step;
    const end = Math.min(this.axis.end, start + stride * this.step);
    const average = (times) => sum(times.slice(first, first + stride)) / Math.max(1, end - start);
    return { start, end, running: this.running.map(average), ready: average(this.ready) };
  }

  stepAt(time) {
    return clamp(Math.floor((time - this.axis.start) / this.step), 0, Math.max(0, this.ready.length - 1));
  }

  draw(width) {
    const { axis, stride } = this;
    const bottom = CoreChart.TOP + CoreChart.HEIGHT;
    const pen = penFor(byId("cores"), width, bottom + 24);
    const y = (cores) => bottom - (CoreChart.HEIGHT * Math.min(cores, this.most)) / this.most;
    pen.textAlign = "right";
    for (const cores of new Set([0, Math.round(this.most / 2), this.most])) {
      pen.fillStyle = colour("rule");
      pen.fillRect(axis.left, Math.round(y(cores)), axis.width, 1);
      pen.fillStyle = colour("faint");
      pen.fillText(cores, axis.left - 6, y(cores));
    }
    for (let step = this.stepAt(axis.from); step < this.stepAt(axis.to) + stride; step += stride) {
      const { start, end, running } = this.column(step, stride);
      const [left, right] = [Math.round(axis.x(start)), Math.round(axis.x(end))];
      let below = 0;
      running.forEach((cores, series) => {
        pen.fillStyle = colour(`tool${series}`);
        pen.fillRect(left, y(below + cores), right - left, y(below) - y(below + cores));
        below += cores;
      });
    }
    pen.fillStyle = colour("faint");
    pen.textAlign = "center";
    for (const [x, label] of axis.ticks()) {
      pen.fillRect(Math.floor(x), bottom, 1, 4);
      if (x + pen.measureText(label).width / 2 <= width) pen.fillText(label, x, bottom + 13);
    }
    pen.textAlign = "left";
    pen.fillText(`of ${this.cpus}`, 0, CoreChart.TOP + 22);
    pen.fillStyle = colour("text");
    pen.fillText("Busy cores", 0, CoreChart.TOP + 6);
    this.drawMarks(pen, bottom);
    return pen;
  }

  drawMarks(pen, bottom) {
    const marks = data.timeline.marks.filter(([time]) => time >= this.axis.from && time <= this.axis.to);
    marks.forEach(([time, name], index) => {
      const x = Math.floor(this.axis.x(time));
      const room = this.axis.x(marks[index + 1]?.[0] ?? Infinity) - x - 8;
      pen.fillRect(x, 0, 1, bottom);
      pen.fillText(fitted(pen, data.texts[name], room), x + 4, CoreChart.TOP + 8);
    });
  }

  linesAt(time) {
    const { start, end, running, ready } = this.column(this.stepAt(time), this.stride);
    const line = (cores, series) => tip.amount(`tool${series}`, data.texts[this.names[series]], decimal(cores, 2));
    return [
      tip.line(`${decimal(sum(running), 2)} of ${this.cpus} cores busy`),
      tip.line(`${milliseconds(start)} to ${milliseconds(end)}`),
      ...running.flatMap((cores, series) => (cores > 0 ? [line(cores, series)] : [])),
      ...(ready >= 0.005 ? [tip.line(`${decimal(ready, 2)} threads waiting for a CPU`)] : []),
    ];
  }
}
