// The page's figures for a selection are the command line's for the same scope.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const {
  POWERPOINT,
  REAL,
  WAKEUPS,
  assertNear,
  draw,
  inPage,
  numbersIn,
  painted,
  reportOf,
  rows,
  scratch,
  sum,
} = require("./support.js");
const {
  argumentsIn,
  argumentsOf,
  assertTable,
  detailsOf,
  drag,
  goBack,
  hashOf,
  pointIn,
  press,
  rangeOf,
  show,
  tableOf,
  textOf,
  textsOf,
} = require("./reading.js");

const BUILD = "testdata/build.etl";
const PACKETS = "testdata/packets.etl";

/** Each section that follows a selection, against the command line with `scope`, which the test spells out itself. */
async function assertFollows(page, trace, scope) {
  const expected = (...query) => rows(trace, ...query, ...scope, "--top", "200");
  const queries = { tools: ["breakdown"], hotspots: ["hotspots"], waits: ["waits"] };
  if (!(await page.$("#threads[hidden]"))) queries.threads = ["breakdown", "--by", "thread"];
  const shown = {};
  for (const [id, query] of Object.entries(queries)) {
    // A section that is empty for the whole report is left out.
    if (!(await page.$(`#${id}`))) {
      assert.deepEqual(expected(...query), []);
      continue;
    }
    shown[id] = await assertTable(page, trace, id, expected(...query));
    assert.deepEqual(await argumentsOf(page, id), [...query, ...scope]);
  }
  const totals = { cpu: sum(expected("hotspots", "--by", "tool").map((row) => row.self_ms)) };
  totals.wait = sum(expected("waits", "--by", "kind").map((row) => row.total_ms));
  // Its waits have no stacks.
  if (trace === POWERPOINT) delete totals.wait;
  for (const [cost, total] of Object.entries(totals)) {
    const [status = ""] = await textsOf(page, `#${cost}-flames output`);
    assertNear(numbersIn(status)[0] ?? 0, total, 0.051, `${cost} flames`);
  }
  return shown;
}

const TRACES = [
  { trace: BUILD, range: [600, 1100.5] },
  { trace: PACKETS, range: [1700, 1750] },
  { trace: POWERPOINT, range: [4850, 6150], options: REAL },
  { trace: WAKEUPS, all: ["--all"], options: REAL },
];

for (const { trace, range, all = [], options = {} } of TRACES) {
  test(`${trace}: the whole, a range, a process and a thread have the command line's figures`, options, () =>
    inPage(reportOf(trace, ...all), async (page) => {
      const filled = await page.$$eval("section:has(table):not(#diagnostics)", (all) => all.map((it) => it.id));
      for (const id of ["tools", "hotspots", "waits"]) assert.ok(filled.includes(id), id);
      for (const id of filled) await assertTable(page, trace, id);

      const program = (await argumentsOf(page, "tools")).slice(1);
      const [start, end] = await rangeOf(page);
      const [from, to] = range ?? [0.6, 0.97].map((part) => Math.round(start + part * (end - start)));
      const times = ["--from", `${from}ms`, "--to", `${to}ms`];
      await show(page, { from, to });
      const inRange = await assertFollows(page, trace, [...program, ...times]);
      assert.ok(inRange.tools.length && inRange.waits.length);
      assert.match(await textOf(page, "#hotspots .extent"), /^Shows [\d,.]+ to [\d,.]+ ms\.$/);
      assert.match(await textOf(page, "#diagnostics .extent"), /^Shows everything/);

      const [{ pid, tid }] = rows(trace, "breakdown", "--by", "thread", ...program, ...times);
      await show(page, { process: pid });
      await assertFollows(page, trace, await scopeOf(page, ["--process", `${pid}`, "--no-children"]));
      await show(page, { thread: tid, from, to });
      const ofThread = await scopeOf(page, ["--process", `${pid}`, "--no-children", "--thread", `${tid}`]);
      assert.equal((await assertFollows(page, trace, ofThread)).threads[0].tid, tid);
    }),
  );
}

/** The scope under the sections, which must begin so. Times follow, where an id was used twice. */
async function scopeOf(page, beginning) {
  const scope = (await argumentsOf(page, "tools")).slice(1);
  assert.deepEqual(scope.slice(0, beginning.length), beginning);
  return scope;
}

test("PowerPoint's hang has 563 samples in WindowsCodecs.dll, of the trace's 3,790", REAL, () =>
  inPage(reportOf(POWERPOINT), async (page) => {
    const samples = async () =>
      (await tableOf(page, "hotspots")).find((it) => it.module === "WindowsCodecs.dll").samples;
    assert.equal(await samples(), 3790);
    await show(page, { from: 4850, to: 6150 });
    assert.equal(await samples(), 563);
  }),
);

test("dragging and choosing names select, Back undoes each, and a reload keeps the view", () =>
  inPage(reportOf(BUILD), async (page) => {
    const whole = await tableOf(page, "tools");
    await drag(page, 1200, 400);
    const [from, to] = await rangeOf(page);
    assertNear(from, 400, 5);
    assertNear(to, 1200, 5);
    assert.equal(await page.evaluate(() => document.activeElement.id), "scroller");
    const inRange = await assertTable(page, BUILD, "tools");
    assert.notDeepEqual(inRange, whole);

    await page.click("#tools td button");
    const { tool } = inRange[0];
    const scope = ["--process", tool, "--no-children", "--from", `${from}ms`, "--to", `${to}ms`];
    const ofTool = (await assertFollows(page, BUILD, scope)).tools;
    assert.deepEqual(
      ofTool.map((row) => [row.tool, row.wall_ms]),
      [[tool, inRange[0].wall_ms]],
    );
    await page.reload();
    assert.deepEqual(await tableOf(page, "tools"), ofTool);
    for (const earlier of [inRange, whole]) {
      await goBack(page);
      assert.deepEqual(await tableOf(page, "tools"), earlier);
    }
  }));

test("a row's name selects its thread, and the top bar drops it", () =>
  inPage(reportOf(PACKETS), async (page) => {
    await page.mouse.click(...(await pointIn(page, "(logger)")));
    assert.deepEqual(
      (await assertTable(page, PACKETS, "threads")).map((row) => row.thread),
      ["logger"],
    );
    assert.match(await textOf(page, "#selection .who"), /^thread \d+ \(logger\) of packetd.exe$/);
    await page.click("#selection .who");
    assert.equal(await hashOf(page), "#all");
    assert.ok((await tableOf(page, "threads")).length > 1);
  }));

test("a selection stays inside a report that was made for a window", () =>
  inPage(reportOf(PACKETS, "--from", "1700ms", "--to", "1750ms"), async (page) => {
    await show(page, { from: 1720, to: 9000 });
    await assertFollows(page, PACKETS, ["--process", "packetd.exe", "--from", "1720ms", "--to", "1750ms"]);
    await page.click("#stalls td button");
    const stall = await detailsOf(page);
    assertNear(numbersIn(stall.Length)[0], 179, 2);
    assert.equal(stall["In this report"], "50.0 ms");
  }));

for (const [trace, options] of [
  [scratch("functions.etl"), {}],
  [POWERPOINT, REAL],
]) {
  test(`${trace}: a function's callers and callees are the command line's`, options, () =>
    inPage(reportOf(trace), async (page) => {
      await show(page, trace === POWERPOINT ? { from: 4850, to: 6150 } : { from: 2.5 });
      const [hottest] = await tableOf(page, "hotspots");
      await page.click("#hotspots td button");
      assertNear(numbersIn((await detailsOf(page)).Total)[0], hottest.total_ms, 0.051);
      for (const query of ["callers", "callees"]) {
        const expected = rows(
          trace,
          ...argumentsIn(await textOf(page, `#details .${query} ~ .command`)),
          "--top",
          "15",
        );
        const cells = expected.flatMap((row) => [row.function, row.total_ms.toFixed(1)]);
        const shown = await textsOf(page, `#details .${query} td:not(:last-child)`);
        assert.deepEqual(
          shown.map((text) => text.replace(/,(?=\d{3})| ms$/g, "")),
          cells,
        );
      }
      const caller = await textOf(page, "#details .callers button");
      await page.click("#details .callers button");
      assert.equal((await detailsOf(page)).title, caller);
    }),
  );
}

test("a function's hot lines are those of annotate", () => {
  const [trace, symbols] = ["testdata/pascal.etl", ["--symbols", "testdata/programs/pascal"]];
  return inPage(draw("lines.html", trace, "report", ...symbols), async (page) => {
    await page.click("#hotspots td button");
    const expected = rows(trace, ...argumentsIn(await textOf(page, "#details .lines ~ .command")), ...symbols);
    const numbers = (await textsOf(page, "#details .lines td")).map((text) => numbersIn(text).at(-1));
    expected.sort((a, b) => b.total_ms - a.total_ms || a.line - b.line);
    assert.ok(expected.length > 1);
    assert.deepEqual(
      numbers,
      expected.flatMap((row) => [row.line, row.self_ms, row.total_ms]),
    );
  });
});

test("buttons, the wheel and keys move the selected time, whose ends never read the same", () =>
  inPage(reportOf(BUILD), async (page) => {
    const [start, end] = await rangeOf(page);
    const assertShows = async (from, to) => {
      const shown = await rangeOf(page);
      [from, to].forEach((part, side) => assertNear((shown[side] - start) / (end - start), part, 0.003));
    };
    await page.click("#zoom-in");
    await assertShows(0.25, 0.75);
    await page.focus("#scroller");
    await page.keyboard.down("Shift");
    await press(page, "ArrowRight");
    await page.keyboard.up("Shift");
    await assertShows(0.35, 0.85);
    await press(page, "0");
    await page.waitForFunction(() => location.hash === "#all");
    await page.hover("#cores");
    await page.keyboard.down("Control");
    await page.mouse.wheel({ deltaY: -100 });
    await page.keyboard.up("Control");
    await page.waitForFunction(() => location.hash.includes("from="));
    await press(page, ...Array(25).fill("+"));
    const [from, to] = await rangeOf(page);
    assertNear(to - from, 0.02, 0.0021);
    await painted(page);
  }));
