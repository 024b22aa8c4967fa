// Applications' regions and .NET's pauses, each kind in order of starting. The rows are those of spans.rs.

const UNSEEN_ENDS = [undefined, "start", "stop"];

function readRegion([start, length, name, owner, provider, instance, open, crossesThreads, times, fields], place) {
  const starter = threads[owner];
  const region = { place, start, end: start + length, instance, times, starter, process: starter?.process };
  region.name = texts[name];
  region.provider = texts[provider];
  region.unseenEnd = UNSEEN_ENDS[open];
  // The trace does not say which threads worked on a region that another one ended.
  region.thread = crossesThreads ? undefined : starter;
  /** Undefined if the report had no room for them. */
  region.fields = fields?.map((field) => field.map((id) => texts[id]));
  region.title = `Region ${region.name}#${instance}`;
  // A field of words, such as a target's name, tells more than a number does.
  const words = region.fields?.find(([, value]) => /^(?!0x|true$|false$)\P{L}?.*\p{L}/u.test(value))?.[1];
  region.label = [region.name, region.unseenEnd && `(no ${region.unseenEnd})`, words].filter(Boolean).join(" ");
  return region;
}

function readPause([start, length, owner, generation, reason], place) {
  const title = `.NET pause of ${milliseconds(length)}`;
  const label = generation === null ? "GC" : `GC, generation ${generation}`;
  const process = processes[owner];
  return { place, start, end: start + length, process, generation, reason: texts[reason], title, label };
}

const spans = { region: data.regions.map(readRegion), pause: data.pauses.map(readPause) };

/** The region that a row of the table of regions names as its slowest. */
function findRegion(provider, name, instance) {
  const isOfProvider = (region) => provider === undefined || region.provider === provider;
  return spans.region.find((it) => it.instance === instance && it.name === name && isOfProvider(it));
}

/** What gives the region's own summary. The start's process is named, since it may be outside the default scope. */
function regionCommand({ provider, name, instance, process }) {
  const who = process?.id == null ? "--all" : `--process ${process.id}`;
  return `${data.scope.commands.start} ${who} --region ${quoted(`${provider}/${name}#${instance}`)}`;
}

function longestPause(pid) {
  const pauses = spans.pause.filter(({ process }) => `${process?.id}` === pid);
  return pauses.sort((a, b) => b.end - b.start - (a.end - a.start))[0];
}
