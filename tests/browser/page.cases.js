// Tables, flame graphs, the theme, and traces that are odd or hostile.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const { test } = require("node:test");
const {
  BROWSER,
  PHONE,
  POWERPOINT,
  REAL,
  assertNear,
  draw,
  inPage,
  numbersIn,
  painted,
  reportOf,
  rows,
  scratch,
} = require("./support.js");
const {
  argumentsIn,
  assertTable,
  detailsOf,
  goBack,
  hashOf,
  isFocusVisible,
  pointIn,
  press,
  rangeOf,
  show,
  tableOf,
  textOf,
  textsOf,
} = require("./reading.js");

const BUILD = "testdata/build.etl";

test("tables sort both ways from the top, keep their order for a selection, and never hide the focus", () =>
  inPage(reportOf(BUILD), async (page) => {
    await page.addStyleTag({ content: ".rows { max-height: 110px }" });
    const column = async (name) => (await tableOf(page, "hotspots")).map((row) => row[name]);
    const rising = (await column("total_ms")).sort((a, b) => a - b);
    await page.focus('#hotspots [data-column="total_ms"] button');
    for (const expected of [rising.toReversed(), rising]) {
      await page.$eval("#hotspots .rows", (rows) => (rows.scrollTop = 50));
      await press(page, "Enter");
      assert.deepEqual(await column("total_ms"), expected);
      assert.equal(await page.$eval("#hotspots .rows", (rows) => rows.scrollTop), 0);
    }
    await show(page, { from: 1000 });
    const narrowed = await column("total_ms");
    assert.deepEqual(
      narrowed,
      narrowed.toSorted((a, b) => a - b),
    );

    await page.focus("#hotspots tr:last-child td button");
    await page.keyboard.down("Shift");
    for (let row = 0; row < 5; row++) {
      await press(page, "Tab");
      assert.ok(await isFocusVisible(page));
    }
    await page.keyboard.up("Shift");
  }));

test("a flame graph zooms, gives the zoom's total, and leads to matches outside it", () =>
  inPage(reportOf(BUILD), async (page) => {
    const [first, second] = rows(BUILD, "hotspots", "--by", "tool", "--process", "make");
    const boxOf = (tool) => `#cpu-flames .tool[aria-label="${tool}"]`;
    const shareOf = (selector) =>
      page.$eval(selector, (box) => (100 * box.offsetWidth) / box.parentElement.offsetWidth);
    const status = () => textOf(page, "#cpu-flames output");
    // Its boxes take clicks only once they have been painted.
    await page.$eval("#cpu-flames", (section) => section.scrollIntoView());
    await painted(page);
    assertNear(await shareOf(boxOf(first.tool)), first.self_pct, 0.2);
    await page.click(boxOf(first.tool));
    assertNear(numbersIn(await status())[0], first.self_ms, 0.051);

    await page.type("#cpu-flames input", second.tool);
    assert.match(await status(), /; 0.0 ms found.* more outside the zoom$/);
    assertNear(numbersIn(await status()).at(-1), second.self_ms, 0.051);
    await page.click("#cpu-flames .next-match");
    assert.equal(await shareOf(`${boxOf(second.tool)}.found`), 100);
    await page.click("#cpu-flames .unzoom");
    assertNear(await shareOf(boxOf(second.tool)), second.self_pct, 0.2);

    await press(page, "ArrowDown", "ArrowDown", "Enter");
    assert.equal((await detailsOf(page)).title, await page.evaluate(() => document.activeElement.ariaLabel));
  }));

test("a flame graph's zoom goes back with the panel, and closing that keeps the focus", () => {
  const [trace, symbols] = ["testdata/mixed.etl", ["--symbols", "testdata/programs/mixed"]];
  return inPage(draw("mixed.html", trace, "report", ...symbols), async (page) => {
    const [hottest] = rows(trace, "hotspots", ...symbols);
    const status = () => textOf(page, "#cpu-flames output");
    await page.type("#cpu-flames input", `${hottest.module}!${hottest.function}`);
    assertNear(numbersIn(await status())[1], hottest.total_ms, 0.051);
    await page.$eval("#cpu-flames", (section) => section.scrollIntoView());
    await painted(page);
    await page.click("#cpu-flames .found");
    const zoomed = [await status(), (await detailsOf(page)).title];
    assert.deepEqual([zoomed[0].includes("in this zoom"), zoomed[1]], [true, hottest.function]);
    await press(page, "ArrowUp", "Enter");
    assert.notEqual((await detailsOf(page)).title, hottest.function);
    await goBack(page);
    assert.deepEqual([await status(), (await detailsOf(page)).title], zoomed);
    await page.click("#close");
    assert.ok(await page.evaluate(() => document.activeElement.matches("#cpu-flames .flames button")));
    await page.reload();
    assert.ok(zoomed[0].startsWith(await status()) && (await status()).includes("in this zoom"));
  });
});

/** Whether all in the panel lies within its width. */
const fitsPanel = (page) => page.$eval("#details", (panel) => !panel.hidden && panel.scrollWidth <= panel.clientWidth);

for (const [trace, options] of [
  [scratch("long-names.etl"), {}],
  ["../shared/traces/perfview-net452-x64.etl", REAL],
]) {
  test(`${trace}: the panel never overflows on long names`, options, () =>
    inPage(reportOf(trace), async (page) => {
      for (const viewport of [
        { width: 1280, height: 900 },
        { width: PHONE.width, height: PHONE.height },
      ]) {
        await page.setViewport(viewport);
        const [count, tooWide] = await page.$$eval("#hotspots td button, .rank", (links) => {
          const longest = links.sort((a, b) => b.textContent.length - a.textContent.length).slice(0, 30);
          const overflows = (link) => (link.click(), byId("details").scrollWidth > byId("details").clientWidth);
          return [longest.length, longest.filter(overflows).map((link) => link.textContent)];
        });
        assert.deepEqual([count >= 3, tooWide], [true, []]);
        await show(page, { show: "finding", of: 1 });
        assert.ok(await fitsPanel(page));
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      }
    }),
  );
}

test("on a phone, a table's names stay beside its figures", () =>
  inPage(
    reportOf(BUILD),
    async (page) => {
      await page.$eval("#tools", (section) => section.scrollIntoView());
      await painted(page);
      const [scrolled, name, last] = await page.$eval("#tools .rows", (rows) => {
        rows.scrollLeft = 200;
        const { left, right } = rows.querySelector("td button").getBoundingClientRect();
        return [rows.scrollLeft, left, right];
      });
      assert.ok(scrolled === 200 && name >= 0 && last < PHONE.width / 2, `${name} to ${last}`);
      await page.focus("#tools th button");
      for (let column = 0; column < 6; column++) {
        await press(page, "Tab");
        assert.ok(await isFocusVisible(page));
      }
    },
    { viewport: PHONE },
  ));

test("idle threads are folded away until they are asked for", REAL, () =>
  inPage(reportOf(POWERPOINT), async (page) => {
    const drawn = () => page.evaluate(() => timeline.lanes.rows.filter((row) => row.thread).length);
    const listed = () => page.$$eval("#threads tbody tr:not([hidden])", (all) => all.length);
    const all = rows(POWERPOINT, "breakdown", "--by", "thread", "--process", "powerpnt", "--top", "200").length;
    assert.ok((await drawn()) < all / 2 && (await listed()) < all / 2);
    await page.mouse.click(...(await pointIn(page, "idle threads")));
    await page.click("#threads .fold");
    assert.deepEqual([await drawn(), await listed()], [all, all]);
  }),
);

test("the theme changes the canvases too, and outlasts a reload", () =>
  inPage(reportOf(BUILD), async (page) => {
    const looks = async () => {
      await painted(page);
      return page.evaluate(() => [getComputedStyle(document.body).color, byId("lanes").toDataURL()]);
    };
    const light = await looks();
    await page.click("#theme");
    const dark = await looks();
    dark.forEach((part, index) => assert.ok(part !== light[index]));
    await page.reload();
    assert.equal((await looks())[0], dark[0]);
    await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
    assert.deepEqual(await looks(), light, "paper is white");
    await page.evaluate(() => dispatchEvent(new Event("afterprint")));
    assert.equal((await looks())[0], dark[0]);
    await page.click("#theme");
  }));

test("names that are markup stay text in the panel, the URL and commands, even with no content security policy", () => {
  const [trace, file] = [scratch("markup.etl"), scratch(`no-policy-${BROWSER}.html`)];
  fs.writeFileSync(file, fs.readFileSync(reportOf(trace), "utf8").replace(/<meta http-equiv[^>]*>/, ""));
  return inPage(file, async (page) => {
    await page.click("#stalls td button");
    const stall = await detailsOf(page);
    assert.match(stall.Command, /^<\/script><script>alert\(1\)<\/script><img/);
    assert.match(stall.File, /<img src=x/);
    await show(page, { tool: (await tableOf(page, "tools"))[0].tool });
    await page.click("#hotspots td button");
    const { title } = await detailsOf(page);
    assert.match(title, /<img src=x/);
    assert.doesNotMatch(await hashOf(page), /[<>"' ]/);
    await page.reload();
    assert.equal((await detailsOf(page)).title, title);
    const [, , tool] = argumentsIn(await textOf(page, "#tools .command"));
    assert.equal(tool, await textOf(page, "#selection .who"));

    const markup = "<img src=x onerror=alert(1)>";
    for (const kind of ["finding", "function", "spell", "stall", "cores", "step", "region", "__proto__"]) {
      await show(page, { show: kind, name: markup, of: "constructor", at: "x", tool: markup, from: markup, in: "cpu" });
      assert.deepEqual([await detailsOf(page), await textsOf(page, "#selection button")], [{}, []]);
    }
    assert.deepEqual([(await page.$$("img")).length, (await page.$$("script")).length], [0, 2]);
  });
});

test("a trace with no kernel events says what to record", () =>
  inPage(reportOf(scratch("empty.etl")), async (page) => {
    assert.match(await textOf(page, "#unfilled summary"), /^For Timeline, .* record .* with etl-analyze record/);
    assert.deepEqual(await page.$$eval("section", (all) => all.map((it) => it.id)), ["findings"]);
  }));

test("eight hours with only lifetimes open at the seconds in which processes start", () =>
  inPage(reportOf(scratch("boot.etl")), async (page) => {
    const [from, to] = await rangeOf(page);
    assert.ok(from <= 3_600_000 && to >= 3_602_000 && to - from < 5_000, `${from} to ${to}`);
    assert.match(await textOf(page, "#timeline .extent"), /nearly all records/);
    await page.mouse.click(...(await pointIn(page, "step5.exe", 3_600_550)));
    assert.equal((await detailsOf(page)).Length, "100.0 ms");
    await page.click("#zoom-reset");
    await page.reload();
    assertNear((await rangeOf(page))[1], 8 * 3_600_000, 1);
  }));

test("a process that shares its id is told apart by its lifetime", () => {
  const trace = scratch("reused.etl");
  return inPage(reportOf(trace, "--process", "cc"), async (page) => {
    await show(page, { process: "100.2" });
    const [row] = await assertTable(page, trace, "tools");
    assert.deepEqual([row.count, row.compute_ms], [1, 1]);
  });
});
