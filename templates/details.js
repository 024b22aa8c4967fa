// The details panel: all that is known of the pick, as text that can be copied, and where to go from it.

/** Each is a label and its text or element. One with no value is left out. */
function factList(facts) {
  const known = facts.filter(([, value]) => value !== undefined && value !== null && value !== "");
  return element("dl", "", ...known.flatMap(([label, value]) => [element("dt", "", label), element("dd", "", value)]));
}

const threadLink = (thread) => button("link", thread.label, () => jumpTo(picks.thread(thread)));
const processLink = (process) => button("link", process.label, () => jumpTo(picks.process(process)));

function ownerFacts({ thread, process, kind }) {
  return [
    ["Thread", kind !== "thread" && thread ? threadLink(thread) : null],
    ["Process", kind !== "process" && process ? processLink(process) : null],
  ];
}

const commandFact = (process) => ["Command", process?.command && element("code", "", process.command)];

function timeFacts(span) {
  const isCut = span.start < WHOLE.start || span.end > WHOLE.end;
  const inside = Math.min(span.end, WHOLE.end) - Math.max(span.start, WHOLE.start);
  return [
    ["Time", spanText(span)],
    ["Length", milliseconds(span.end - span.start)],
    ["In this report", isCut && inside > 0 ? milliseconds(inside) : null],
  ];
}

function stateFacts(times) {
  const fact = (time, state) => [element("span", "", swatch(STATES[state]), STATE_WORDS[state]), milliseconds(time)];
  return data.scope.hasStates ? times.flatMap((time, state) => (time > 0 ? [fact(time, state)] : [])) : [];
}

function lifeFacts(member) {
  const unseen = [!member.hasStarted && "its start", !member.hasEnded && "its end"].filter(Boolean).join(" and ");
  if (!data.scope.hasLives) return [["Time", "the trace does not tell when it lived"]];
  const states = member.bar ? stateFacts(member.bar.timesIn(WHOLE)) : [];
  return [...timeFacts(member), ["Not in the trace", unseen], ...states];
}

function endingWords({ detail: { ending, driver }, waker }) {
  const words = {
    thread: waker?.label,
    timerOrDevice: "a timer or a device",
    stillWaiting: "nobody yet: it was still waiting when the trace ended",
    threadEnded: "nobody: the thread ended",
    notRecorded: "not recorded",
  }[ending];
  return driver && words ? `${words}, through ${driver}` : words;
}

const PURPOSES = { "for work": "waiting for work, and so left out of Waits", "in doubt": "may be waiting for work" };

/** For a run. */
function wokenByFact(pick) {
  const wait = waitBehind(pick);
  if (!wait || wait === pick) return ["Woken by", null];
  const before = link(`${milliseconds(wait.end - wait.start)} of ${activityWords(wait.detail)}`, () => jumpTo(wait));
  return ["Woken by", element("span", "", element("b", "", endingWords(wait)), ", after ", before)];
}

/** For a spell that a wait led to: whom its thread woke, and how it spent the time of that wait. */
function wokeFacts({ woken, thread }) {
  if (!woken) return [];
  const times = thread.bar.timesIn(woken).map((time, state) => ({ time, state }));
  const parts = times.filter(({ time }) => time > 0).sort((a, b) => b.time - a.time);
  return [
    ["Woke", `${woken.thread.label}, at ${decimal(woken.end / MS, 3)} ms`],
    ["While that waited", parts.map(({ time, state }) => `${STATE_WORDS[state]} ${milliseconds(time)}`).join("; ")],
  ];
}

function activityFacts(pick) {
  const { kind, evidence, purpose, reason, operation, path, site, blockedIn, cpu, priority, ending } = pick.detail;
  if (!data.scope.hasSwitches) return [["Evidence", "estimated from samples; context switches were not recorded"]];
  return [
    ["Ended by", ending && element("b", "", endingWords(pick))],
    wokenByFact(pick),
    ["Kind", kind],
    ["Evidence", evidence],
    ["Purpose", data.scope.includesIdle && purpose === "for work" ? "waiting for work" : PURPOSES[purpose]],
    ["File", path && element("code", "", path)],
    ["Operation", operation],
    ["In your code", site],
    ["Blocked in", blockedIn],
    ["Kernel's reason", reason],
    ["CPU", cpu],
    ["Priority", priority],
  ];
}

const linesAt = (node) => (node === undefined || node === null ? [] : stacks.read(node));

/** A function that is not one of the page's own has no `id`. */
function stackList(heading, lines, cost) {
  if (!lines.length) return [];
  const frame = ({ function: callee, file, number }) => {
    const isChoosable = costs.has(cost) && "id" in callee && callee !== RARE_CALLS && callee !== INCOMPLETE;
    const choose = () => view.change({ pick: picks.function(callee, cost) });
    const place = [callee.isNamed && callee.module, file && `${file.split(/[\\/]/).at(-1)}:${number}`].filter(Boolean);
    const name = isChoosable ? button("link", callee.name, choose) : callee.name;
    return element("li", callee.origin === "own" ? "mine" : "", name, element("small", "", ` ${place.join(" ")}`));
  };
  return [element("h3", "", heading), element("ol", "stack", ...lines.map(frame))];
}

function stacksOf({ detail, stack }) {
  if (!detail) return [];
  const own = stackList("Stack", linesAt(detail.ending ? detail.stack : stack), detail.ending ? "wait" : "cpu");
  return [...own, ...stackList("Its waker's stack", linesAt(detail.wakerStack))];
}

const selectTimeOf = ({ start, end }) => view.selectTime({ start, end: Math.max(end, start + US) });

/** What `--region` takes: its thread's time, or its process's if it crosses threads. */
function selectRegion({ start, end, thread, process }) {
  view.change({ selection: new Selection({ start, end: Math.max(end, start + US), thread, process }) });
}

function actionsOf(pick) {
  const { woken, thread, process } = pick;
  const [actions, wait] = [[], waitBehind(pick)];
  if (wait?.waker) actions.push(button("go waker", `Go to ${wait.waker.label}`, () => jumpToWaker(wait)));
  if (woken) actions.push(button("go woken", `Back to ${woken.thread.label}`, () => jumpToWoken(woken)));
  if (pick.kind === "region") actions.push(button("go select-region", "Select this region", () => selectRegion(pick)));
  actions.push(button("select-time", "Select this time", () => selectTimeOf(pick)));
  if (thread?.isInScope) actions.push(button("select-thread", "Select this thread", () => view.select({ thread })));
  if (process?.isInScope) actions.push(button("select-process", "Select this process", () => view.select({ process })));
  return element("div", "actions", ...actions);
}

function chainFacts({ chain, culprits, start, end, usual }) {
  const linkTo = (thread) => button("link", thread.label, () => jumpToThread(thread, { start, end }));
  const links = culprits.map((thread) => element("div", "", linkTo(thread)));
  return [
    ["Chain", element("b", "", chain)],
    ["Behind it", links.length ? element("div", "", ...links) : null],
    ["Usually", usual === null ? null : milliseconds(usual)],
  ];
}

function whyNotDrawn(member) {
  if (member.bar || !(member instanceof Thread ? data.scope.hasStates : data.scope.hasLives)) return null;
  return member.isInScope ? "the report had no room for it" : "it is outside this report; --all takes it in";
}

const exitCodeText = (code) => (code > 0xffff ? `0x${code.toString(16)}` : code);

function regionFacts(region) {
  const { provider, starter, thread, process, unseenEnd, times, fields } = region;
  return [
    ["Provider", provider],
    ...ownerFacts(region),
    ["Begun by", starter && !thread ? element("span", "", threadLink(starter), "; another thread ended it") : null],
    ...timeFacts(region),
    ["Not in the trace", unseenEnd && `its ${unseenEnd}, so its true length is unknown`],
    ...(times ? stateFacts(times) : []),
    ...(fields ?? []).map(([name, value]) => [element("code", "", name), value]),
    ["Fields", fields ? null : "the report had no room for them"],
    ["Its own summary", element("code", "command", regionCommand(region))],
    commandFact(process),
  ];
}

/** By the kind of pick. */
const FACTS = {
  process: ({ process }) => [
    commandFact(process),
    ...lifeFacts(process),
    ["Started by", process.parent && processLink(process.parent)],
    ["Exit code", exitCodeText(process.exitCode)],
    ["Not drawn", whyNotDrawn(process)],
  ],
  thread: (pick) => [
    ...ownerFacts(pick),
    ...lifeFacts(pick.thread),
    ["Not drawn", whyNotDrawn(pick.thread)],
    commandFact(pick.process),
  ],
  spell: (pick) => [
    ...ownerFacts(pick),
    ...timeFacts(pick),
    ...(pick.detail ? activityFacts(pick) : stateFacts(pick.times)),
    ...wokeFacts(pick),
    ["For each one", pick.detail ? null : "make a report with --from and --to"],
    commandFact(pick.process),
  ],
  stall: (pick) => [
    ...ownerFacts(pick),
    ...timeFacts(pick),
    ...chainFacts(pick),
    ...activityFacts(pick),
    commandFact(pick.process),
  ],
  step: (pick) => [...ownerFacts(pick), ...timeFacts(pick), commandFact(pick.process)],
  region: regionFacts,
  pause: (pick) => [
    ...ownerFacts(pick),
    ...timeFacts(pick),
    ["Generation", pick.generation],
    ["Reason", pick.reason],
    commandFact(pick.process),
  ],
  cores: ({ running, ready, ...span }) => [
    ["Time", spanText(span)],
    ...running.flatMap((cores, series) => {
      const tool = element("span", "", swatch(`tool${series}`), texts[coreUse.names[series]]);
      return cores > 0 ? [[tool, decimal(cores, 2)]] : [];
    }),
    ["Waiting for a CPU", ready >= 0.005 ? `${decimal(ready, 2)} threads` : null],
  ],
};

/** The little that a tooltip says. */
function tipLines(pick) {
  const { kind, title, thread, process, detail } = pick;
  return [
    title,
    kind === "process" ? process.command.replace(/(?<=^.{200}).+/s, "…") : (thread ?? process)?.label,
    kind === "region" && pick.label !== pick.name && pick.label,
    spanText(pick),
    detail?.path,
    detail?.ending && `Ended by ${endingWords(pick)}`,
  ].filter(Boolean);
}

/** The part of the window that neither the top bar nor the panel covers. */
function uncoveredPart() {
  const panel = byId("details").getBoundingClientRect();
  const isBelow = panel.height > 0 && panel.left === 0;
  return { top: byId("top").offsetHeight, bottom: isBelow ? panel.top : innerHeight };
}

class DetailsPanel {
  constructor() {
    this.panel = byId("details");
    byId("close").addEventListener("click", () => view.change({ pick: null }));
    addEventListener("keydown", (event) => event.key === "Escape" && view.pick && view.change({ pick: null }));
    view.onChange((changed) => {
      if (changed.pick || (changed.selection && view.pick?.kind === "function")) this.show(view.pick);
    });
  }

  show(pick) {
    const { panel } = this;
    const hadFocus = panel.contains(document.activeElement);
    if (!hadFocus && pick) this.opener = document.activeElement;
    if (panel.hidden === Boolean(pick)) this.toggle(Boolean(pick));
    if (!pick) return hadFocus && this.giveBackFocus();
    // Tab then leads from the section in use to the panel.
    const isOfTimeline = pick.kind !== "function" && byId("timeline");
    if (!hadFocus) this.section = isOfTimeline || this.opener.closest("section") || this.section;
    if (!hadFocus && this.section?.nextElementSibling !== panel) this.section?.after(panel);
    const describe = { function: describeFunction, finding: describeFinding }[pick.kind] ?? this.partsOf;
    const parts = describe(pick);
    panel.querySelector("h2").textContent = pick.title;
    panel.lastElementChild.replaceChildren(...parts);
    panel.scrollTop = 0;
    if (hadFocus) panel.focus({ preventScroll: true });
  }

  /** What opened the panel may have been drawn anew since, or have led to another section. */
  giveBackFocus() {
    const { opener, section } = this;
    const target = section?.contains(opener) ? opener : section?.querySelector('[tabindex="0"]');
    (target ?? byId("selection")).focus({ preventScroll: true });
  }

  /** Making room for the panel wraps the text above anew, which must not move what the reader is using. */
  toggle(isOpen) {
    const anchor = this.opener?.closest("section") ? this.opener : undefined;
    const before = anchor?.getBoundingClientRect().top;
    this.panel.hidden = !isOpen;
    document.documentElement.classList.toggle("has-details", isOpen);
    if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
  }

  partsOf(pick) {
    return [actionsOf(pick), factList(FACTS[pick.kind](pick)), ...stacksOf(pick)];
  }
}
