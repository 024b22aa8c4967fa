// Makes every section follow the selection, and shows the view that the URL names.

/** Says what is selected, with a way to drop each part. */
function showSelection(selection) {
  const bar = byId("selection");
  const hadFocus = bar.contains(document.activeElement);
  const chip = (className, text, drop) =>
    Object.assign(button(className, text, drop), { title: "Drop this from the selection" });
  const chips = [];
  if (selection.who !== undefined) chips.push(chip("who", selection.who, () => view.select({})));
  if (selection.hasRange) chips.push(chip("time", spanText(selection.span), () => view.selectTime({})));
  const hint = data.lanes ? "everything. Drag in the timeline." : "everything.";
  bar.replaceChildren(element("span", "", "Selected:"), ...(chips.length ? chips : [element("span", "", hint)]));
  if (hadFocus) bar.focus();
  const extent = selection.isEverything ? "" : "These findings are about everything, not the selection.";
  byId("findings").querySelector(".extent").textContent = extent;
}

function followInTimeline(selection) {
  const isBusyPart = busyPart && selection.equals(EVERYTHING.during(busyPart));
  const whole = `${decimal((WHOLE.end - WHOLE.start) / (1000 * MS), 0)} s`;
  const text = `Opened at ${selection.label}, where nearly all records lie. Whole shows all ${whole}.`;
  sayExtent(byId("timeline"), isBusyPart ? text : "", selection, true);
}

function followInTable(table, selection) {
  const { section } = table;
  // The table of threads is too long to be of use for many processes at once.
  const isHidden = !table.whole.table && !(selection.process && section.id in FIGURES);
  section.hidden = document.querySelector(`nav a[href="#${section.id}"]`).hidden = isHidden;
  const figures = selection.isEverything || isHidden ? undefined : FIGURES[section.id]?.(selection);
  if (figures) {
    table.show(figures);
    sayFollows(section, figures.counted, figures.grain);
  } else {
    table.showWhole();
    sayShowsEverything(section, section.id in FIGURES ? NO_ROOM : "");
  }
}

function start() {
  const tableSections = [...document.querySelectorAll("section:has(> .table):has(.command)")];
  const tables = tableSections.map((section) => new TableSection(section));
  const flames = [...costs.keys()].flatMap((cost) => {
    const section = byId(`${cost}-flames`);
    return section ? [new FlameGraph(section, cost)] : [];
  });
  let isFirst = true;
  view.onChange((changed) => {
    if (!changed.selection && !isFirst) return flames.forEach((graph) => graph.followZoom());
    isFirst = false;
    const anchor = document.activeElement.closest("section");
    const before = anchor?.getBoundingClientRect().top;
    showSelection(view.selection);
    if (data.lanes) followInTimeline(view.selection);
    for (const table of tables) followInTable(table, view.selection);
    for (const graph of flames) graph.follow(view.selection);
    // The sections above have changed their heights, which must not move the one in use.
    if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - before);
  });
  enlivenFindings();
  // The timeline comes last, since it scrolls to a pick once all else has its size.
  new DetailsPanel();
  if (data.lanes) globalThis.timeline = new Timeline();

  // The URL's fragment holds the view, so a link to a section only scrolls.
  for (const link of document.querySelectorAll("nav a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const section = byId(link.hash.slice(1));
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      section.scrollIntoView();
    });
  }
  history.scrollRestoration = "manual";
  addEventListener("popstate", () => view.readUrl());
  view.readUrl();
}

start();
