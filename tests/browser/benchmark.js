// How long the report takes to answer a selection, up to the painted frame: `node benchmark.js REPORT.html…`

const fs = require("node:fs");
const path = require("node:path");
const { BROWSER, closeBrowser, inPage } = require("./support.js");

const ROUNDS = 9;

/** Runs in the page. Gives the median in milliseconds for each kind of selection. */
async function measure(rounds) {
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const at = (part) => WHOLE.start + part * (WHOLE.end - WHOLE.start);
  const busiest = (round) => drawnThreads[round % drawnThreads.length];
  const kinds = {
    "most of the time": (round) => ({ start: at(0.01 * (round + 1)), end: at(0.95) }),
    "a tenth": (round) => ({ start: at(0.1 * round), end: at(0.1 * (round + 1)) }),
    "a process": (round) => ({ process: busiest(round)?.process }),
    "a thread": (round) => ({ thread: busiest(round) }),
  };
  // That is where selections are made, and what is out of sight is not laid out.
  byId("timeline").scrollIntoView();
  const medians = {};
  for (const [kind, make] of Object.entries(kinds)) {
    const times = [];
    for (let round = 0; round < rounds; round++) {
      view.change({ selection: EVERYTHING });
      await painted();
      const began = performance.now();
      view.change({ selection: new Selection(make(round)) });
      await painted();
      times.push(performance.now() - began);
    }
    medians[kind] = Math.round(times.sort((a, b) => a - b)[rounds >> 1]);
  }
  return medians;
}

async function main() {
  const results = {};
  for (const file of process.argv.slice(2)) {
    results[path.basename(file)] = await inPage(file, async (page) => ({
      MB: Math.round(fs.statSync(file).size / 1e5) / 10,
      opening: await page.evaluate(() => Math.round(performance.now())),
      ...(await page.evaluate(measure, ROUNDS)),
    }));
  }
  console.log(`${BROWSER}, in milliseconds:`);
  console.table(results);
}

main().finally(closeBrowser);
