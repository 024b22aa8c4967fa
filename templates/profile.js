// Sums the samples or waits of a selection by stack and by call.

/** The ledgers of one kind of cost; see ledger.rs. Each of their keys stands for a stack, and for more. */
class Costs {
  constructor({ ledgers, stackOfKey, words, commandArguments = "", format = milliseconds, notes = [] }) {
    Object.assign(this, { ledgers, stackOfKey, words, commandArguments, format, notes });
  }

  /** Undefined if the selection names a process, and there was no room to tell them apart. */
  profileOf(selection) {
    if (!this.last?.selection.equals(selection)) {
      const usable = this.ledgers.filter((ledger) => ledger.byThread || !selection.process);
      const [finest] = usable.sort((a, b) => a.grain - b.grain);
      this.last = { selection, profile: finest && new Profile(this, finest, selection) };
    }
    return this.last.profile;
  }
}

class Profile {
  /** For each key: `{ count, amount, largest }`. */
  byKey = new Map();
  ownByStack = new Float64Array(stacks.count);
  own = new Float64Array(calls.count);

  constructor(costs, ledger, selection) {
    this.costs = costs;
    this.grain = ledger.grain;
    /** What it really counts. */
    this.selection = selection.widened(ledger.grain);
    for (const [thread, rows] of ledger.threads) {
      if (thread === null || selection.hasThread(threads[thread])) this.addRows(rows, ledger);
    }
    for (const [key, { amount }] of this.byKey) {
      const stack = costs.stackOfKey(key);
      const call = calls.ofStack[stack];
      if (selection.tool !== undefined && calls.tools[call].name !== selection.tool) {
        this.byKey.delete(key);
        continue;
      }
      this.ownByStack[stack] += amount;
      this.own[call] += amount;
    }
    this.totals = this.own.slice();
    for (let call = calls.count - 1; call > 0; call--) this.totals[calls.parents[call]] += this.totals[call];
  }

  addRows(rows, { timeUnit, amountUnit }) {
    const { start, end } = this.selection;
    let time = 0;
    for (let at = 0; at < rows.length; at += 5) {
      time += rows[at] * timeUnit;
      if (time >= end) break;
      const count = rows[at + 2];
      let amount = rows[at + 3] * amountUnit;
      let largest = rows[at + 4] * amountUnit;
      const areWholeWaits = largest === 0;
      if (areWholeWaits) {
        largest = Math.min(time + amount / count, end) - Math.max(time, start);
        amount = largest * count;
      }
      if (areWholeWaits ? largest <= 0 : time < start) continue;
      const sums = entry(this.byKey, rows[at + 1], () => ({ count: 0, amount: 0, largest: 0 }));
      sums.count += count;
      sums.amount += amount;
      sums.largest = Math.max(sums.largest, largest);
    }
  }

  get total() {
    return this.totals[0];
  }

  /** The amount of the stacks that have the function, each once. */
  totalOf(callee) {
    let total = 0;
    for (let call = 1; call < calls.count; call++) {
      if (calls.functions[call] === callee && !calls.isRecursive[call]) total += this.totals[call];
    }
    return total;
  }

  /** What a reader must know of its figures, as that some stacks were too many to keep whole. */
  get caveats() {
    const rare = this.totalOf(RARE_CALLS);
    if (!rare) return this.costs.notes;
    const share = percent(rare, this.total);
    return [
      ...this.costs.notes,
      `${share} is in stacks too rare to keep whole, under ${RARE_CALLS.name}. A function's figures may lack that.`,
    ];
  }
}

const waitKeys = data.waitKeys.map(([stack, ...rest]) => {
  const [site, module, blockedIn, kind, evidence, reason] = rest.slice(0, 6).map((id) => texts[id]);
  return { stack, site, module, blockedIn, kind, evidence, reason, isInDoubt: Boolean(rest[6]) };
});

/** A sample's key is twice its stack, plus one in a DPC or ISR. */
const sampleKeys = { stack: (key) => key >> 1, isInInterrupt: (key) => key % 2 === 1 };

/** Those that the trace has, by the names that the URL uses. */
const costs = new Map();
if (data.samples) {
  costs.set("cpu", new Costs({ ledgers: data.samples, stackOfKey: sampleKeys.stack, words: "CPU time" }));
}
if (data.waits) {
  const stackOfKey = (key) => waitKeys[key].stack;
  costs.set("wait", new Costs({ ledgers: data.waits, stackOfKey, words: "waiting", commandArguments: " --time wait" }));
}
for (const { id, ledgers, ...weight } of data.weighed) {
  const [name, unit] = [texts[weight.name], texts[weight.unit]];
  const format = (amount) => `${decimal(amount, 0)} ${unit}`;
  const [commandArguments, notes] = [` --weight ${quoted(name)}`, weight.notes.map((id) => texts[id])];
  costs.set(id, new Costs({ ledgers, stackOfKey: sampleKeys.stack, words: name, commandArguments, format, notes }));
}
