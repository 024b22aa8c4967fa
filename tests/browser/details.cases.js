// Following a wait to its waker. In packets.etl, the receiver waits for a lock that the logger holds over a disk write.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const {
  PHONE,
  POWERPOINT,
  REAL,
  WAKEUPS,
  assertNear,
  inPage,
  numbersIn,
  painted,
  reportOf,
  rows,
  scratch,
} = require("./support.js");
const {
  detailsOf,
  goBack,
  hashOf,
  isFocusVisible,
  markedRows,
  pointIn,
  press,
  rangeOf,
  show,
  textOf,
  textsOf,
} = require("./reading.js");

const PACKETS = "testdata/packets.etl";
const DURING_THE_STALL = 1750;

async function assertShowsTheWait(page) {
  await painted(page);
  const wait = await detailsOf(page);
  assert.match(wait.Thread, /^thread \d+ \(receiver\) of packetd.exe$/);
  assert.match(wait["Ended by"], /^thread \d+ \(logger\) of packetd.exe/);
  assert.equal(wait.Kind, "lock");
  assertNear(numbersIn(wait.Length)[0], 179, 2);
  assert.match(wait.Command, /packetd/);
  assert.ok((await textsOf(page, "#details .stack li")).length > 1);
  assert.match(await markedRows(page), /logger/, "the arrow starts at the waker");
  return wait;
}

async function assertShowsTheWaker(page, wait) {
  await painted(page);
  const write = await detailsOf(page);
  assert.match(write.Thread, /\(logger\)/);
  assert.deepEqual([write.Kind, write.File], ["disk", "C:\\ProgramData\\packetd\\packets.log"]);
  assert.match(write["Ended by"], /^a timer or a device/);
  assertNear(numbersIn(write.Woke).at(-1), numbersIn(wait.Time)[1], 0.051);
}

test("a mouse walks from a wait to its waker and back", () =>
  inPage(reportOf(PACKETS), async (page) => {
    const point = await pointIn(page, "(receiver)", DURING_THE_STALL);
    await page.mouse.move(...point);
    assert.match(await textOf(page, "#tip"), /Ended by thread \d+ \(logger\)/);
    await page.evaluate(() => scrollBy(0, 2000));
    await painted(page);
    await page.waitForFunction(() => !byId("tip").textContent.includes("Ended by"));
    await page.mouse.click(...(await pointIn(page, "(receiver)", DURING_THE_STALL)));
    const wait = await assertShowsTheWait(page);
    await page.click("#details .waker");
    await assertShowsTheWaker(page, wait);
    await page.reload();
    await assertShowsTheWaker(page, wait);
    await page.click("#details .woken");
    await assertShowsTheWait(page);
  }));

test("a finger does, on a narrow screen", () =>
  inPage(
    reportOf(PACKETS),
    async (page) => {
      await page.touchscreen.tap(...(await pointIn(page, "receiver", DURING_THE_STALL)));
      await page.waitForSelector("#details .waker");
      const wait = await assertShowsTheWait(page);
      await page.tap("#details .waker");
      await page.waitForSelector("#details .woken");
      await assertShowsTheWaker(page, wait);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
      const chain = await page.$eval('#stalls [data-label="chain"]', (cell) => cell.getBoundingClientRect().right);
      assert.ok(chain <= PHONE.width, "a stall's cause is in sight");
      assert.ok(await page.$("#waits .overflows"), "a table says that it has more columns");
    },
    { viewport: PHONE },
  ));

test("keys do, and reach the waker's own wait and the cores", () =>
  inPage(reportOf(PACKETS), async (page) => {
    await page.focus("#scroller");
    const pressUntil = async (key, isThere) => {
      for (let presses = 0; !isThere(await detailsOf(page)); presses++) {
        assert.ok(presses < 40, `${key} does not get there`);
        await page.keyboard.press(key);
      }
    };
    await pressUntil("ArrowDown", (it) => it.Thread?.includes("(receiver)") && !it.title.includes("critical path"));
    await pressUntil("}", (it) => it.Kind === "lock");
    const wait = await assertShowsTheWait(page);
    await press(page, "Enter");
    await assertShowsTheWaker(page, wait);
    // Its next wait is there, however narrow; and so is the run before that, which the disk woke.
    await press(page, "ArrowRight", "ArrowRight");
    assert.match((await detailsOf(page))["Woken by"], /^a timer or a device.*after 180.\d ms of waiting \(disk\)/);
    await show(page, { show: "spell", of: numbersIn(wait.Thread)[0], at: 1000 });
    await press(page, "]");
    const first = await detailsOf(page);
    await press(page, "]");
    assertNear(numbersIn((await detailsOf(page)).Time)[0] - numbersIn(first.Time)[0], 4, 0.2, "the receiver's beat");
    await press(page, "Tab");
    await pressUntil("Escape", (it) => !it.title);
    await page.focus("#scroller");
    await press(page, "ArrowDown");
    await pressUntil("ArrowUp", (it) => it.title.includes("cores busy"));
    const cores = await detailsOf(page);
    const [from, to] = numbersIn(cores.Time).map((ms) => `${ms}ms`);
    const [step] = rows(PACKETS, "parallelism", "--by", "time", "--step", "1s", "--from", from, "--to", to);
    assertNear(numbersIn(cores.title)[0], step.busy_cpus, 0.011);
  }));

test("keys step along the critical path, and into a process", () =>
  inPage(reportOf("testdata/build.etl"), async (page) => {
    await page.focus("#scroller");
    await press(page, "ArrowDown");
    const first = await detailsOf(page);
    await press(page, "ArrowRight");
    const second = await detailsOf(page);
    assert.match(second.title, /^On the critical path/);
    assertNear(numbersIn(second.Time)[0], numbersIn(first.Time)[1], 0.051);

    await press(page, "ArrowDown");
    const process = await detailsOf(page);
    await press(page, "s");
    const [pid, start] = [numbersIn(process.title).at(-1), numbersIn(process.Time)[0]];
    const isIt = (row) => row.pid === pid && Math.abs(row.start_ms - start) < 0.1;
    assert.equal(process.Command, rows("testdata/build.etl", "processes").find(isIt).command_line);
    assert.equal(await textOf(page, "#selection .who"), process.title);
    await press(page, "Enter", "ArrowDown");
    assert.equal((await detailsOf(page)).Process, process.title);
  }));

test("a jump to a stall marks that spell and its culprit, and shows its chain", () =>
  inPage(reportOf(PACKETS), async (page) => {
    const stalls = rows(PACKETS, "stalls");
    const place = stalls.findIndex((stall) => stall.thread === "receiver");
    const stall = stalls[place];
    assert.match(await textOf(page, "#stalls header"), /Longest first/);
    await page.click(`#stalls tr:nth-child(${place + 1}) td button`);
    const [from, to] = await rangeOf(page);
    assertNear(to - from, 2 * stall.duration_ms, 0.2);
    assertNear(from, stall.start_ms - stall.duration_ms / 2, 0.1);
    assert.equal((await assertShowsTheWait(page)).Chain, stall.chain);
    await goBack(page);
    assert.ok(await page.evaluate(() => document.activeElement.matches("#stalls td button")));
    assert.ok(await isFocusVisible(page), "Back returns to the table");
    await press(page, "Enter");
    const chain = await page.$eval('#stalls [data-label="chain"]', (cell) => cell.getBoundingClientRect().toJSON());
    assert.ok(chain.width > 200 && chain.right <= (await page.$eval("#details", (it) => it.offsetLeft)));
    await page.$$eval("#details dd button", (links) => links.find((it) => it.textContent.includes("logger")).click());
    assert.match((await detailsOf(page)).File, /packets\.log$/);
  }));

test("hops lead from a run through two wakers to the linker's write", () =>
  inPage(reportOf("testdata/build.etl"), async (page) => {
    // In the sample's script, a program's end wakes make's `waitproc`, which wakes `sig`, which wakes the main thread.
    const [{ victim_tid: make }] = rows("testdata/build.etl", "findings");
    await show(page, { show: "spell", of: make, at: 1200 });
    for (let presses = 0; !(await detailsOf(page)).title.startsWith("Running"); presses++) {
      assert.ok(presses < 3, "the keys still work after a click on a button");
      await page.click("#zoom-reset");
      await press(page, "ArrowRight");
    }
    assert.match((await detailsOf(page))["Woken by"], /\(sig\) of make.exe, after [\d,.]+ ms of waiting \(child\)$/);
    await page.click("#details .waker");
    assert.match((await detailsOf(page)).Thread, /\(sig\)/);
    await page.click("#details .waker");
    assert.match((await detailsOf(page)).Thread, /\(waitproc\)/);
    await press(page, "Enter");
    const linker = await detailsOf(page);
    assert.match(linker.Process, /^ld.exe/);
    assert.equal(linker.Kind, "disk");
  }));

test("a stall of many runs claims no one CPU", REAL, () =>
  inPage(reportOf(POWERPOINT), async (page) => {
    const place = rows(POWERPOINT, "stalls", "--process", "powerpnt").findIndex((it) => it.kind === "compute");
    await show(page, { show: "stall", of: place });
    const stall = await detailsOf(page);
    assert.ok(numbersIn(stall.Length)[0] > 1000 && !("CPU" in stall) && !("Priority" in stall), JSON.stringify(stall));
  }),
);

test("a wait that never ended says so", () =>
  inPage(reportOf(scratch("functions.etl")), async (page) => {
    await show(page, { show: "spell", of: 101, at: 90 });
    assert.match((await detailsOf(page))["Ended by"], /^nobody yet/);
  }));

test("a real wait leads to a thread outside the report", REAL, () =>
  inPage(reportOf(WAKEUPS, "--process", "5372"), async (page) => {
    // By a separate reader, this xperf's main thread waits longest for svchost.exe.
    const longest = await page.evaluate(() => {
      const { bar, key } = drawnThreads.find((thread) => thread.name === "main");
      const blocks = bar.offsets.map((_, index) => bar.block(index)).filter((block) => block.waker);
      return { of: key, at: blocks.sort((a, b) => b.end - b.start - (a.end - a.start))[0].start / MS };
    });
    await show(page, { show: "spell", ...longest });
    assert.match((await detailsOf(page))["Ended by"], /^thread \d+ of svchost.exe/);
    await page.click("#details .waker");
    assert.match((await detailsOf(page)).Process, /^svchost.exe/);
    assert.match(await hashOf(page), /woke=/);
  }),
);
