// Flame graphs and timelines, in the programs that are meant to show them.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { TRACES, assertNear, draw, inPage, newPage, numbersIn, rows, scratch } = require("./support.js");

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** What speedscope makes of the file, as it exports that. */
async function inSpeedscope(file) {
  const page = await newPage();
  const folder = path.dirname(require.resolve("speedscope/package.json"));
  await page.goto(pathToFileURL(path.join(folder, "dist/release/index.html")).href);
  await page.setInputFiles("input[type=file]", file);
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Export").click()]);
  const exported = JSON.parse(fs.readFileSync(await download.path()));
  await page.close();
  return exported;
}

/** The time that speedscope gives the frames of that name, over all its profiles. */
function timeIn({ shared, profiles }, isWanted) {
  const events = profiles.flatMap((profile) => profile.events).filter((it) => isWanted(shared.frames[it.frame].name));
  return sum(events.map((event) => (event.type === "O" ? -event.at : event.at))) / 1000;
}

for (const trace of TRACES) {
  const program = ["--process", trace === TRACES[0] ? "make" : "powerpnt"];

  test(`${trace}: speedscope finds each tool's time in the folded stacks`, async () => {
    const profile = await inSpeedscope(draw("stacks.folded", trace, "flamegraph", ...program));
    for (const { tool, self_ms } of rows(trace, "hotspots", "--by", "tool", ...program)) {
      assertNear(
        timeIn(profile, (name) => name === tool),
        self_ms,
        0.002,
        tool,
      );
    }
  });

  test(`${trace}: speedscope finds the CPU time in the timeline`, async () => {
    const file = draw("timeline.json", trace, "timeline", ...program);
    const cpu = sum(rows(trace, "breakdown", ...program).map((row) => row.cpu_ms));
    assertNear(
      timeIn(await inSpeedscope(file), (name) => name.startsWith("running")),
      cpu,
      0.05,
    );
  });

  test(`${trace}: the SVG has the profile's time, and zooms`, () =>
    inPage(draw("flames.svg", trace, "flamegraph", ...program), async (page) => {
      const [{ tool, self_ms }] = rows(trace, "hotspots", "--by", "tool", ...program);
      const box = page.locator("#frames g", { has: page.locator(`title:text-matches("^${tool} ")`) });
      assertNear(numbersIn((await box.locator("title").textContent()).slice(tool.length))[0] / 1000, self_ms, 0.002);
      await box.click();
      assert.equal(parseFloat(await box.locator("rect").getAttribute("width")), 100);
    }));
}

test("the differential SVG names the function that diff does, with the same change", () => {
  const sides = ["diff", "testdata/fast.etl", "testdata/slow.etl", "--symbols", "testdata/programs/stripped"];
  const [largest] = rows(...sides);
  return inPage(draw("change.svg", ...sides), async (page) => {
    const name = `${largest.function} [${largest.module}]`;
    // It calls nothing, and has a box under each of its callers.
    const titles = (await page.locator("#frames title").allTextContents()).filter((title) => title.startsWith(name));
    assertNear(sum(titles.map((title) => numbersIn(title.slice(name.length))[0])), largest.delta_ms, 2);
  });
});

test("names that are markup stay text in an SVG", () =>
  inPage(draw("markup.svg", scratch("markup.etl"), "flamegraph"), async (page) => {
    assert.equal(await page.locator("parsererror, img").count(), 0);
    assert.ok((await page.locator("#frames title").allTextContents()).some((title) => title.startsWith("<img src=x")));
  }));
