// Zooming, pointing and keys, for the cores and the lanes together.

class Timeline {
  constructor() {
    this.axis = new Axis(data.timeline.start, data.timeline.end);
    this.cores = new CoreChart(this.axis);
    this.lanes = new Lanes(this.axis);
    this.scroller = byId("scroller");
    byId("path-key").hidden = !this.lanes.path;
    const act = (id, change) => byId(id).addEventListener("click", () => this.change(change));
    act("zoom-in", () => this.axis.zoom(0.5));
    act("zoom-out", () => this.axis.zoom(2));
    act("zoom-reset", () => this.axis.reset());
    for (const id of ["cores", "lanes"]) this.followPointer(byId(id));
    this.scroller.addEventListener("keydown", (event) => this.press(event));
    this.scroller.addEventListener("blur", tip.hide);
    this.scroller.addEventListener("scroll", () => this.draw());
    for (const name of ["resize", "themechange"]) addEventListener(name, () => this.draw());
    this.linkStalls();
    this.draw();
  }

  /** Draws once for the next frame, however many changes come before it. */
  change(change) {
    change();
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      this.draw();
    });
  }

  draw() {
    const { axis, drag } = this;
    const width = this.scroller.clientWidth;
    axis.left = Math.min(160, Math.round(width / 3));
    axis.width = Math.max(1, width - axis.left);
    byId("range").value = `${milliseconds(axis.from)} to ${milliseconds(axis.to)}`;
    for (const pen of [this.cores.draw(width), this.lanes.draw(width, this.chosen)]) {
      if (!drag?.hasMoved) continue;
      const [left, right] = [drag.from, drag.to].map((x) => axis.x(axis.time(x)));
      Object.assign(pen, { globalAlpha: 0.25, fillStyle: colour("accent") });
      pen.fillRect(left, 0, right - left, pen.canvas.clientHeight);
    }
  }

  followPointer(canvas) {
    const { axis, lanes } = this;
    const barAt = (event) => (canvas.id === "lanes" ? lanes.barAt(event.offsetX, event.offsetY) : undefined);
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = { from: event.offsetX, to: event.offsetX, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => {
      const time = event.offsetX < axis.left ? undefined : axis.time(event.offsetX);
      const bar = barAt(event);
      if (this.drag) {
        tip.hide();
        this.change(() =>
          Object.assign(this.drag, { to: event.offsetX, hasMoved: Math.abs(event.offsetX - this.drag.from) > 4 }),
        );
      } else if (bar) tip.show(lanes.linesFor(bar, time), event.clientX, event.clientY);
      else if (canvas.id === "cores" && time !== undefined)
        tip.show(this.cores.linesAt(time), event.clientX, event.clientY);
      else tip.hide();
    });
    canvas.addEventListener("pointerup", (event) => {
      const { drag } = this;
      this.change(() => (this.drag = undefined));
      if (!drag?.hasMoved) return drag && this.toggleThreads(barAt(event));
      const [from, to] = [Math.min(drag.from, drag.to), Math.max(drag.from, drag.to)].map((x) => axis.time(x));
      if (from < to) axis.show(from, to);
    });
    canvas.addEventListener("pointercancel", () => this.change(() => (this.drag = undefined)));
    canvas.addEventListener("pointerleave", tip.hide);
    const turn = (event) => {
      const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
      if (event.ctrlKey || event.metaKey) {
        this.change(() => axis.zoom(2 ** (clamp(event.deltaY, -100, 100) / 150), axis.time(event.offsetX)));
      } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
        this.change(() => axis.pan(sideways / axis.width));
      } else return;
      event.preventDefault();
      tip.hide();
    };
    canvas.addEventListener("wheel", turn, { passive: false });
  }

  toggleThreads(bar) {
    const process = bar?.process ?? bar;
    this.chosen = process;
    if (!process?.threads) return;
    process.isOpen = !process.isOpen;
    this.change(() => this.lanes.layOut());
  }

  rowOf(bar) {
    return this.lanes.rows.findIndex((row) => row.bars.includes(bar));
  }

  /** Brings the bar into view and describes it. */
  choose(bar) {
    if (!bar) return;
    const { axis, scroller } = this;
    const top = this.rowOf(bar) * Lanes.ROW;
    this.chosen = bar;
    scroller.scrollTop = clamp(scroller.scrollTop, top + Lanes.ROW - scroller.clientHeight, top);
    if (bar.end <= axis.from || bar.start >= axis.to) axis.pan((bar.start - axis.from) / (axis.to - axis.from) - 0.1);
    const box = scroller.getBoundingClientRect();
    tip.show(this.lanes.linesFor(bar), box.left + axis.x(bar.start), box.top + top - scroller.scrollTop + 4);
  }

  press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { axis, lanes, chosen } = this;
    const row = this.rowOf(chosen);
    const middle = (bar) => (Math.max(bar.start, axis.from) + Math.min(bar.end, axis.to)) / 2;
    const time = chosen ? clamp(middle(chosen), axis.from, axis.to) : undefined;
    const across = (by) => lanes.nearest(row + by, time ?? axis.from) ?? lanes.nearest(row + 2 * by, time ?? axis.from);
    const along = (by) => (row < 0 ? across(1) : lanes.rows[row].bars[lanes.rows[row].bars.indexOf(chosen) + by]);
    const sideways = (by) => (event.shiftKey ? axis.pan(by / 5) : this.choose(along(by)));
    const action = {
      "+": () => axis.zoom(0.5, time),
      "=": () => axis.zoom(0.5, time),
      "-": () => axis.zoom(2, time),
      0: () => axis.reset(),
      ArrowUp: () => this.choose(across(-1)),
      ArrowDown: () => this.choose(across(1)),
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      Enter: () => this.toggleThreads(chosen),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    this.change(action);
  }

  /** Makes each stall's start a button that shows it. */
  linkStalls() {
    const table = document.querySelector("#stalls table");
    for (const row of table?.tBodies[0].rows ?? []) {
      const cell = (name) => row.cells[table.querySelector(`[data-column="${name}"]`)?.cellIndex];
      const [start, length, tid] = ["start_ms", "duration_ms", "tid"].map((name) => Number(cell(name)?.dataset.value));
      const button = element("button", "", cell("start_ms").textContent);
      button.title = "Show in the timeline";
      button.addEventListener("click", () => this.change(() => this.showStall(tid, start * 1000, length * 1000)));
      cell("start_ms").replaceChildren(button);
    }
  }

  showStall(tid, start, length) {
    const isIt = (thread) =>
      thread.tid === tid && thread.start <= start + length / 2 && start + length / 2 <= thread.end;
    const thread = this.lanes.processes.flatMap((process) => process.threads).find(isIt);
    if (thread) thread.process.isOpen = true;
    this.lanes.layOut();
    this.axis.show(start - length / 2, start + length * 1.5);
    byId("timeline").scrollIntoView();
    this.scroller.focus({ preventScroll: true });
    this.choose(thread);
  }
}

if (data.timeline) new Timeline();
