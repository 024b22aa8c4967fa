// A flame graph, drawn downwards as a button for each box that is wide enough to see.

class FlameGraph {
  static ROW = 19;
  static NARROWEST = 1 / 600;

  /** Each row follows its parent. */
  constructor(section, rows) {
    const path = [];
    this.boxes = rows.map(([depth, name, module, origin, total, own]) => {
      const parent = path[depth - 1];
      const left = parent?.children.at(-1);
      const start = left ? left.start + left.total : (parent?.start ?? 0);
      const box = {
        depth,
        name: data.texts[name],
        module: data.texts[module],
        origin,
        total,
        own,
        parent,
        start,
        children: [],
      };
      parent?.children.push(box);
      return (path[depth] = box);
    });
    this.area = section.querySelector(".flames > div");
    this.search = section.querySelector("input");
    this.found = section.querySelector("output");
    this.search.addEventListener("input", () => this.draw());
    this.area.addEventListener("pointerleave", tip.hide);
    this.area.addEventListener("focusout", tip.hide);
    this.root = this.boxes[0];
    this.draw();
  }

  draw() {
    const { root } = this;
    const wanted = this.search.value.toLowerCase();
    let [found, deepest, buttons] = [0, 0, []];
    for (const box of this.boxes) {
      box.isFound = wanted !== "" && box.depth > 0 && `${box.name} ${box.module ?? ""}`.toLowerCase().includes(wanted);
      box.isUnderFound = box.parent?.isFound || box.parent?.isUnderFound;
      if (box.isFound && !box.isUnderFound) found += box.total;
      box.isInside = box === root || box.parent?.isInside;
      box.button = undefined;
    }
    for (let box = root.parent; box; box = box.parent) buttons.unshift(this.button(box, 0, 1));
    for (const box of this.boxes.filter((box) => box.isInside && box.total >= root.total * FlameGraph.NARROWEST)) {
      buttons.push(this.button(box, (box.start - root.start) / root.total, box.total / root.total));
      deepest = Math.max(deepest, box.depth);
    }
    root.button.tabIndex = 0;
    this.area.replaceChildren(...buttons);
    this.area.style.height = `${(deepest + 1) * FlameGraph.ROW}px`;
    const all = this.boxes[0].total;
    this.found.value = wanted
      ? `${milliseconds(found)} found, ${percent(found, all)}`
      : `${milliseconds(all)} in all; click to zoom`;
  }

  button(box, left, width) {
    const button = element("button", box.origin, width > 0.02 ? box.name : "");
    button.classList.toggle("above", !box.isInside);
    button.classList.toggle("found", box.isFound);
    button.ariaLabel = box.name;
    button.tabIndex = -1;
    Object.assign(button.style, {
      left: `${100 * left}%`,
      width: `${100 * width}%`,
      top: `${box.depth * FlameGraph.ROW}px`,
    });
    button.onpointermove = (event) => this.describe(box, event.clientX, event.clientY);
    button.onfocus = () => {
      const { left, top } = button.getBoundingClientRect();
      this.describe(box, left, top + 4);
    };
    button.onclick = () => this.zoom(box);
    button.onkeydown = (event) => this.press(box, event);
    return (box.button = button);
  }

  describe(box, x, y) {
    const share = (label, time) => tip.line(`${label} ${milliseconds(time)}, ${percent(time, this.boxes[0].total)}`);
    const module = box.module ? [tip.line(box.module)] : [];
    tip.show([tip.line(box.name), ...module, share("Total", box.total), share("Self", box.own)], x, y);
  }

  zoom(box) {
    this.root = box;
    this.draw();
    box.button.focus();
  }

  press(box, event) {
    const siblings = box.parent?.children ?? [];
    const moves = {
      ArrowUp: box.parent,
      ArrowDown: box.children.find((child) => child.button),
      ArrowLeft: siblings[siblings.indexOf(box) - 1],
      ArrowRight: siblings[siblings.indexOf(box) + 1],
    };
    if (event.key === "Escape") this.zoom(this.boxes[0]);
    else if (event.key in moves) moves[event.key]?.button?.focus();
    else return;
    event.preventDefault();
  }
}

for (const [id, rows] of Object.entries(data.flames)) {
  if (byId(id).querySelector(".flames")) new FlameGraph(byId(id), rows);
}
