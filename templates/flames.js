// A flame graph of the selection, drawn downwards as a button for each call that is wide enough to see.

class FlameGraph {
  static ROW = ROW_HEIGHT + 1;
  static NARROWEST = 1 / 500;
  /** More would make a selection slow to show. The widest are kept. */
  static MOST_BOXES = 1000;

  /** `cost` is a key of `costs`. */
  constructor(section, cost) {
    this.section = section;
    this.cost = cost;
    this.format = costs.get(cost).format;
    this.area = section.querySelector(".flames > div");
    this.search = section.querySelector("input");
    this.nextMatch = section.querySelector(".next-match");
    this.unzoom = section.querySelector(".unzoom");
    this.search.addEventListener("input", () => {
      this.matchTurn = 0;
      this.draw();
    });
    this.search.addEventListener("keydown", (event) => event.key === "Enter" && this.goToMatch());
    this.nextMatch.addEventListener("click", () => this.goToMatch());
    this.unzoom.addEventListener("click", () => this.choose(0));
    const onBox = (name, act) =>
      this.area.addEventListener(name, (event) => event.target.call !== undefined && act(event.target.call, event));
    onBox("click", (call) => this.choose(call));
    onBox("keydown", (call, event) => this.press(call, event));
    onBox("pointermove", (call, event) => tip.show(this.describe(call), event));
    this.area.addEventListener("pointerout", tip.hide);
  }

  /** The call that is zoomed to, if the selection has any of it. */
  get root() {
    const call = view.zooms[this.cost];
    return this.profile.totals[call] ? call : 0;
  }

  follow(selection) {
    const profile = costs.get(this.cost).profileOf(selection);
    this.profile = profile ?? costs.get(this.cost).profileOf(EVERYTHING);
    if (profile) sayFollows(this.section, profile.selection, profile.grain);
    else sayShowsEverything(this.section, NO_ROOM);
    this.section.querySelector(".notes").replaceChildren(...this.profile.caveats.map((it) => element("p", "", it)));
    this.draw();
  }

  followZoom() {
    if (this.root !== this.drawnRoot) this.draw();
  }

  /** The outermost calls that the search finds, the widest first. */
  findMatches() {
    const wanted = this.search.value.trim().toLowerCase();
    // As the command line takes a function, and as folded stacks give it.
    const spellings = ({ name, module = "" }) =>
      `${module}!${name}\n${module.replace(/\.\w+$/, "")}!${name}\n${name} [${module}]`.toLowerCase();
    this.isFound = functions.map((it) => wanted !== "" && spellings(it).includes(wanted));
    const [matches, { totals }] = [[], this.profile];
    const isCovered = new Uint8Array(calls.count);
    for (let call = 1; wanted && call < calls.count; call++) {
      const isFound = totals[call] > 0 && this.isFound[calls.functions[call].id];
      if (isFound && !isCovered[calls.parents[call]]) matches.push(call);
      isCovered[call] = isFound || isCovered[calls.parents[call]];
    }
    return matches.sort((a, b) => totals[b] - totals[a]);
  }

  /** The calls to draw, with their places as parts of the width. */
  layOut() {
    const { totals } = this.profile;
    const whole = totals[this.root];
    const above = calls.pathTo(this.root).map((call, depth) => ({ call, depth, left: 0, width: 1 }));
    const boxes = [above.pop()];
    for (const { call, depth, left } of boxes) {
      const children = calls.children(call).filter((child) => totals[child] >= whole * FlameGraph.NARROWEST);
      children.sort((a, b) => totals[b] - totals[a] || compareTexts(calls.functions[a].name, calls.functions[b].name));
      let next = left;
      for (const child of children) {
        boxes.push({ call: child, depth: depth + 1, left: next, width: totals[child] / whole });
        next += totals[child] / whole;
      }
    }
    // The sort is stable, so a box never comes before its parent.
    const widest = boxes.sort((a, b) => b.width - a.width).slice(0, FlameGraph.MOST_BOXES);
    return [...above.map((box) => ({ ...box, isAbove: true })), ...widest];
  }

  draw() {
    this.drawnRoot = this.root;
    this.matches = this.findMatches();
    const boxes = this.profile.total ? this.layOut() : [];
    this.buttons = new Map(boxes.map((box) => [box.call, this.button(box)]));
    const hadFocus = this.area.contains(document.activeElement);
    this.area.replaceChildren(...this.buttons.values());
    this.area.style.height = `${boxes.reduce((rows, box) => Math.max(rows, box.depth + 1), 0) * FlameGraph.ROW}px`;
    const root = this.buttons.get(this.root);
    if (root) root.tabIndex = 0;
    if (hadFocus) root?.focus({ preventScroll: true });
    this.unzoom.hidden = this.root === 0;
    this.nextMatch.hidden = !this.matches.length;
    this.section.querySelector("output").value = this.status();
  }

  status() {
    const { format, root } = this;
    const { total, totals } = this.profile;
    if (!total) return "Nothing to draw here.";
    const zoomed = `${format(totals[root])} in this zoom, ${percent(totals[root], total)} of ${format(total)}`;
    const amount = root ? zoomed : `${format(total)} in all`;
    if (!this.search.value) return amount;
    if (!this.matches.length) return `${amount}; no match`;
    const found = sum(this.matches.map((call) => totals[call]));
    const rootPath = calls.pathTo(root);
    const partInZoom = (call) =>
      rootPath.includes(call) ? totals[root] : calls.pathTo(call).includes(root) ? totals[call] : 0;
    const inside = root ? sum(this.matches.map(partInZoom)) : found;
    const isUnlit = inside > 0 && !this.area.querySelector(".found");
    const parts = [`${format(inside)} found, ${percent(inside, totals[root])}${isUnlit ? ", too narrow to draw" : ""}`];
    if (found > inside) parts.push(`${format(found - inside)} more outside the zoom`);
    return [amount, ...parts].join("; ");
  }

  button({ call, depth, left, width, isAbove }) {
    const { id, name, origin } = calls.functions[call];
    const classes = `${origin}${isAbove ? " above" : ""}${this.isFound[id] ? " found" : ""}`;
    const made = element("button", classes, width > 0.02 ? name : "");
    made.style.cssText = `left:${100 * left}%;width:${100 * width}%;top:${depth * FlameGraph.ROW}px`;
    return Object.assign(made, { call, ariaLabel: name, tabIndex: -1 });
  }

  describe(call) {
    const { name, module } = calls.functions[call];
    const share = (label, amount) => `${label} ${this.format(amount)}, ${percent(amount, this.profile.total)}`;
    const shares = [share("Total", this.profile.totals[call]), share("Self", this.profile.own[call])];
    return [name, ...(module ? [module] : []), ...shares];
  }

  /** One step of the history has both the zoom and the pick. */
  setRoot(call, pick) {
    view.change({ zooms: { ...view.zooms, [this.cost]: call }, pick });
  }

  zoom(call, pick) {
    this.setRoot(call, pick);
    this.buttons.get(call)?.focus();
  }

  /** The panel never goes on about another box than the one that was chosen last. */
  pickFor(call) {
    const callee = calls.functions[call];
    if (!callee.isTool && callee !== RARE_CALLS) return picks.function(callee, this.cost);
    return view.pick?.cost === this.cost ? null : undefined;
  }

  choose(call) {
    this.zoom(call, this.pickFor(call));
  }

  goToMatch() {
    if (!this.matches.length) return;
    const call = this.matches[this.matchTurn++ % this.matches.length];
    this.setRoot(call, view.pick?.cost === this.cost ? this.pickFor(call) : undefined);
    this.buttons.get(call).scrollIntoView({ block: "nearest" });
  }

  press(call, event) {
    const drawn = (parent) => [...this.buttons.keys()].filter((child) => calls.parents[child] === parent);
    const siblings = drawn(calls.parents[call]);
    const moves = {
      ArrowUp: calls.parents[call],
      ArrowDown: drawn(call)[0],
      ArrowLeft: siblings[siblings.indexOf(call) - 1],
      ArrowRight: siblings[siblings.indexOf(call) + 1],
    };
    if (event.key === "Escape") this.choose(0);
    else if (event.key in moves) this.buttons.get(moves[event.key])?.focus();
    else return;
    event.preventDefault();
  }
}
