// Regions, .NET's pauses and weights. The expected figures are the samples' scripts', or come with the real traces.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { PHONE, REAL, WAKEUPS, assertNear, draw, inPage, numbersIn, reportOf, rows, sum } = require("./support.js");
const {
  argumentsIn,
  argumentsOf,
  assertTable,
  detailsOf,
  pointIn,
  press,
  rangeOf,
  show,
  tableOf,
  textOf,
} = require("./reading.js");

const REQUEST = "testdata/request.etl";
const MSBUILD = "../shared/traces/msbuild-usermode.etl";

/** The button in a column of the first row that has that text. */
async function follow(page, id, text) {
  await page.$$eval(
    `#${id} tbody tr`,
    (rows, text) =>
      rows
        .find((row) => [...row.cells].some((it) => it.textContent === text))
        .querySelector("button")
        .click(),
    text,
  );
}

test("a trace with only applications' events draws its regions, and leads to the slowest target", REAL, () =>
  inPage(reportOf(MSBUILD), async (page) => {
    assert.equal((await assertTable(page, MSBUILD, "regions")).find((row) => row.region === "Target").count, 393);
    const targets = (await assertTable(page, MSBUILD, "fields")).filter((row) => row.region === "Target");
    assert.equal(targets[0].value, "ResolveAssemblyReferences");
    const [slowest] = rows(MSBUILD, "regions", "Target", "--by", "instance");
    await follow(page, "regions", "Target");
    const region = await detailsOf(page);
    assert.equal(region.title, `Region Target#${slowest.instance}`);
    assertNear(numbersIn(region.Length)[0], slowest.duration_ms, 0.051);
    for (const [name, value] of Object.entries(JSON.parse(slowest.fields))) assert.equal(region[name], `${value}`);
    await page.reload();
    assert.deepEqual(await detailsOf(page), region);
    await page.focus("#scroller");
    await press(page, "ArrowDown");
    assert.match((await detailsOf(page)).title, /^Region/);
    assert.notDeepEqual(await detailsOf(page), region);
  }),
);

test("a selected region has the figures of --region", REAL, () =>
  inPage(reportOf(WAKEUPS, "--all"), async (page) => {
    await follow(page, "regions", "DispatchMessage");
    const scope = argumentsIn((await detailsOf(page))["Its own summary"]);
    const [expected] = rows(WAKEUPS, "breakdown", "--by", "thread", ...scope);
    await page.click("#details .select-region");
    const shown = await assertTable(page, WAKEUPS, "threads");
    assert.deepEqual(
      shown.map((row) => row.tid),
      [expected.tid],
    );
    // A selection's ends are whole microseconds.
    for (const column of ["wall_ms", "compute_ms", "wait_ms"]) assertNear(shown[0][column], expected[column], 0.001);
  }),
);

test("a tap on the slow request selects it, and shows its lock and its computing", () =>
  inPage(
    reportOf(REQUEST),
    async (page) => {
      const [slow] = rows(REQUEST, "regions", "Request", "--by", "instance");
      await page.touchscreen.tap(...(await pointIn(page, `regions of thread ${slow.tid}`, slow.start_ms + 80)));
      await page.waitForSelector("#details .select-region");
      assert.equal((await detailsOf(page)).url, "/cart");
      await page.tap("#details .select-region");
      await page.waitForSelector("#selection .who");
      const [[hottest], [longest]] = [
        await assertTable(page, REQUEST, "hotspots"),
        await assertTable(page, REQUEST, "waits"),
      ];
      assert.deepEqual(
        [hottest.function, longest.site, longest.kind],
        ["Shop.Tax.Recalculate", "Shop.Prices.Get", "lock"],
      );
      assertNear(hottest.self_ms, 45, 1);
      assertNear(longest.total_ms, 120, 1);
    },
    { viewport: PHONE },
  ));

for (const [region, following] of [
  ["Request#slowest", ["tools", "threads", "hotspots", "waits"]],
  ["Render", ["hotspots"]],
]) {
  test(`a report of --region ${region} keeps a selection inside it`, () =>
    inPage(draw(`${region.replace("#", "-")}.html`, REQUEST, "report", "--region", region), async (page) => {
      const ids = ["tools", "threads", "hotspots", "waits"];
      for (const id of ids) await assertTable(page, REQUEST, id);
      const [{ pid }] = rows(REQUEST, "hotspots", "--by", "process", "--region", region);
      const [start, end] = await rangeOf(page);
      const from = Math.round((start + end) / 2);
      for (const selection of [{ process: pid }, { from }, { process: pid, from }]) {
        await show(page, selection);
        for (const id of ids) {
          if (following.includes(id)) assert.ok((await assertTable(page, REQUEST, id)).length, id);
          else assert.match(await textOf(page, `#${id} .extent`), /^Shows everything/);
        }
        const waiting = sum(
          rows(REQUEST, "waits", ...(await argumentsOf(page, "tools")).slice(1)).map((it) => it.total_ms),
        );
        assertNear(numbersIn(await textOf(page, "#wait-flames output"))[0] ?? 0, waiting, 0.051);
      }
    }));
}

test("a pause is drawn, and tells its generation", REAL, () =>
  inPage(reportOf("../shared/cases/gc-pause.etl"), async (page) => {
    await page.click("#gc td button");
    const pause = await detailsOf(page);
    assert.deepEqual([pause.Length, pause.Generation], ["204.5 ms", "2"]);
    await press(page, "Escape");
    const [start, end] = numbersIn(pause.Time);
    await page.mouse.click(...(await pointIn(page, "GC pauses", (start + end) / 2)));
    assert.deepEqual(await detailsOf(page), pause);
  }),
);

for (const [trace, weight, whole, ...scope] of [
  ["../shared/cases/cache-misses.etl", "CacheMisses", 6_553_600],
  // These have no stacks, and so are drawn only on request.
  [WAKEUPS, "commit", 13_512_704, "--weight", "commit", "--process", "88", "--no-children"],
]) {
  test(`${trace}: the weight ${weight} is there, and follows a selection`, REAL, () =>
    inPage(reportOf(trace, ...scope), async (page) => {
      assert.equal(numbersIn(await textOf(page, "#weight-flames output"))[0], whole);
      for (const id of ["weight", "hotspots"]) await assertTable(page, trace, id);
      const [start, end] = await rangeOf(page);
      await show(page, { from: Math.round((start + end) / 2) });
      assert.deepEqual((await argumentsOf(page, "weight")).slice(0, 3), ["hotspots", "--weight", weight]);
      assert.ok((await assertTable(page, trace, "weight")).length);
      const [heaviest] = await tableOf(page, "weight");
      await page.click("#weight td button");
      assert.equal(numbersIn((await detailsOf(page)).Self)[0], heaviest.self);
    }),
  );
}
