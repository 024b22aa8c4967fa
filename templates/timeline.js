// Selecting, pointing and keys, for the cores and the lanes together.

class Timeline {
  constructor() {
    this.axis = new Axis();
    this.cores = new CoreChart(this.axis);
    this.lanes = new Lanes(this.axis);
    this.scroller = byId("scroller");
    byId("path-key").hidden = !criticalPath;
    for (const [kind, things] of Object.entries(spans)) byId(`${kind}-key`).hidden = !things.length;
    for (const key of byId("state-legend").querySelectorAll("li:not([id])")) key.hidden = !data.scope.hasStates;
    byId("zoom-in").addEventListener("click", () => this.zoom(0.5));
    byId("zoom-out").addEventListener("click", () => this.zoom(2));
    byId("zoom-reset").addEventListener("click", () => view.selectTime({}));
    for (const id of ["cores", "lanes"]) this.followPointer(byId(id));
    byId("idle").addEventListener("click", () => this.toggleIdleThreads());
    // A click on one of the buttons around the lanes takes the focus from them.
    for (const id of ["timeline", "details", "selection"]) {
      byId(id).addEventListener("keydown", (event) => {
        if (id !== "details" || view.pick?.kind !== "function") this.press(event);
      });
    }
    this.scroller.addEventListener("scroll", () => this.drawSoon());
    addEventListener("themechange", () => this.draw());
    new ResizeObserver(() => this.drawSoon()).observe(this.scroller);
    view.onChange((changed) => this.follow(changed));
  }

  toggleIdleThreads() {
    this.lanes.toggleIdleThreads();
    this.drawSoon();
  }

  follow(changed) {
    const { lanes } = this;
    const { pick, selection } = view;
    if (changed.selection) this.axis.show(selection.span);
    // It stays while the reader looks at its threads.
    if (!pick || pick.finding) lanes.showFinding(pick?.finding);
    if (changed.selection) lanes.reveal([selection.thread]);
    if (changed.pick && pick?.waker && !pick.waker.isInScope) lanes.reveal([pick.waker]);
    if (changed.isJump && pick?.start !== undefined) {
      const hasOwnRow = ["thread", "spell", "stall"].includes(pick.kind);
      const others = [pick.woken?.thread, ...(pick.culprits ?? []).toReversed(), pick.waker].filter(Boolean);
      if (hasOwnRow || pick.kind === "region") lanes.reveal([pick.thread, ...others]);
      if (pick.kind in spans && lanes.rowOf(pick) < 0) lanes.toggle(pick.process);
      const together = pick.finding ? pick.finding.chain.toReversed() : others;
      lanes.scrollTo(
        lanes.rowOf(pick),
        together.map((thread) => lanes.rowForArrow(thread)),
      );
      this.draw();
      this.scrollPageTo(pick, "cores");
    }
    this.drawSoon();
  }

  /** Keeps the pick's row clear of the page's top bar and of the panel, with as much from `first` on as fits. */
  scrollPageTo(pick, first) {
    const row = this.lanes.rowOf(pick);
    const { top, bottom } = uncoveredPart();
    const boxOf = (id) => byId(id).getBoundingClientRect();
    const show = (from, to) => scrollBy(0, clamp(0, to - bottom, from - top));
    if (first) show(boxOf(first).top - 40, boxOf("scroller").bottom);
    if (row >= 0) {
      const y = boxOf("scroller").top + this.lanes.topOf(row);
      show(y - ROW_HEIGHT, y + 3 * ROW_HEIGHT);
    } else if (pick.kind === "cores") show(boxOf("cores").top, boxOf("cores").bottom);
  }

  /** Draws once for the next frame, however many changes come before it. */
  drawSoon() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = undefined;
      this.draw();
    });
  }

  draw() {
    const { axis, drag } = this;
    const width = this.scroller.clientWidth;
    axis.left = Math.min(190, Math.round(width / 3));
    axis.width = Math.max(1, width - axis.left);
    byId("range").value = spanText(axis.span);
    for (const pen of [this.cores.draw(width), this.lanes.draw(width)]) {
      if (!drag?.hasMoved) continue;
      const [left, right] = [drag.from, drag.to].map((x) => axis.x(axis.time(x)));
      Object.assign(pen, { globalAlpha: 0.25, fillStyle: colour("accent") });
      pen.fillRect(left, 0, right - left, pen.canvas.clientHeight);
    }
  }

  /** Makes the time in view the selection's. */
  selectWhatIsInView() {
    clearTimeout(this.settling);
    view.selectTime(this.axis.rounded(this.axis.span));
  }

  /** For a wheel or a held key: the timeline moves at once, and the rest of the page when it has come to rest. */
  glide(move) {
    move();
    this.drawSoon();
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.selectWhatIsInView(), 200);
  }

  /** The middle of what can be seen of the pick. */
  get pickedTime() {
    const { axis } = this;
    const { pick } = view;
    if (!pick || !axis.overlaps(pick)) return undefined;
    return (Math.max(pick.start, axis.from) + Math.min(pick.end, axis.to)) / 2;
  }

  zoom(factor) {
    this.axis.zoom(factor, this.pickedTime);
    this.selectWhatIsInView();
  }

  followPointer(canvas) {
    const { axis, lanes } = this;
    const pickAt = ({ offsetX: x, offsetY: y, pointerType }) => {
      if (canvas.id === "lanes") return lanes.pickAt(x, y, pointerType === "touch" ? 12 : 3);
      return x < axis.left ? undefined : this.cores.pickAt(axis.time(x));
    };
    const labelAt = (event) => canvas.id === "lanes" && event.offsetX < axis.left && lanes.rowAt(event.offsetY)?.who;
    const isOnFold = (event) => canvas.id === "lanes" && lanes.rowAt(event.offsetY) instanceof FoldRow;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.drag = { from: event.offsetX, to: event.offsetX, hasMoved: false };
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.drag) {
        const hasMoved = Math.abs(event.offsetX - this.drag.from) > (event.pointerType === "touch" ? 10 : 4);
        Object.assign(this.drag, { to: event.offsetX, hasMoved });
        return this.drawSoon();
      }
      const [pick, who] = [pickAt(event), labelAt(event)];
      canvas.style.cursor = who || isOnFold(event) ? "pointer" : "";
      if (pick) tip.show(tipLines(pick), event);
      else if (who) tip.show([`Select ${EVERYTHING.of(who).who}`], event);
      else tip.hide();
    });
    canvas.addEventListener("pointerup", () => {
      const { drag } = this;
      this.drag = undefined;
      this.wasDragged = drag?.hasMoved;
      this.drawSoon();
      if (!drag?.hasMoved) return;
      const [start, end] = [Math.min(drag.from, drag.to), Math.max(drag.from, drag.to)].map((x) => axis.time(x));
      if (end - start >= US) view.selectTime(axis.rounded({ start, end }));
      this.scroller.focus({ preventScroll: true });
    });
    // A tap is acted on only now, or the panel that it opens under the finger would get its click.
    canvas.addEventListener("click", (event) => {
      if (this.wasDragged) return;
      this.scroller.focus({ preventScroll: true });
      if (isOnFold(event)) this.toggleIdleThreads();
      else if (labelAt(event)) this.toggleSelected(labelAt(event));
      else this.choose(pickAt(event));
    });
    // The keys work on the lanes, so pressing on the cores must not take the focus from them.
    canvas.addEventListener("mousedown", (event) => event.preventDefault());
    canvas.addEventListener("pointercancel", () => {
      this.drag = undefined;
      this.drawSoon();
    });
    canvas.addEventListener("pointerleave", tip.hide);
    canvas.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  turnWheel(event) {
    const { axis } = this;
    const sideways = event.shiftKey ? event.deltaX + event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      this.glide(() => axis.zoom(2 ** (clamp(event.deltaY, -100, 100) / 150), axis.time(event.offsetX)));
    } else if (event.shiftKey || Math.abs(sideways) > Math.abs(event.deltaY)) {
      this.glide(() => axis.pan(sideways / axis.width));
    } else return;
    event.preventDefault();
    tip.hide();
  }

  toggleSelected(who) {
    view.select(view.selection.of(who).equals(view.selection) ? {} : who);
  }

  /** A process opens into its threads, and closes when it is chosen again. */
  choose(pick) {
    if (!pick) return;
    if (pick.kind === "process") {
      const isAgain = view.pick?.kind === "process" && view.pick.process === pick.process;
      if (isAgain || !this.lanes.open.has(pick.process)) this.lanes.toggle(pick.process);
    }
    view.change({ pick });
    this.scrollPageTo(pick);
  }

  /** Picks by key, and pans if it must. */
  moveTo(pick) {
    if (!pick) return;
    const { axis } = this;
    if (!axis.overlaps(pick) || pick.end === axis.from) {
      const edge = pick.start >= axis.to ? pick.start : pick.end;
      this.glide(() => axis.pan((edge - axis.from) / (axis.to - axis.from) - 0.5));
    }
    view.change({ pick }, { isSmall: true });
    this.lanes.scrollTo(this.lanes.rowOf(pick));
    this.scrollPageTo(pick);
  }

  /** To the nearest thing in the next row that has one. Above the first row are the cores. */
  moveAcross(by) {
    const { axis, lanes } = this;
    // Going up and down keeps to one time, as a cursor keeps to its column.
    if (!this.column || this.column.pick !== view.pick) this.column = { time: this.pickedTime ?? axis.from };
    const time = clamp(this.column.time, axis.from, axis.to);
    let [row, pick] = [lanes.rowOf(view.pick) + by, undefined];
    for (; !pick && lanes.rows[row]; row += by) {
      const nearest = lanes.rows[row].nearest(time);
      if (nearest && axis.overlaps(nearest)) pick = nearest;
    }
    this.moveTo(pick ?? (by < 0 ? this.cores.pickAt(time) : undefined));
    this.column.pick = view.pick;
  }

  /** To the next thing in the row that `isWanted`. */
  moveAlong(by, isWanted = () => true) {
    const { pick } = view;
    if (pick?.kind === "cores") return this.moveTo(this.cores.pickAt(by > 0 ? pick.end : pick.start - 1));
    const row = this.lanes.rows[this.lanes.rowOf(pick)];
    if (!row) return this.moveAcross(1);
    for (let index = row.indexAt(pick.start) + by; index >= 0 && index < row.count; index += by) {
      if (isWanted(row.pick(index))) return this.moveTo(row.pick(index));
    }
  }

  enter(pick) {
    if (waitBehind(pick)?.waker) jumpToWaker(waitBehind(pick));
    else if (pick?.finding) jumpToThread(pick.thread, pick);
    else if (pick?.kind === "step") jumpTo(picks.spell(pick.thread, blockAt(pick.thread, pick.start)) ?? pick);
    else if (pick?.kind === "region") selectRegion(pick);
    else if (pick?.kind === "process") this.lanes.toggle(pick.process);
    this.drawSoon();
  }

  press(event) {
    if (event.metaKey || event.ctrlKey !== event.altKey) return;
    if (event.key === "Enter" && event.target.matches("a, button")) return;
    const { axis } = this;
    const pick = view.pick?.kind === "function" ? undefined : view.pick;
    const sideways = (by) => (event.shiftKey ? this.glide(() => axis.pan(by / 5)) : this.moveAlong(by));
    // Merged blocks may hold waits too.
    const isWait = ({ detail, times }) => detail?.ending || sum(times?.slice(2, 5) ?? []) > 0;
    const isVisibleWait = ({ detail, start, end }) => detail?.ending && end - start >= 2 * axis.timePerPixel;
    const zoom = (factor) => this.glide(() => axis.zoom(factor, this.pickedTime));
    const action = {
      "+": () => zoom(0.5),
      "=": () => zoom(0.5),
      "-": () => zoom(2),
      0: () => this.glide(() => axis.show(WHOLE)),
      ArrowUp: () => this.moveAcross(-1),
      ArrowDown: () => this.moveAcross(1),
      ArrowLeft: () => sideways(-1),
      ArrowRight: () => sideways(1),
      "[": () => this.moveAlong(-1, isWait),
      "]": () => this.moveAlong(1, isWait),
      "{": () => this.moveAlong(-1, isVisibleWait),
      "}": () => this.moveAlong(1, isVisibleWait),
      Enter: () => this.enter(pick),
      s: () => pick?.process?.isInScope && this.toggleSelected({ process: pick.process, thread: pick.thread }),
      t: () => pick && selectTimeOf(pick),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}
