// Tables: sorting them, making their names lead somewhere, and filling them anew for a selection.

const tableIn = (section) => section.querySelector("table");
const headingsOf = (table) => [...table.tHead.querySelectorAll("th")];

function sortBy(heading, order) {
  const isNumber = heading.classList.contains("number");
  for (const other of heading.parentElement.children) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const body = heading.closest("table").tBodies[0];
  const compare = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
    const emptyLast = (a.textContent === "") - (b.textContent === "");
    const rising = isNumber ? a.dataset.value - b.dataset.value : a.textContent.localeCompare(b.textContent);
    return emptyLast || (order === "ascending" ? rising : -rising) || 0;
  };
  body.append(...[...body.rows].sort(compare));
  heading.closest(".rows").scrollTop = 0;
}

function sortOnClick(heading) {
  const order = heading.getAttribute("aria-sort");
  const ascends = order ? order === "descending" : !heading.classList.contains("number");
  sortBy(heading, ascends ? "ascending" : "descending");
}

function whoIs(members, isIt) {
  const found = members.filter(isIt);
  return found.length === 1 ? found[0] : undefined;
}

const toolLink = ({ tool }) => selectableTools.has(tool) && ["Select this tool", () => view.select({ tool })];

/** By section and column: for a row's texts and its place, the cell's title and what it does, if anything. */
const LINKS = {
  tools: { tool: toolLink },
  path: { tool: toolLink },
  threads: {
    tid({ pid, tid }) {
      const isIt = (thread) => `${thread.id}` === tid && `${thread.process.id ?? ""}` === (pid ?? "");
      const thread = whoIs(view.selection.process?.threads ?? drawnThreads, isIt);
      return thread && ["Select this thread", () => view.select({ thread })];
    },
  },
  hotspots: { function: (row) => functionLink(row.function, row.module, "cpu") },
  ...Object.fromEntries(
    data.weighed.map(({ id }) => [id, { function: (row) => functionLink(row.function, row.module, id) }]),
  ),
  regions: { slowest: slowestLink },
  fields: { slowest: slowestLink },
  gc: { max_ms: ({ pid }) => spanLink("pause", longestPause(pid)) },
  waits: { site: (row) => functionLink(row.site, row.module, "wait") },
  locks: { site: (row) => functionLink(row.site, row.module, "wait") },
  stalls: {
    start_ms: (_, place) => stalls[place] && ["Show in the timeline", () => showInTimeline(picks.stall(place))],
  },
};

const wholeNumber = (text) => parseInt(text?.replaceAll(",", ""));
const spanLink = (kind, span) => span && ["Show in the timeline", () => showInTimeline(picks.span(kind, span))];

function slowestLink({ provider, region, slowest }) {
  return spanLink("region", findRegion(provider, region, wholeNumber(slowest)));
}

function functionLink(name, module, cost) {
  const callee = functionsByName.get(functionKey(name, module));
  return callee && ["Show its callers and callees", () => view.change({ pick: picks.function(callee, cost) })];
}

/** Says so where columns are out of sight, since a phone shows no scroll bar. */
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.parentElement?.classList.toggle("overflows", target.scrollWidth > target.clientWidth + 1);
  }
});

/** More rows than this fill a table's greatest height. */
const ROWS_IN_SIGHT = 17;

/** For each table that is put into its section. */
function fit(section) {
  const table = tableIn(section);
  const rows = table?.querySelectorAll("tbody tr:not([hidden])").length;
  section.querySelector(".table").classList.toggle("long", rows > ROWS_IN_SIGHT);
  if (table) overflows.observe(table.parentElement);
}

function foldIdleThreads(section, columns) {
  const table = tableIn(section);
  const rows = [...table.tBodies[0].rows];
  const time = (row, column) => Number(row.cells[columns.indexOf(column)]?.dataset.value ?? 0);
  const busy = (row) => sum(STATE_COLUMNS.slice(0, 3).map((column) => time(row, column)));
  const idle = rows.slice(1).filter((row) => isIdleBeside(busy(row), busy(rows[0])));
  if (idle.length < 2) return;
  const toggle = () => {
    for (const row of idle) row.hidden = !row.hidden;
    fold.textContent = idleWords(idle.length, idle[0].hidden);
    fit(section);
  };
  const fold = button("link fold", "", toggle);
  table.after(fold);
  toggle();
}

const idleWords = (count, areFolded) => `${areFolded ? "Show" : "Fold"} ${decimal(count, 0)} idle threads`;

/** The first of these that a table has stays in sight while its figures scroll. Otherwise its first column does. */
const NAMES = ["value", "region", "function", "site", "path", "tool", "thread", "tid"];

function enliven(section) {
  const table = tableIn(section);
  if (!table) return;
  const headings = headingsOf(table);
  const columns = headings.map((heading) => heading.dataset.column);
  const isWordy = table.parentElement.classList.contains("wordy");
  for (const heading of headings) heading.addEventListener("click", () => sortOnClick(heading));
  const name = columns.indexOf(NAMES.find((name) => columns.includes(name)) ?? columns[0]);
  if (!isWordy) for (const row of table.rows) row.cells[name].classList.add("name");
  if (section.id === "threads") foldIdleThreads(section, columns);
  [...table.tBodies[0].rows].forEach((row, place) => {
    const values = Object.fromEntries(columns.map((column, index) => [column, row.cells[index].textContent]));
    columns.forEach((column, index) => {
      const cell = row.cells[index];
      if (values[column].length > 40) cell.classList.add("long");
      if (isWordy) cell.dataset.label = headings[index].textContent;
      const link = LINKS[section.id]?.[column]?.(values, place);
      if (link) cell.replaceChildren(Object.assign(button("", values[column], link[1]), { title: link[0] }));
    });
  });
}

/** As the command line prints it. Times are still nanoseconds here. */
function cellOf(column, value) {
  if (typeof value !== "number") return element("td", "", value ?? "");
  const isRate = column === "per_ms";
  const isTime = column.endsWith("_ms") && !isRate;
  const digits = isRate || column.endsWith("_pct") ? 1 : 0;
  const text = isTime ? bareMilliseconds(value) : column.endsWith("id") ? `${value}` : decimal(value, digits);
  const cell = element("td", "number", text);
  cell.dataset.value = isTime ? value / MS : value;
  return cell;
}

/** `parts` are columns: several make a bar of states, and one a bar that is as long as the row is large. */
function barOf(row, parts, largest) {
  const isStacked = parts.length > 1;
  const whole = isStacked ? sum(parts.map((part) => row[part])) : largest;
  const piece = (part) => {
    const made = element("i", isStacked ? part.replace("_ms", "") : "");
    made.style.width = `${(100 * row[part]) / whole}%`;
    return made;
  };
  const pieces = parts.filter((part) => row[part] > 0).map(piece);
  return element("td", isStacked ? "bar stacked" : "bar", element("div", "", ...pieces));
}

/** The same markup as report.html gives a table. An `optional` column is left out if it says nothing. */
function tableOf(title, { rows, optional, bar }) {
  if (!rows.length) return element("p", "missing", "Nothing in this selection.");
  const columns = Object.keys(rows[0]).filter((it) => !optional.includes(it) || rows.some((row) => row[it]));
  const heading = (column) => {
    const isNumber = rows.some((row) => typeof row[column] === "number");
    const words = column.replace("_pct", " %").replaceAll("_", " ");
    const made = element("th", isNumber ? "number" : "", element("button", "", words));
    made.scope = "col";
    made.dataset.column = column;
    return made;
  };
  const largest = rows.reduce((largest, row) => Math.max(largest, row[bar[0]]), 0);
  const line = (row) => element("tr", "", ...columns.map((it) => cellOf(it, row[it])), barOf(row, bar, largest));
  const head = element("thead", "", element("tr", "", ...columns.map(heading), element("td")));
  const table = element("table", "", head, element("tbody", "", ...rows.map(line)));
  return Object.assign(element("div", "rows", table), { tabIndex: 0, role: "group", ariaLabel: title });
}

/** A section whose table and notes can give way to a selection's. */
class TableSection {
  constructor(section) {
    this.section = section;
    this.holder = section.querySelector(".table");
    this.notes = section.querySelector(".notes");
    this.whole = { table: this.holder.firstElementChild, notes: [...this.notes.children] };
    enliven(section);
    fit(section);
  }

  /** Keeps the order and the focus that the reader had. */
  replace(table, notes) {
    const old = this.holder.firstElementChild;
    if (table === old) return;
    const sorted = this.holder.querySelector("[aria-sort]");
    const hadFocus = this.holder.contains(document.activeElement);
    if (old) overflows.unobserve(old);
    this.holder.classList.remove("overflows");
    this.holder.replaceChildren(table ?? "");
    this.notes.replaceChildren(...notes);
    if (table !== this.whole.table) enliven(this.section);
    fit(this.section);
    const heading = sorted && this.holder.querySelector(`[data-column="${sorted.dataset.column}"]`);
    if (heading) sortBy(heading, sorted.getAttribute("aria-sort"));
    if (hadFocus) table?.focus({ preventScroll: true });
  }

  showWhole() {
    this.replace(this.whole.table, this.whole.notes);
  }

  /** `count` is of all rows, of which `rows` may be only the first. */
  show({ rows, count = rows.length, notes = [], ...layout }) {
    const shown = rows.slice(0, data.scope.mostRows);
    const more = count > shown.length ? [`${decimal(count - shown.length, 0)} more rows are left out.`] : [];
    const table = tableOf(this.section.querySelector("h2").textContent, { rows: shown, ...layout });
    this.replace(
      table,
      [...more, ...notes].map((note) => element("p", "", note)),
    );
  }
}
