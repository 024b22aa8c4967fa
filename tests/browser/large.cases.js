// Reports that had to merge detail to fit. The check names their traces in LARGE_TRACES.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const { inPage, numbersIn, reportOf } = require("./support.js");
const { argumentsOf, assertTable, rangeOf, show, tableOf, textOf } = require("./reading.js");

/**
 * The rows of `waits`, unmerged, from a report of that window. The query alone would load only the time near it, and
 * learn other idle loops than the whole trace shows.
 */
function waitsOf(trace, from, to) {
  return inPage(reportOf(trace, "--all", "--from", `${from}ms`, "--to", `${to}ms`), (page) => tableOf(page, "waits"));
}

for (const trace of process.env.LARGE_TRACES?.split("\n") ?? []) {
  test(`${trace}: the report is under 15 MB, and is exact for the range that it says it shows`, () => {
    const report = reportOf(trace, "--all");
    assert.ok(fs.statSync(report).size < 15e6, `${fs.statSync(report).size} bytes`);
    return inPage(report, async (page) => {
      const [start, end] = await rangeOf(page);
      const [from, to] = [0.31, 0.43].map((part) => Math.round(start + part * (end - start)) + 0.001);
      await show(page, { from, to });
      assert.match(await textOf(page, "#tools .extent"), /wider than the selection.* steps of [\d,.]+ ms/);
      for (const id of ["tools", "hotspots", "waits"]) {
        const [first, last] = (await argumentsOf(page, id)).slice(-3).flatMap(numbersIn);
        assert.ok(first <= from && to <= last && last - first < 1.25 * (to - from), `${id}: ${first} to ${last}`);
        const expected = id === "waits" ? await waitsOf(trace, first, last) : undefined;
        assert.ok((await assertTable(page, trace, id, expected)).length);
      }
      assert.ok(await page.evaluate(() => document.querySelectorAll("*").length < 30_000));
    });
  });
}
