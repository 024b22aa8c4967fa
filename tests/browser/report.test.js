// The HTML report, used as a reader would use it.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { TRACES, assertNear, draw, inPage, numbersIn, rows, scratch } = require("./support.js");

const STATES = {
  computing: "compute",
  ready: "ready",
  "I/O": "io",
  "waiting for a child": "child",
  "other waiting": "wait",
  unknown: "unknown",
};

const painted = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
const tip = (page) => page.locator("#tip").innerText();
const pixels = (page, id) => page.locator(id).evaluate((canvas) => canvas.toDataURL());

async function range(page) {
  await painted(page);
  return numbersIn(await page.locator("#range").textContent());
}

function tableOf(page, id) {
  return page.locator(`#${id}`).evaluate((section) => {
    const names = [...section.querySelectorAll("th")].map((heading) => heading.dataset.column);
    const read = (row) => Object.fromEntries(names.map((name, index) => [name, row.cells[index].textContent]));
    return [...section.querySelectorAll("tbody tr")].map(read);
  });
}

/** The arguments of the command that the section says will give its figures. */
async function argumentsOf(page, id) {
  return (await page.locator(`#${id} .command`).textContent()).split(" ").slice(2);
}

/** Moves the pointer down the lanes at that part of their width, until the tip is one that `isWanted`. */
async function pointAt(page, part, isWanted) {
  await page.locator("#scroller").scrollIntoViewIfNeeded();
  const box = await page.locator("#lanes").boundingBox();
  const x = box.x + 160 + part * (box.width - 160);
  for (let y = box.y + 8; y < box.y + box.height; y += 18) {
    await page.mouse.move(x, y);
    if (isWanted(await tip(page))) return [x, y];
  }
  assert.fail("no such bar");
}

for (const trace of TRACES) {
  const report = draw(`${TRACES.indexOf(trace)}.html`, trace, "report");

  test(`${trace}: the verdict and tables are the command line's`, () =>
    inPage(report, async (page) => {
      const findings = rows(trace, "summary").filter((row) => row.topic === "finding" && !row.text.startsWith("|"));
      assert.deepEqual(
        await page.locator("#findings li").allTextContents(),
        findings.map((row) => row.text),
      );
      const filled = await page
        .locator("section:has(table):not(#diagnostics)")
        .evaluateAll((all) => all.map((it) => it.id));
      for (const id of ["tools", "hotspots", "waits", "stalls", "disk"]) assert.ok(filled.includes(id), id);
      for (const id of filled) {
        const [shown, expected] = [
          await tableOf(page, id),
          rows(trace, ...(await argumentsOf(page, id)), "--top", "200"),
        ];
        assert.equal(shown.length, expected.length, id);
        shown.forEach((row, index) => {
          for (const [name, text] of Object.entries(row)) {
            const value = expected[index][name] ?? "";
            if (typeof value === "number") assertNear(numbersIn(text)[0], value, 0.0501, `${id} ${name}`);
            else assert.equal(text, typeof value === "boolean" ? (value ? "yes" : "no") : value);
          }
        });
      }
    }));

  test(`${trace}: hovering tells a process's command line and times, and the busy cores`, () =>
    inPage(report, async (page) => {
      const scope = (await argumentsOf(page, "tools")).slice(1);
      await pointAt(page, 0.3, (text) => /^\S+ \(\d+\)\n/.test(text));
      const text = await tip(page);
      const [pid, start] = [/\((\d+)\)/, /from ([-\d,.]+) ms/].map((pattern) => numbersIn(text.match(pattern)[1])[0]);
      const isIt = (row) => row.pid === pid && Math.abs((row.start_ms ?? start) - start) < 0.1;
      assert.ok(text.includes(rows(trace, "processes", ...scope).find(isIt).command_line));
      const amounts = await page
        .locator("#tip .amount")
        .evaluateAll((all) => all.map((it) => [it.childNodes[1].data, it.lastChild.textContent]));
      const shown = Object.fromEntries(amounts.map(([label, time]) => [STATES[label], numbersIn(time)[0]]));
      const agrees = (row) =>
        Object.values(STATES).every((state) => Math.abs(row[`${state}_ms`] - (shown[state] ?? 0)) < 0.052);
      assert.ok(
        rows(trace, "breakdown", "--by", "process", ...scope).some((row) => row.pid === pid && agrees(row)),
        text,
      );

      await page.locator("#cores").hover({ position: { x: 500, y: 60 } });
      const [busy, , from, to] = numbersIn(await tip(page));
      const steps = rows(trace, "parallelism", "--by", "time", "--step", (to - from).toFixed(1), ...scope);
      assertNear(busy, steps.find((row) => Math.abs(row.start_ms - from) < 0.1).busy_cpus, 0.011);
    }));

  test(`${trace}: buttons, dragging, the wheel and keys zoom the timeline`, () =>
    inPage(report, async (page) => {
      const [start, end] = await range(page);
      const assertShows = async (from, to) => {
        const shown = await range(page);
        [from, to].forEach((part, side) => assertNear((shown[side] - start) / (end - start), part, 0.003));
      };
      const whole = await pixels(page, "#lanes");
      await page.click("#zoom-in");
      await assertShows(0.25, 0.75);
      assert.notEqual(await pixels(page, "#lanes"), whole);
      await page.click("#zoom-reset");
      await assertShows(0, 1);
      const box = await page.locator("#cores").boundingBox();
      const moveTo = (part) => page.mouse.move(box.x + 160 + part * (box.width - 160), box.y + 50);
      await moveTo(0.6);
      await page.mouse.down();
      await moveTo(0.2);
      await page.mouse.up();
      await assertShows(0.2, 0.6);
      await page.locator("#scroller").press("Shift+ArrowRight");
      await assertShows(0.28, 0.68);
      await page.keyboard.press("0");
      await assertShows(0, 1);
      await page.keyboard.down("Control");
      await page.mouse.wheel(0, -100);
      await page.waitForFunction(
        (first) => !document.getElementById("range").value.endsWith(first),
        `${end.toLocaleString("en-US", { minimumFractionDigits: 1 })} ms`,
      );
      const [from, to] = await range(page);
      assert.ok(from > start && to < end);
    }));

  test(`${trace}: tables sort by number and by name, both ways`, () =>
    inPage(report, async (page) => {
      const column = async (name) => (await tableOf(page, "hotspots")).map((row) => row[name]);
      const totals = (await column("total_ms")).map((text) => numbersIn(text)[0]).sort((a, b) => a - b);
      for (const expected of [totals.toReversed(), totals]) {
        await page.locator('#hotspots [data-column="total_ms"] button').press("Enter");
        assert.deepEqual((await column("total_ms")).flatMap(numbersIn), expected);
      }
      const names = (await column("function")).sort((a, b) => a.localeCompare(b));
      await page.click('#hotspots [data-column="function"]');
      assert.deepEqual(await column("function"), names);
    }));

  test(`${trace}: the flame graph has the profile's time, and zooms`, () =>
    inPage(report, async (page) => {
      const tools = rows(trace, ...(await argumentsOf(page, "hotspots")), "--by", "tool");
      const box = page.locator(`#cpu-flames button.tool[aria-label="${tools[0].tool}"]`);
      await box.hover();
      assertNear(numbersIn((await tip(page)).split("Total")[1])[0], tools[0].self_ms, 0.051);
      const [widthOf, all] = [async (it) => (await it.boundingBox()).width, page.locator("#cpu-flames .flames > div")];
      assertNear((100 * (await widthOf(box))) / (await widthOf(all)), tools[0].self_pct, 0.1);
      await box.focus();
      for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
      assertNear(await widthOf(page.locator("#cpu-flames :focus")), await widthOf(all), 1);
      assert.equal(await page.locator("#cpu-flames .above").count(), 2);
    }));
}

test("a process opens into its threads, by pointer and by keyboard", () =>
  inPage(scratch("0.html"), async (page) => {
    const height = async () => (await page.locator("#all-rows").boundingBox()).height;
    const [closed, [x, y]] = [await height(), await pointAt(page, 0.9, (text) => /^ld.exe \(\d+\)\n/.test(text))];
    await page.mouse.click(x, y);
    assert.equal(await height(), closed + 2 * 18);
    await page.keyboard.press("ArrowDown");
    assert.match(await tip(page), /^main \d+ of ld.exe/);
    await page.keyboard.press("Enter");
    assert.equal(await height(), closed);
  }));

test("a stall leads to its place in the timeline", () =>
  inPage(draw("packets.html", "testdata/packets.etl", "report"), async (page) => {
    const [stall] = rows("testdata/packets.etl", "stalls");
    await page.locator("#stalls tbody button").first().click();
    const [from, to] = await range(page);
    assertNear(to - from, 2 * stall.duration_ms, 0.2);
    assertNear(from, stall.start_ms - stall.duration_ms / 2, 0.1);
    assert.ok((await tip(page)).startsWith(`${stall.thread} ${stall.tid}`));
  }));

test("the theme follows the system, and the button changes it", async () => {
  const looks = async (page) => [
    await page.evaluate(() => getComputedStyle(document.body).color),
    await pixels(page, "#lanes"),
  ];
  let dark;
  await inPage(scratch("0.html"), async (page) => (dark = await looks(page)), { colorScheme: "dark" });
  await inPage(scratch("0.html"), async (page) => {
    (await looks(page)).forEach((light, index) => assert.ok(light !== dark[index]));
    await page.click("#theme");
    (await looks(page)).forEach((changed, index) => assert.ok(changed === dark[index]));
  });
});

test("names that are markup run nothing, even with no content security policy", () =>
  inPage(
    draw("markup.html", scratch("markup.etl"), "report"),
    async (page) => {
      await pointAt(page, 0.5, (text) => text.includes("</script><script>alert(1)</script><img"));
      assert.equal(await page.locator("img").count(), 0);
      await page.locator("#cpu-flames button").nth(1).hover();
      assert.match(await tip(page), /^<img src=x/);
      assert.match((await tableOf(page, "files"))[0].path, /<img src=x/);
      assert.deepEqual([await page.locator("img").count(), await page.locator("script").count()], [0, 2]);
    },
    { bypassCSP: true },
  ));

test("a trace with no kernel events says what to record", () =>
  inPage(draw("empty.html", scratch("empty.etl"), "report"), async (page) => {
    assert.match(await page.locator("#timeline").innerText(), /Record with etl-analyze record/);
  }));

test("20,000 processes can be zoomed and hovered, on a page that does not grow with them", () =>
  inPage(draw("large.html", scratch("large.etl"), "report", "--process", "cc"), async (page) => {
    assert.ok((await page.locator("*").count()) < 5000);
    assert.ok((await page.locator("#lanes").boundingBox()).height < 500);
    for (let times = 0; times < 8; times++) await page.click("#zoom-in");
    await pointAt(page, 0.45, (text) => /^cc.exe \(\d+\)\n.*\\\d+\.c\n.*computing\s1.0 ms.*merged/s.test(text));
  }));
