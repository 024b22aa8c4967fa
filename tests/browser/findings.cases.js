// The page opens on the findings, and each leads into the timeline.

const assert = require("node:assert/strict");
const { test } = require("node:test");
const { PHONE, POWERPOINT, REAL, assertNear, inPage, numbersIn, painted, reportOf, rows } = require("./support.js");
const { argumentsIn, detailsOf, goBack, markedRows, rangeOf, textOf, textsOf } = require("./reading.js");

const PACKETS = "testdata/packets.etl";
const BUILD = "testdata/build.etl";

/** The first link in the first finding that has that text. */
async function follow(page, text) {
  await page.$$eval(".findings a", (links, text) => links.find((it) => it.textContent.includes(text)).click(), text);
  await painted(page);
}

test("the findings and the bar of the victim's time are the command line's", () =>
  inPage(reportOf(BUILD), async (page) => {
    const expected = rows(BUILD, "findings");
    const items = await textsOf(page, ".findings > li");
    assert.equal(items.length, expected.length);
    expected.forEach((row, place) => assert.ok(items[place].includes(row.evidence), items[place]));
    assert.ok(rows(BUILD, ...argumentsIn(await textOf(page, ".findings .command"))).length);
    const shares = await page.$$eval("#shares button", (parts) =>
      parts.map((part) => part.offsetWidth / part.parentElement.offsetWidth),
    );
    assert.equal(shares.length, expected.length);
    expected.forEach((row, place) => assertNear(shares[place], row.time_ms / row.subject_ms, 0.005, row.kind));
  }));

for (const viewport of [{}, PHONE]) {
  test(`a click on a finding shows its time, chain and stack${viewport.width ? " on a phone" : ""}`, () =>
    inPage(
      reportOf(PACKETS),
      async (page) => {
        const [finding] = rows(PACKETS, "findings");
        await page.click(".rank");
        for (const _ of ["clicked", "reloaded"]) {
          const [from, to] = await rangeOf(page);
          assertNear(from, finding.start_ms, 0.051);
          assertNear(to, finding.end_ms, 0.051);
          // In the sample's script, the logger holds the receiver's lock over a disk write.
          assert.match(await markedRows(page), /\(receiver\) of packetd.exe\n.*\(logger\) of packetd.exe$/);
          assert.ok(await page.$eval("#lanes", (it) => it.getBoundingClientRect().top + 80 < uncoveredPart().bottom));
          const [victim, root] = await textsOf(page, "#details .chain li");
          assert.match(victim, /\(receiver\).* via lock/);
          assert.match(root, /\(logger\).* waiting \(disk\)/);
          assert.ok((await textsOf(page, "#details .stack li")).length > 1);
          await page.reload();
        }
        const stack = await textsOf(page, "#details .stack li");
        await page.$eval("#details .chain li:last-child button", (link) => link.click());
        assert.equal((await detailsOf(page)).File, finding.place);
        assert.deepEqual((await textsOf(page, "#details .stack li")).slice(0, stack.length), stack);
      },
      { viewport },
    ));
}

test("the processes, threads and times in a finding are links", () =>
  inPage(reportOf(BUILD), async (page) => {
    const [disk, compute] = rows(BUILD, "findings");
    await follow(page, `Thread ${disk.culprit_tid} of ld.exe`);
    assert.match((await detailsOf(page)).title, new RegExp(`^Thread ${disk.culprit_tid}.* of ld.exe`));
    await goBack(page);
    await follow(page, "make.exe");
    assert.equal((await detailsOf(page)).title, `make.exe (${disk.victim_pid})`);
    await follow(page, "cc1.exe");
    assert.equal(await textOf(page, "#selection .who"), "cc1.exe");
    await page.$eval('[data-rank="2"] .when a', (link) => link.click());
    assertNear((await rangeOf(page))[0], compute.start_ms, 0.051);
    assert.match((await textsOf(page, "#details .chain li")).join("\n"), /^.*make.exe(.*\n)+.*cc1.exe running$/);
  }));

test("PowerPoint's frozen window leads to the thread that decodes pictures", REAL, () =>
  inPage(reportOf(POWERPOINT), async (page) => {
    await follow(page, "1,108 ms");
    const [from, to] = await rangeOf(page);
    assertNear(to - from, 1108, 1);
    await goBack(page);
    await page.click("#shares button");
    assert.deepEqual(numbersIn(await markedRows(page)), [5984, 3308]);
    assert.match((await textsOf(page, "#details .stack li")).join(), /WindowsCodecs.dll/);
  }),
);
