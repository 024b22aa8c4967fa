// What the charts share, and the tables. Text from the trace only ever becomes text nodes. Times are microseconds.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const decimal = (number, digits) =>
  number.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const milliseconds = (time) => `${decimal(time / 1000, time !== 0 && Math.abs(time) < 100 ? 3 : 1)} ms`;
const percent = (part, whole) => `${decimal((100 * part) / (whole || 1), 1)}%`;

function swatch(colour) {
  const made = element("i");
  made.style.background = `var(--${colour})`;
  return made;
}

const tip = {
  line: (text) => element("div", "", text),
  amount: (colour, label, value) => element("div", "amount", swatch(colour), label, element("span", "", value)),
  hide: () => byId("tip").replaceChildren(),
  show(lines, x, y) {
    const box = byId("tip");
    box.replaceChildren(...lines);
    const fitsBelow = y + 18 + box.offsetHeight < innerHeight;
    box.style.left = `${Math.max(0, Math.min(x + 14, document.documentElement.clientWidth - box.offsetWidth - 8))}px`;
    box.style.top = `${Math.max(0, fitsBelow ? y + 18 : y - 14 - box.offsetHeight)}px`;
  },
};
addEventListener("keydown", (event) => event.key === "Escape" && tip.hide());

// A canvas cannot use the style sheet's colours itself.
const colours = new Map();
function colour(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(swatch(name));
    colours.set(name, getComputedStyle(probe).backgroundColor);
    probe.remove();
  }
  return colours.get(name);
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
function changeTheme(scheme) {
  document.documentElement.style.colorScheme = scheme;
  colours.clear();
  dispatchEvent(new Event("themechange"));
}
darkSystem.addEventListener("change", () => changeTheme(""));
byId("theme").addEventListener("click", () => {
  const chosen = document.documentElement.style.colorScheme;
  changeTheme((chosen ? chosen === "dark" : darkSystem.matches) ? "light" : "dark");
});

// Messages put commands in backquotes, as in a terminal.
for (const prose of document.querySelectorAll(".prose")) {
  const parts = prose.textContent.split(/`((?:etl-analyze|xperf|processes)[^`]*)`/);
  prose.replaceChildren(...parts.map((part, index) => (index % 2 ? element("code", "", part) : part)));
}

function sortBy(heading) {
  const isNumber = heading.classList.contains("number");
  const order = heading.getAttribute("aria-sort");
  const ascends = order ? order === "descending" : !isNumber;
  for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");
  const body = heading.closest("table").tBodies[0];
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
    const emptyLast = (a.textContent === "") - (b.textContent === "");
    const rising = isNumber ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
    return emptyLast || (ascends ? rising : -rising) || 0;
  };
  body.append(...[...body.rows].sort(compare));
}

for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));
for (const cell of document.querySelectorAll("td")) cell.classList.toggle("long", cell.textContent.length > 40);
