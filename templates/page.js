// What all parts of the page share. Text from the trace only ever becomes text nodes. Times are nanoseconds.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { texts } = data;
const [US, MS] = [1e3, 1e6];
/** The report's scope in time. */
const WHOLE = { start: data.scope.elapsed[0], end: data.scope.elapsed[1] };

const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** The order of the command line, which knows no locale. */
const compareTexts = (a, b) => (a > b) - (a < b);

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

/** The map's value for the key, which `make` gives if there is none yet. */
function entry(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(className, text, act) {
  const made = element("button", className, text);
  made.addEventListener("click", act);
  return made;
}

/** Unlike a button, it can wrap inside a sentence. */
function link(text, act) {
  const made = Object.assign(element("a", "link", text), { href: "#" });
  made.addEventListener("click", (event) => {
    event.preventDefault();
    act();
  });
  return made;
}

function swatch(colour) {
  const made = element("i");
  made.style.background = `var(--${colour})`;
  return made;
}

const numberFormats = new Map();
function decimal(number, digits) {
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return entry(numberFormats, digits, () => new Intl.NumberFormat("en-US", options)).format(number);
}
const bareMilliseconds = (time) => decimal(time / MS, time !== 0 && Math.abs(time) < 100 * US ? 3 : 1);
const milliseconds = (time) => `${bareMilliseconds(time)} ms`;
const percent = (part, whole) => `${decimal((100 * part) / (whole || 1), 1)}%`;

/** With as many digits as it takes to tell its ends apart. */
function spanText({ start, end }) {
  const digits = clamp(Math.ceil(Math.log10((100 * MS) / (end - start))), 1, end - start < US ? 6 : 3);
  return `${decimal(start / MS, digits)} to ${decimal(end / MS, digits)} ms`;
}

/** For a mouse only. All that it says is also in the details panel. */
const tip = {
  hide: () => byId("tip").replaceChildren(),
  show(lines, { pointerType, clientX: x, clientY: y }) {
    if (pointerType === "touch") return;
    const box = byId("tip");
    box.replaceChildren(...lines.map((line) => element("div", "", line)));
    const fitsBelow = y + 18 + box.offsetHeight < innerHeight;
    box.style.left = `${Math.max(0, Math.min(x + 14, document.documentElement.clientWidth - box.offsetWidth - 8))}px`;
    box.style.top = `${Math.max(0, fitsBelow ? y + 18 : y - 14 - box.offsetHeight)}px`;
  },
};
for (const name of ["scroll", "keydown", "pointerdown"]) addEventListener(name, tip.hide, { capture: true });

// A canvas cannot use the style sheet's colours itself.
const colours = new Map();
function colour(name) {
  return entry(colours, name, () => {
    const probe = document.body.appendChild(swatch(name));
    const { backgroundColor } = getComputedStyle(probe);
    probe.remove();
    return backgroundColor;
  });
}

const THEME_KEY = "etl-analyze theme";
const darkSystem = matchMedia("(prefers-color-scheme: dark)");

/** A browser may refuse a page any storage. The theme then lasts only until a reload. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function showTheme(scheme) {
  document.documentElement.style.colorScheme = scheme;
  colours.clear();
  dispatchEvent(new Event("themechange"));
}

function changeTheme(scheme) {
  withStorage((storage) => storage.setItem(THEME_KEY, scheme));
  showTheme(scheme);
}
document.documentElement.style.colorScheme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
let isPrinting = false;
darkSystem.addEventListener("change", () => isPrinting || changeTheme(""));
// Paper is white, and the canvases do not follow print.css by themselves.
addEventListener("beforeprint", () => {
  const { colorScheme } = document.documentElement.style;
  isPrinting = true;
  showTheme("light");
  const restore = () => {
    showTheme(colorScheme);
    // The system's theme comes back a little later, which is no change of the reader's.
    setTimeout(() => (isPrinting = false), 1000);
  };
  addEventListener("afterprint", restore, { once: true });
});
byId("theme").addEventListener("click", () => {
  const chosen = document.documentElement.style.colorScheme;
  changeTheme((chosen ? chosen === "dark" : darkSystem.matches) ? "light" : "dark");
});

// A browser leaves a link where it is if any of it shows, even from under a column that stays in place.
addEventListener("keyup", ({ key, target }) => {
  if (key === "Tab" && target.matches("a, button")) target.scrollIntoView({ block: "nearest", inline: "nearest" });
});

// Messages put commands in backquotes, as in a terminal. One inside a name, as in List`1, begins none.
for (const prose of document.querySelectorAll(".prose")) {
  const parts = prose.textContent.split(/(?<=^|[\s(])`([A-Za-z-][^`]*)`/);
  prose.replaceChildren(...parts.map((part, index) => (index % 2 ? element("code", "", part) : part)));
}
