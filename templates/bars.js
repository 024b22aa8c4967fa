// A bar is the states of one process, thread or path over time.

const STATES = ["compute", "ready", "io", "child", "wait", "unknown"];
const STATE_WORDS = ["computing", "ready", "I/O", "waiting for a child", "other waiting", "unknown"];
const CODES = 32;

/** The first index below `length` at which `holds` does, which it must for all later ones. */
function firstWhere(length, holds) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

class Bar {
  /** A block is a length and code in one number or, where brief ones were merged, a list of times by state. */
  constructor(start, blocks, details) {
    this.blocks = blocks;
    this.edges = [start];
    for (const block of blocks) {
      this.edges.push(this.edges.at(-1) + (Array.isArray(block) ? sum(block) : Math.floor(block / CODES)));
    }
    this.start = start;
    this.end = this.edges.at(-1);
    /** Its parts of the critical path. */
    this.steps = [];
    Object.assign(this, details);
  }

  blockAt(time) {
    return Math.min(
      firstWhere(this.blocks.length, (index) => this.edges[index + 1] > time),
      this.blocks.length - 1,
    );
  }

  /** Calls `visit(start, end, state, share)` for each state in each block that overlaps `from` to `to`. */
  visit(from, to, visit) {
    for (let index = this.blockAt(from); index < this.blocks.length && this.edges[index] < to; index++) {
      const [block, start, end] = [this.blocks[index], this.edges[index], this.edges[index + 1]];
      if (Array.isArray(block)) block.forEach((time, state) => visit(start, end, state, time / (end - start)));
      else visit(start, end, data.timeline.codes[block % CODES][1], 1);
    }
  }

  totalLines() {
    const totals = STATES.map(() => 0);
    this.visit(this.start, this.end, (start, end, state, share) => (totals[state] += (end - start) * share));
    const line = (time, state) => tip.amount(STATES[state], STATE_WORDS[state], milliseconds(Math.round(time)));
    return totals.flatMap((time, state) => (time > 0 ? [line(time, state)] : []));
  }

  describeAt(time) {
    const index = this.blockAt(time);
    const [block, length] = [this.blocks[index], milliseconds(this.edges[index + 1] - this.edges[index])];
    if (Array.isArray(block)) return `Here: ${length} of brief states, merged`;
    const [name, state] = data.timeline.codes[block % CODES];
    const isKind = block % CODES >= STATES.length;
    return `Here: ${isKind ? `waiting (${name})` : STATE_WORDS[state]} for ${length}`;
  }
}

/** Each column of pixels is shared out among the states in it, so that nothing brief is hidden or exaggerated. */
function drawBars(pen, bars, axis, top, height) {
  const { width, from, to } = axis;
  const shares = STATES.map(() => new Float32Array(width));
  const scale = width / (to - from);
  const add = (start, end, state, share) => {
    const [left, right] = [Math.max(0, (start - from) * scale), Math.min(width, (end - from) * scale)];
    for (let x = Math.floor(left); x < right; x++)
      shares[state][x] += share * (Math.min(right, x + 1) - Math.max(left, x));
  };
  for (const bar of bars) bar.visit(from, to, add);
  const filled = new Float32Array(width);
  shares.forEach((share, state) => {
    pen.fillStyle = colour(STATES[state]);
    for (let x = 0, next; x < width; x = next) {
      for (next = x + 1; next < width && share[next] === share[x] && filled[next] === filled[x];) next++;
      if (share[x] > 0)
        pen.fillRect(axis.left + x, top + height * (1 - filled[x] - share[x]), next - x, height * share[x]);
    }
    share.forEach((part, x) => (filled[x] += part));
  });
}

/** A canvas of that size in CSS pixels, cleared. */
function penFor(canvas, width, height) {
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${getComputedStyle(document.body).fontFamily}`;
  pen.textBaseline = "middle";
  return pen;
}

function fitted(pen, text, room) {
  if (pen.measureText(text).width <= room) return text;
  const tooLong = firstWhere(text.length, (length) => pen.measureText(`${text.slice(0, length)}…`).width > room);
  return tooLong > 3 ? `${text.slice(0, tooLong - 1)}…` : "";
}

/** The stretch of time in view, and where it is on both canvases. */
class Axis {
  constructor(start, end) {
    Object.assign(this, { start, end: Math.max(end, start + 1), left: 0, width: 1 });
    this.reset();
  }

  reset() {
    this.show(this.start, this.end);
  }

  show(from, to) {
    const length = Math.min(Math.max(to - from, 20), this.end - this.start);
    this.from = clamp(from, this.start, this.end - length);
    this.to = this.from + length;
  }

  zoom(factor, around = (this.from + this.to) / 2) {
    if (factor < 1 && this.to - this.from <= 20) return;
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  pan(part) {
    const distance = part * (this.to - this.from);
    this.show(this.from + distance, this.to + distance);
  }

  x(time) {
    return this.left + clamp((time - this.from) / (this.to - this.from), 0, 1) * this.width;
  }

  time(x) {
    return this.from + clamp((x - this.left) / this.width, 0, 1) * (this.to - this.from);
  }

  /** Round times about a hundred pixels apart, with their labels. */
  ticks() {
    const rough = Math.max(1, ((this.to - this.from) * 100) / this.width);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= rough);
    const [unit, name] = step >= 1e6 ? [1e6, "s"] : [1e3, "ms"];
    const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
    const ticks = [];
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      ticks.push([this.x(time), `${decimal(time / unit + 0, digits)} ${name}`]);
    }
    return ticks;
  }
}
