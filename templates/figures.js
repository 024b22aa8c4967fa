// The rows of `breakdown`, `hotspots` and `waits` for a selection. Each function mirrors the query's SQL, and the
// browser tests compare the two. Each gives undefined if the report lacks the detail that it would take.

const STATE_COLUMNS = STATES.map((state) => `${state}_ms`);
const busyTime = (row) => row.compute_ms + row.ready_ms + row.io_ms;

function stateColumns(times) {
  return { wall_ms: sum(times), ...Object.fromEntries(STATE_COLUMNS.map((column, state) => [column, times[state]])) };
}

function timeByTool(selection) {
  const { processes: processBars, threads: threadBars, hasAllRunning } = data.lanes;
  const { process, thread } = selection;
  if (process ? !(thread ?? process).bar : !processBars.isWhole) return undefined;
  // CPU time comes from the threads' bars. It is left out where they would cost the other columns their precision.
  const hasCpu = Boolean(thread) || (hasAllRunning && (!selection.hasRange || threadBars.grain <= processBars.grain));
  const { grain } = thread ? threadBars : processBars;
  const counted = selection.widened(grain);
  const tools = new Map();
  for (const process of drawnProcesses.filter((process) => selection.hasProcess(process))) {
    const times = (thread ?? process).bar.timesIn(counted);
    if (!sum(times)) continue;
    const tool = entry(tools, process.name, () => ({ count: 0, times: noTimes(), cpu: 0 }));
    tool.count++;
    times.forEach((time, state) => (tool.times[state] += time));
    for (const { bar } of thread ? [thread] : hasCpu ? process.threads : []) tool.cpu += bar.timesIn(counted)[0];
  }
  const rows = [...tools].map(([tool, { count, times, cpu }]) => ({
    tool,
    count,
    ...stateColumns(times),
    cpu_ms: cpu,
  }));
  rows.sort((a, b) => busyTime(b) - busyTime(a) || compareTexts(a.tool, b.tool));
  return { rows, counted, grain, bar: STATE_COLUMNS, optional: ["cpu_ms", "unknown_ms", "ready_ms", "child_ms"] };
}

function timeByThread(selection) {
  const { grain, isWhole } = data.lanes.threads;
  const counted = selection.widened(grain);
  const rows = [];
  for (const thread of (selection.process?.threads ?? drawnThreads).filter((it) => selection.hasThread(it))) {
    const times = thread.bar.timesIn(counted);
    const names = { process: thread.process.name, pid: thread.process.id, thread: thread.givenName, tid: thread.id };
    if (sum(times)) rows.push({ ...names, ...stateColumns(times) });
  }
  rows.sort((a, b) => busyTime(b) - busyTime(a));
  const notes = isWhole ? [] : ["Threads that the timeline does not draw are left out."];
  return {
    rows,
    counted,
    grain,
    notes,
    bar: STATE_COLUMNS,
    optional: ["thread", "unknown_ms", "ready_ms", "child_ms"],
  };
}

/** For each of the functions, the tool in which it has the most time of its own, and then in all. */
function topTools(profile, callees) {
  const byTool = new Map(callees.map((callee) => [callee, new Map()]));
  for (let call = 1; call < calls.count; call++) {
    const tools = profile.totals[call] && byTool.get(calls.functions[call]);
    if (!tools) continue;
    const { name } = calls.tools[call];
    const sums = entry(tools, name, () => ({ name, own: 0, total: 0 }));
    sums.own += profile.own[call];
    if (!calls.isRecursive[call]) sums.total += profile.totals[call];
  }
  const order = (a, b) => b.own - a.own || b.total - a.total || compareTexts(b.name, a.name);
  return callees.map((callee) => [...byTool.get(callee).values()].sort(order)[0].name);
}

/** The first of a profile's functions with their sums, and how many it has. */
function hottestFunctions(profile) {
  const [own, totals] = [new Float64Array(functions.length), new Float64Array(functions.length)];
  for (let call = 1; call < calls.count; call++) {
    const { id } = calls.functions[call];
    own[id] += profile.own[call];
    if (!calls.isRecursive[call]) totals[id] += profile.totals[call];
  }
  const all = functions.filter((it) => totals[it.id] > 0 && !it.isTool && it !== INCOMPLETE);
  const byName = (a, b) => compareTexts(a.name, b.name) || compareTexts(a.module, b.module);
  all.sort((a, b) => own[b.id] - own[a.id] || totals[b.id] - totals[a.id] || byName(a, b));
  const [samples, interrupt] = [new Float64Array(functions.length), new Float64Array(functions.length)];
  for (const [key, { count, amount }] of profile.byKey) {
    const { id } = stacks.line(sampleKeys.stack(key)).function;
    samples[id] += count;
    if (sampleKeys.isInInterrupt(key)) interrupt[id] += amount;
  }
  const first = all.slice(0, data.scope.mostRows);
  const tools = topTools(profile, first);
  const hottest = first.map(({ id, name, module }, place) => {
    const sums = { samples: samples[id], own: own[id], total: totals[id], interrupt: interrupt[id] };
    return { id, name, module, ...sums, tool: tools[place] };
  });
  return { hottest, count: all.length };
}

function hotspots(selection) {
  const profile = costs.get("cpu").profileOf(selection);
  if (!profile) return undefined;
  const { hottest, count } = hottestFunctions(profile);
  const rows = hottest.map(({ name, module, samples, own, total, interrupt, tool }) => ({
    function: name,
    module,
    samples,
    self_ms: own,
    self_pct: (100 * own) / profile.total,
    total_ms: total,
    total_pct: (100 * total) / profile.total,
    interrupt_ms: interrupt,
    top_tool: tool,
  }));
  const { selection: counted, grain, caveats: notes } = profile;
  return { rows, count, counted, grain, notes, bar: ["self_pct"], optional: ["interrupt_ms"] };
}

/** `hotspots --weight`, which has each function's CPU time beside its weight. */
function weighedHotspots(weight, selection) {
  const both = [costs.get(weight.id), costs.get("cpu")].filter(Boolean);
  const grains = both.map((cost) => cost.profileOf(selection)?.grain);
  if (grains.includes(undefined)) return undefined;
  const grain = Math.max(...grains);
  const counted = selection.widened(grain);
  const [profile, timed] = both.map((cost) => cost.profileOf(counted));
  const times = new Float64Array(functions.length);
  for (let call = 1; timed && call < calls.count; call++) times[calls.functions[call].id] += timed.own[call];
  const { hottest, count } = hottestFunctions(profile);
  const rows = hottest.map(({ id, name, module, samples, own, total, tool }) => ({
    function: name,
    module,
    samples,
    self: own,
    self_pct: (100 * own) / profile.total,
    total,
    total_pct: (100 * total) / profile.total,
    unit: texts[weight.unit],
    top_tool: tool,
    ...(timed && { self_ms: times[id], per_ms: times[id] ? (own * MS) / times[id] : null }),
  }));
  return { rows, count, counted, grain, notes: profile.caveats, bar: ["self_pct"], optional: [] };
}

function waits(selection) {
  const profile = costs.get("wait").profileOf(selection);
  if (!profile) return undefined;
  const sites = new Map();
  let inDoubt = 0;
  for (const [key, { count, amount, largest }] of profile.byKey) {
    const { site, module, blockedIn, kind, evidence, reason = "", isInDoubt } = waitKeys[key];
    const { row, parts } = entry(sites, [site, module, blockedIn, kind].join("\n"), () => ({
      row: { site, module, blocked_in: blockedIn, kind, count: 0, total_ms: 0, max_ms: 0 },
      parts: new Map(),
    }));
    row.count += count;
    row.total_ms += amount;
    row.max_ms = Math.max(row.max_ms, largest);
    entry(parts, `${evidence}\n${reason}`, () => ({ evidence, reason, amount: 0 })).amount += amount;
    if (isInDoubt) inDoubt += amount;
  }
  const largestPart = (a, b) =>
    b.amount - a.amount || compareTexts(b.evidence, a.evidence) || compareTexts(b.reason, a.reason);
  const rows = [...sites.values()].map(({ row, parts }) => {
    const [{ evidence, reason }] = [...parts.values()].sort(largestPart);
    return { ...row, evidence, reason };
  });
  const place = (row) => [row.site, row.module, row.blocked_in, row.kind].join("\n");
  rows.sort((a, b) => b.total_ms - a.total_ms || compareTexts(place(a), place(b)));
  const notes = [];
  if (!data.scope.includesIdle) notes.push("Waiting for work is left out.");
  if (inDoubt) notes.push(`${milliseconds(inDoubt)} of this may be waiting for work: the trace cannot tell.`);
  return { rows, counted: profile.selection, grain: profile.grain, notes, bar: ["total_ms"], optional: ["reason"] };
}

/** By section. Every other table shows everything. Bars and counts of waits know nothing of the gaps between regions. */
const FIGURES = {
  hotspots,
  ...Object.fromEntries(data.weighed.map((weight) => [weight.id, (selection) => weighedHotspots(weight, selection)])),
  ...(!data.scope.hasGaps && { tools: timeByTool, threads: timeByThread, waits }),
};
