// Drawing against time.

/** Each column of pixels is shared out among the states in it, so that nothing brief is hidden or exaggerated. */
function drawBars(pen, bars, axis, top, height) {
  const { width, from, to } = axis;
  const shares = STATES.map(() => new Float32Array(width));
  const scale = width / (to - from);
  const add = (start, end, state, share) => {
    if (!share) return;
    const left = Math.max(0, (start - from) * scale);
    const right = Math.min(width, (end - from) * scale);
    for (let x = Math.floor(left); x < right; x++) {
      shares[state][x] += share * (Math.min(right, x + 1) - Math.max(left, x));
    }
  };
  for (const bar of bars) bar.visit(from, to, add);
  const picture = stackedColumns(shares, width, Math.round(height * devicePixelRatio));
  pen.imageSmoothingEnabled = false;
  pen.drawImage(picture, axis.left, top, width, height);
}

/** Each state's shares on top of the last one's. Pixels are set one by one, as a rectangle for each takes far longer. */
function stackedColumns(shares, width, height) {
  const [light, covered] = [new Float32Array(3 * width * height), new Float32Array(width * height)];
  const filled = new Float32Array(width);
  shares.forEach((share, state) => {
    const name = data.scope.hasStates ? STATES[state] : "alive";
    const [red, green, blue] = colour(name).match(/\d+/g).map(Number);
    for (let x = 0; x < width; x++) {
      const bottom = height * (1 - filled[x]);
      const top = Math.max(0, bottom - height * share[x]);
      for (let y = Math.floor(top); y < bottom && top < bottom; y++) {
        const part = Math.min(bottom, y + 1) - Math.max(top, y);
        const pixel = y * width + x;
        covered[pixel] += part;
        light[3 * pixel] += part * red;
        light[3 * pixel + 1] += part * green;
        light[3 * pixel + 2] += part * blue;
      }
      filled[x] += share[x];
    }
  });
  const image = new ImageData(width, height);
  const bytes = image.data;
  for (let pixel = 0; pixel < covered.length; pixel++) {
    for (let part = 0; part < 3; part++) bytes[4 * pixel + part] = light[3 * pixel + part] / covered[pixel];
    bytes[4 * pixel + 3] = 255 * covered[pixel];
  }
  const picture = new OffscreenCanvas(width, height);
  picture.getContext("2d").putImageData(image, 0, 0);
  return picture;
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

/** Straight up or down. */
function drawArrow(pen, x, fromY, toY) {
  const back = fromY < toY ? -7 : 7;
  pen.fillRect(x - 1, fromY, 2, toY + back - fromY);
  pen.beginPath();
  pen.arc(x, fromY, 3, 0, 2 * Math.PI);
  pen.moveTo(x, toY);
  pen.lineTo(x - 5, toY + back);
  pen.lineTo(x + 5, toY + back);
  pen.fill();
}

/** The stretch of time in view, and where it is on both canvases. */
class Axis {
  static SHORTEST = 20 * US;

  constructor() {
    Object.assign(this, { start: WHOLE.start, end: Math.max(WHOLE.end, WHOLE.start + 1), left: 0, width: 1 });
    this.show(WHOLE);
  }

  get span() {
    return { start: this.from, end: this.to };
  }

  show({ start, end }) {
    const length = Math.min(Math.max(end - start, US), this.end - this.start);
    this.from = clamp(start, this.start, this.end - length);
    this.to = this.from + length;
  }

  zoom(factor, around = (this.from + this.to) / 2) {
    factor = Math.max(factor, Math.min(1, Axis.SHORTEST / (this.to - this.from)));
    this.show({ start: around - (around - this.from) * factor, end: around + (this.to - around) * factor });
  }

  pan(part) {
    const distance = part * (this.to - this.from);
    this.show({ start: this.from + distance, end: this.to + distance });
  }

  overlaps({ start, end }) {
    return end >= this.from && start < this.to;
  }

  x(time) {
    return this.left + clamp((time - this.from) / (this.to - this.from), 0, 1) * this.width;
  }

  time(x) {
    return this.from + clamp((x - this.left) / this.width, 0, 1) * (this.to - this.from);
  }

  get timePerPixel() {
    return (this.to - this.from) / this.width;
  }

  /** The span with its ends as round as they can be without moving by a pixel, so that commands stay short. */
  rounded({ start, end }) {
    const unit = Math.max(US, 10 ** Math.floor(Math.log10((end - start) / this.width)));
    const round = (time) => Math.round(time / unit) * unit;
    return { start: start <= this.start ? -Infinity : round(start), end: end >= this.end ? Infinity : round(end) };
  }

  /** Round times about a hundred pixels apart, with their labels. */
  ticks() {
    const rough = Math.max(US, 90 * this.timePerPixel);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= rough);
    const [unit, name] = step >= 1000 * MS ? [1000 * MS, "s"] : [MS, "ms"];
    const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
    const ticks = [];
    for (let time = Math.ceil(this.from / step) * step; time <= this.to; time += step) {
      ticks.push([this.x(time), `${decimal(time / unit + 0, digits)} ${name}`]);
    }
    return ticks;
  }
}

/** Marks a span of one row, however brief it is. */
function outline(pen, axis, span, top, height, dashes = []) {
  if (!axis.overlaps(span)) return;
  const [left, right] = [Math.floor(axis.x(span.start)), Math.ceil(axis.x(span.end))];
  pen.save();
  Object.assign(pen, { strokeStyle: colour("chosen"), lineWidth: 2 });
  pen.setLineDash(dashes);
  pen.strokeRect(left, top - 1, Math.max(2, right - left), height + 2);
  pen.restore();
}
