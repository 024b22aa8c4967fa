// What each section says of the selection: how far it follows it, and the command that gives its figures.

/** A word that is safe to paste into a shell of the system that made the report, as `quoted` in text.rs. */
function quoted(word) {
  const { isForWindows } = data.scope;
  if (/^[\p{L}\p{N}._+/:-]+$/u.test(word)) return word;
  return isForWindows ? `"${word.replace(/["$`%]/g, "?")}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A region takes in only its own thread, unless it crosses threads. */
function threadsInScope(selection) {
  const selected = threads.filter((thread) => thread.isInScope && selection.hasThread(thread));
  return selected.length === 1 ? ` --thread ${selected[0].id}` : data.scope.commands.threads;
}

function scopeArguments(selection) {
  const given = data.scope.commands;
  const { tool, process, thread } = selection;
  let { start, end } = selection;
  // `--region` would look for another one in the narrower scope, so a single region gives way to its times.
  const keepsRegion = data.scope.hasGaps || tool === undefined;
  if (given.region && !keepsRegion) ({ start, end } = selection.span);
  // Only its lifetime tells one user of an id from the next.
  for (const member of [process, thread].filter((member) => member?.sharesId)) {
    if (member.start > Math.max(start, WHOLE.start)) start = member.start;
    if (member.end < Math.min(end, WHOLE.end)) end = member.end;
  }
  // The selected time misses that lifetime altogether, and no range says so.
  if (start >= end) ({ start, end } = selection);
  const time = (option, time, otherwise) => {
    if (!Number.isFinite(time)) return otherwise;
    return ` ${option}${time < 0 ? "=" : " "}${time / MS}ms`;
  };
  return [
    tool === undefined ? given.processes : ` --process ${process?.id ?? quoted(tool)} --no-children`,
    thread ? ` --thread ${thread.id}` : keepsRegion || !given.region ? given.threads : threadsInScope(selection),
    time("--from", start, given.from),
    time("--to", end, given.to),
    keepsRegion ? given.region : "",
  ].join("");
}

/** For a query that reads stacks. */
function commandFor(words, selection) {
  const { start, forStacks } = data.scope.commands;
  return `${start} ${words}${forStacks}${scopeArguments(selection)}`;
}

/** `counted` is the selection as data merged over steps of `grain` could follow it. */
function extentText(counted, grain) {
  if (counted.equals(view.selection)) return counted.isEverything ? "" : `Shows ${counted.label}.`;
  const range = counted.hasRange ? counted.label : [counted.who, "the whole time"].filter(Boolean).join(", ");
  const step = `${decimal(grain / MS, grain < MS ? 3 : 0)} ms`;
  return `Shows ${range}, exactly. That is wider than the selection, because this report keeps these figures in steps of ${step}.`;
}

function sayExtent(section, text, selection, isOff) {
  const [extent, scope] = [section.querySelector(".extent"), section.querySelector(".command span")];
  extent.textContent = text;
  extent.classList.toggle("off", isOff);
  scope.textContent = scopeArguments(selection);
}

function sayFollows(section, counted, grain) {
  sayExtent(section, extentText(counted, grain), counted, !counted.equals(view.selection));
}

function sayShowsEverything(section, why = "") {
  const text = `Shows everything, not the selection${why}. The command below is for the selection.`;
  sayExtent(section, view.selection.isEverything ? "" : text, view.selection, true);
}

const NO_ROOM = ": the report had no room for that detail";
