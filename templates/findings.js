// The findings: the bar of the victim's time, the links in their sentences, and their part of the details panel.

const spanOf = ([start, end]) => ({ start, end });

function showFinding(finding) {
  const { start, end } = finding;
  goToTimeline(new Selection({ start, end: Math.max(end, start + US) }), picks.finding(finding));
}

/** Drops a selection that would hide it. */
const goToPick = (pick) => goToTimeline(EVERYTHING.during(pick), pick);

function goToSelection(selection) {
  view.change({ selection, pick: null });
  byId("timeline")?.scrollIntoView();
}

/** By the kind of mention in findings.rs. */
const MENTIONS = {
  process: (place) => goToPick(picks.process(processes[place])),
  thread: (place) => goToPick(picks.thread(threads[place])),
  time: (ends) => goToSelection(EVERYTHING.during(spanOf(ends))),
  tool(place) {
    const tool = processes[place].name;
    if (selectableTools.has(tool)) goToSelection(EVERYTHING.of({ tool }));
    else this.process(place);
  },
};

/** The text in parts, of which those that name a process, thread, region or time are links. */
function withLinks(text, { mentions, region, start, end }) {
  const acts = new Map();
  for (const [words, kind, which] of mentions.toReversed()) {
    acts.set(texts[words].toLowerCase(), () => MENTIONS[kind](which));
  }
  const isIt = (it) => it.start < end && it.end > start && texts[region]?.endsWith(`${it.name}#${it.instance}`);
  const slowest = spans.region.find(isIt);
  if (slowest) acts.set(texts[region].toLowerCase(), () => showInTimeline(picks.span("region", slowest)));
  const longestFirst = [...acts.keys()].filter(Boolean).sort((a, b) => b.length - a.length);
  if (!longestFirst.length) return [text];
  const anyOf = longestFirst.map((words) => words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
  // Not where it is a part of a longer name, number or path.
  const parts = text.split(new RegExp(`(?<![\\w.,\\\\-])(${anyOf})(?![\\w\\\\]|\\.\\w)`, "i"));
  const actOf = (part, index) => index % 2 === 1 && acts.get(part.toLowerCase());
  return parts.map((part, index) => (actOf(part, index) ? link(part, actOf(part, index)) : part));
}

const SUBJECTS = {
  run: (victim) => `${victim}'s run`,
  work: (victim) => `${victim}'s work`,
  window: (victim) => `${victim}'s frozen window`,
  beat: (victim) => `${victim}'s broken beats`,
  worker: (victim) => `${victim}'s slowest work`,
  region: (victim) => `${victim}'s slowest regions`,
  selected: (victim) => `${victim}'s selected regions`,
  shutdown: () => "the shutdown",
};

/** Problems are warm and facts are cool, and neighbours differ. */
const colourOf = ({ row }) => `var(--${row.verdict}${row.rank % 2})`;

/** How the time of that finding's victim divides among it and the others of the same victim. */
function showShares(chosen) {
  const { subject, subject_ms: whole, victim } = chosen.row;
  const parts = findings.filter(({ account }) => account === chosen.account);
  const sized = (part, ms, words) => {
    part.append(`${words}: ${milliseconds(ms * MS)}`);
    part.style.flex = `${ms / whole} 0 0`;
    part.title = `${part.textContent}, ${percent(ms, whole)}`;
    return part;
  };
  const partOf = (finding) => {
    const part = button("", "", () => showFinding(finding));
    part.style.background = colourOf(finding);
    return sized(part, finding.row.time_ms, `${finding.row.rank} ${finding.row.kind}`);
  };
  const rest = whole - sum(parts.map(({ row }) => row.time_ms));
  const [caption, bar] = byId("shares").children;
  const words = `Where the ${milliseconds(whole * MS)} of ${SUBJECTS[subject]?.(victim) ?? victim} went`;
  caption.replaceChildren(...withLinks(words, chosen));
  bar.replaceChildren(...parts.map(partOf), ...(rest > whole / 1000 ? [sized(element("span"), rest, "other")] : []));
  byId("shares").hidden = false;
}

function enlivenFindings() {
  for (const item of document.querySelectorAll(".findings > li")) {
    const finding = findings[item.dataset.rank - 1];
    const { count } = finding.row;
    for (const sentence of item.querySelectorAll(".prose")) {
      const texts = [...sentence.childNodes].filter((node) => node instanceof Text);
      for (const text of texts) text.replaceWith(...withLinks(text.data, finding));
    }
    const when = link(spanText(finding), () => showFinding(finding));
    const line = element("span", "when", count > 1 ? `Worst of ${decimal(count, 0)}: ` : "When: ", when);
    item.querySelector(".evidence, .headline:last-child").append(" ", line);
    item.querySelector(".rank").style.background = colourOf(finding);
    item.addEventListener("click", ({ target }) => {
      // Its text can be selected and copied without leaving it.
      const isForText = !getSelection().isCollapsed && !target.matches(".rank");
      if (!target.closest("a, code") && !isForText) showFinding(finding);
    });
  }
  let shown = findings[0];
  if (shown) showShares(shown);
  view.onChange(() => {
    const finding = view.pick?.finding;
    for (const item of document.querySelectorAll(".findings > li")) {
      item.classList.toggle("chosen", findings[item.dataset.rank - 1] === finding);
    }
    if (finding && finding.account !== shown.account) showShares((shown = finding));
  });
}

function stopItem(stop) {
  const { thread, isHeldUp, via } = stop;
  const detail = foremostBlock(thread, stop)?.detail;
  const doing = [detail && activityWords(detail), isHeldUp && `held up${via ? ` via ${via}` : ""} by`]
    .filter(Boolean)
    .join(", ");
  const name = button("link", thread.label, () => jumpToThread(thread, stop));
  return element("li", "", name, element("small", "", ` ${doing}`));
}

function describeFinding(pick) {
  const { finding } = pick;
  const { row, victim, culprit, stops, root } = finding;
  const lines = finding.stack.map(([name, module, origin, isNamed, file, number]) => {
    [name, module] = [texts[name], texts[module]];
    const callee = functionsByName.get(functionKey(name, module)) ?? { name, module, origin, isNamed };
    return { function: callee, file: texts[file], number };
  });
  const isWaiting = foremostBlock(root, stops.at(-1) ?? pick)?.detail?.ending;
  const stack = stackList("The root's stack", lines, isWaiting ? "wait" : "cpu");
  const isOutside = pick.end <= WHOLE.start || pick.start >= WHOLE.end;
  const actions = [button("select-time", "Select its time", () => showFinding(finding))];
  if (culprit?.isInScope) {
    actions.push(button("select-thread", "Select the culprit's thread", () => view.select({ thread: culprit })));
  }
  return [
    element("div", "actions", ...actions),
    factList([
      ["Victim", threadLink(victim)],
      [
        "Culprit",
        culprit ? threadLink(culprit) : row.culprit && element("span", "", ...withLinks(row.culprit, finding)),
      ],
      ["Place", row.place && element("code", "", row.place)],
      ["Cost", `${milliseconds(row.cost_ms * MS)}, ${percent(row.cost_pct, 100)}`],
      [row.count > 1 ? `Worst of ${decimal(row.count, 0)}` : "Time", spanText(pick)],
      ["Not drawn", isOutside ? "its time is outside this report; --all takes it in" : null],
      ["Evidence", row.inferred ? "inferred: the trace only suggests it" : null],
    ]),
    ...(stops.length > 1 ? [element("h3", "", "Chain"), element("ol", "chain", ...stops.map(stopItem))] : []),
    ...(stack.length ? stack : [element("p", "hint", "The trace has no stack for its root.")]),
    element("code", "command", `${data.scope.commands.start} ${row.next}`),
  ];
}
