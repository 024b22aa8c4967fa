// Reading the report and finding places in it. The page's own objects only ever tell where to point.

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { assertNear, numbersIn, painted, rows } = require("./support.js");

const textOf = (page, selector) => page.$eval(selector, (found) => found.textContent);
const textsOf = (page, selector) => page.$$eval(selector, (all) => all.map((found) => found.textContent));
const hashOf = (page) => page.evaluate(() => location.hash);

/** As if the reader had been sent this view. */
async function show(page, parameters) {
  await page.evaluate(
    (hash) =>
      new Promise((done) => {
        addEventListener("hashchange", () => done(), { once: true });
        location.hash = hash;
      }),
    `#${new URLSearchParams(parameters)}`,
  );
  await painted(page);
}

async function goBack(page) {
  await page.evaluate(() => new Promise((done) => (addEventListener("popstate", () => done()), history.back())));
  await painted(page);
}

/** The labels of the rows that the red of the outlines and arrows reaches, a line each. */
function markedRows(page) {
  return page.evaluate(() => {
    const canvas = byId("lanes");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const wanted = colour("chosen").match(/\d+/g).map(Number);
    const labels = new Set();
    for (let at = 0; at < data.length; at += 4) {
      if (wanted.every((part, index) => data[at + index] === part) && data[at + 3] === 255) {
        labels.add(timeline.lanes.rowAt(Math.floor(at / 4 / canvas.width)).labels[0]);
      }
    }
    return [...labels].join("\n");
  });
}

async function rangeOf(page) {
  await painted(page);
  return numbersIn(await textOf(page, "#range"));
}

/** Numbers are unrounded. */
function tableOf(page, id) {
  return page.$eval(`#${id}`, (section) => {
    const names = [...section.querySelectorAll("th")].map((heading) => heading.dataset.column);
    const read = (cell) => ("value" in cell.dataset ? Number(cell.dataset.value) : cell.textContent);
    const readRow = (row) => Object.fromEntries(names.map((name, index) => [name, read(row.cells[index])]));
    return [...section.querySelectorAll("tbody tr")].map(readRow);
  });
}

/** The title of the details panel, and its facts by their labels. */
function detailsOf(page) {
  return page.$eval("#details", (panel) => {
    const facts = [...panel.querySelectorAll("dt")].map((label) => [label.textContent, label.nextSibling.textContent]);
    return panel.hidden ? {} : { title: panel.querySelector("h2").textContent, ...Object.fromEntries(facts) };
  });
}

/** What follows the trace's name in a command, as a shell splits it. */
function argumentsIn(command) {
  return execFileSync("sh", ["-c", `printf '%s\\n' ${command}`], { encoding: "utf8" })
    .trimEnd()
    .split("\n")
    .slice(2);
}

const argumentsOf = async (page, id) => argumentsIn(await textOf(page, `#${id} .command`));

/** A report masks the name of a user's folder, and standard output does not. */
const withoutUser = (text) => text.replace(/(?<=\\(Users|home)\\)[^\\]+/g, "[user]");

/** The section's rows must be those of `expected`, or else of the command under it. Gives them. */
async function assertTable(page, trace, id, expected) {
  const args = await argumentsOf(page, id);
  expected ??= rows(trace, ...args, "--top", "200");
  const shown = await tableOf(page, id);
  if (id === "threads") {
    // Threads that did nothing tie, and the page does not know the order in which the trace met them.
    for (const list of [shown, expected]) list.sort((a, b) => a.tid - b.tid || a.wall_ms - b.wall_ms);
  }
  assert.equal(shown.length, expected.length, `rows of ${args.join(" ")}`);
  shown.forEach((row, index) => {
    for (const [name, value] of Object.entries(row)) {
      const [wanted, what] = [expected[index][name] ?? "", `${args.join(" ")}: ${name} of row ${index}`];
      if (typeof wanted === "number") assertNear(value, wanted, 1e-5, what);
      else if (typeof wanted === "boolean") assert.equal(value, wanted ? "yes" : "no", what);
      else if (!value.includes("…")) assert.equal(value, withoutUser(wanted), what);
    }
  });
  return shown;
}

/** The point of the window at that time in the first row that has that text in its label, which it scrolls to. */
async function pointIn(page, label, ms) {
  await page.evaluate((label) => {
    const { lanes } = timeline;
    const row = lanes.rows.findIndex((row) => row.labels[0]?.includes(label));
    if (row < 0) throw new Error(`no row is called ${label}`);
    lanes.scrollTo(row);
    const y = byId("scroller").getBoundingClientRect().top + lanes.topOf(row);
    scrollBy(0, y - 300);
    globalThis.pointedRow = row;
  }, label);
  await painted(page);
  return page.evaluate((ms) => {
    const { left, top } = byId("scroller").getBoundingClientRect();
    const x = ms === null ? 40 : timeline.axis.x(ms * 1e6);
    return [left + x, top + timeline.lanes.topOf(pointedRow) + 6].map(Math.round);
  }, ms ?? null);
}

/** Across the cores, from one time to another. */
async function drag(page, ...times) {
  await page.$eval("#cores", (cores) => cores.scrollIntoView({ block: "center" }));
  await painted(page);
  const [from, to] = await page.evaluate((times) => {
    const { left, top } = byId("cores").getBoundingClientRect();
    return times.map((ms) => [Math.round(left + timeline.axis.x(ms * 1e6)), Math.round(top + 20)]);
  }, times);
  await page.mouse.move(...from);
  await page.mouse.down();
  await page.mouse.move(...to);
  await page.mouse.up();
  await painted(page);
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
  await painted(page);
}

/** Whether nothing covers the middle of the element that has the focus. */
function isFocusVisible(page) {
  return page.evaluate(() => {
    const { left, top, width, height } = document.activeElement.getBoundingClientRect();
    return document.activeElement.contains(document.elementFromPoint(left + width / 2, top + height / 2));
  });
}

module.exports = {
  ...{ argumentsIn, argumentsOf, assertTable, detailsOf, drag, hashOf, isFocusVisible, pointIn, press },
  ...{ goBack, markedRows, rangeOf, show, tableOf, textOf, textsOf },
};
