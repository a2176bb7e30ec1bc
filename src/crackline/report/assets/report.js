// report.html. The tables are in the page; an input's lines and pictures are loaded when it is opened.

const WORST_LISTED = 100;

function named(columns, cells) {
  const row = {};
  columns.forEach((column, index) => (row[column] = cells[index]));
  return row;
}

const inputs = JSON.parse(byId("packed-inputs").textContent).map(([cells, version, cracks, areas]) => {
  const input = Object.assign(named(DATA.input_columns, cells), { version });
  const rowsOf = (columns, listed) =>
    listed.map((own) => Object.assign(named(columns, own), { input, source: input.source, element: input.element }));
  [input.rows, input.areas] = [rowsOf(DATA.crack_columns, cracks), rowsOf(DATA.area_columns, areas)];
  input.worst = input.rows.sort(worstFirst)[0];
  return input;
});
const viewable = inputs.filter((input) => input.status !== "failed" && !input.wall);
const inputNamed = (source) => inputs.find((input) => input.source === source);
const cracks = inputs.flatMap((input) => input.rows).sort(worstFirst);
const areas = inputs.flatMap((input) => input.areas).sort(largestFirst);
const marks = [...cracks.slice(0, WORST_LISTED), ...areas.slice(0, WORST_LISTED)];
const isSame = (mark, other) => mark.crack_id === other?.crack_id && mark.area_id === other?.area_id;
const viewer = new Viewer(byId("viewer"), byId("lines"));
const detail = new Detail(byId("detail"), viewer);
const rowMarkers = [];
let current = { input: null, row: null };

/** A page on disk may not fetch a file, but it may run a script, which leaves the data on its own element. */
function loadView(input) {
  return new Promise((resolve) => {
    const done = () => resolve(script.remove() ?? script.view ?? null);
    const script = el("script", { src: `${viewsUrl(input.source)}cracks.js?${input.version}`, onload: done, onerror: done });
    document.head.append(script);
  });
}

async function openInput(input, row, approach) {
  const wanted = (current = { input, row });
  markCurrent(byId("worst"), marks.indexOf(row));
  for (const mark of rowMarkers) mark(row);
  if (viewer.view?.source !== input.source) {
    const view = await loadView(input);
    if (wanted !== current) return;
    viewer.show(view);
    byId("source").textContent = byId("source").title = input.source;
    byId("place").textContent = `${viewable.indexOf(input) + 1} of ${viewable.length} · ${counted(input.cracks, "crack")}`;
    if (input.areas.length) byId("place").append(`, ${counted(input.areas.length, "area")}`);
    byId("photos").hidden = !view?.photos;
    if (!view) viewer.say("The pictures are missing. Keep this page together with the views folder beside it.");
  }
  const mark = viewer.view?.[row?.area_id ? "areas" : "cracks"].find((each) => isSame(each, row)) ?? null;
  viewer.select(mark, approach);
  if (mark) {
    detail.show(mark);
    byId("detail").querySelector("h2").after(el("a", { href: linkTo(row), title: "A link to it, to copy and send" }, "Link"));
  } else detail.clear([input.cracks ? "Click a crack to see it close up." : noCracks(input), input.message, input.note].join(" "));
}

function noCracks({ finest_visible_mm: mm, finest_visible_px: px }) {
  return `No cracks are recorded here.${px ? ` One under about ${widthText(mm, px)} may have been too fine to see.` : ""}`;
}

/** Such as #crack/12/north%2Fwall.jpg. */
const linkTo = (row) => `#${row.area_id ? "area" : "crack"}/${row.area_id ?? row.crack_id}/${encodeURIComponent(row.source)}`;

function followLink() {
  const row = [...cracks, ...areas].find((each) => linkTo(each) === location.hash);
  return row && reveal(row.input, row);
}

/** A wall's photo is shown over its wall. */
async function reveal(wanted, row) {
  const input = wanted.wall ? inputNamed(wanted.wall) : wanted;
  if (!viewable.includes(input)) return;
  showStage();
  await openInput(input, row ?? input.worst, Boolean(row));
  const photo = viewer.view?.photos?.find((each) => each.source === wanted.source);
  if (photo) original.open(viewer.view, photo, null);
}

/** On a narrow screen the workspace is several screens tall, and the picture is its top. */
const showStage = () => byId("workspace").scrollIntoView({ block: byId("workspace").offsetHeight > innerHeight ? "start" : "nearest" });

function stepInput(step) {
  const input = viewable.at((viewable.indexOf(current.input) + step) % viewable.length);
  if (input) openInput(input, input.worst, false);
}

function stepCrack(step) {
  const all = [...cracks, ...areas];
  const row = all[all.indexOf(current.row) + step];
  if (row) openInput(row.input, row, true);
}

const widest = (row) => widthText(row.max_width_mm, row.max_width_px);
const bySize = (name) => (a, b) => (a[`${name}_mm`] ?? 0) - (b[`${name}_mm`] ?? 0) || a[`${name}_px`] - b[`${name}_px`];
const sizeColumn = (title, name, format) => ({
  title, key: `${name}_px`, kind: "number", compare: bySize(name), cell: (row) => format(row[`${name}_mm`], row[`${name}_px`]),
});
const chainageColumn = { title: "Chainage", key: "chainage_m", kind: "number", cell: (row) => `${row.chainage_m.toFixed(2)} m` };
const reviewColumns = [
  { title: "Confidence", key: "confidence", kind: "number", cell: (row) => row.confidence.toFixed(2) },
  { title: "Review", key: "review", choices: [] },
  { title: "Note", key: "note", kind: "text" },
];

byId("worst").append(...cracks.slice(0, WORST_LISTED).map((row) =>
  listRow(
    () => reveal(row.input, row),
    el("strong", {}, swatch(row.width_class), widest(row)),
    gradeChip(row.grade),
    el("span", { class: "muted name", title: row.source }, `Crack ${row.crack_id} · ${row.source}`),
    el("span", { class: "muted" }, lengthText(row.length_mm, row.length_px)),
  )));
byId("worst").append(...areas.slice(0, WORST_LISTED).map((row) =>
  listRow(
    () => reveal(row.input, row),
    el("strong", {}, areaSwatch(lookOf(row.kind)), areaText(row.area_m2, row.area_px)),
    chip(row.kind, lookOf(row.kind).colour),
    el("span", { class: "muted name", title: row.source }, `Area ${row.area_id} · ${row.source}`),
    null,
  )));
if (!cracks.length) byId("worst").append(el("p", {}, "No cracks are recorded."));
if (marks.length < cracks.length + areas.length) byId("worst").append(el("p", {}, "The rest are in the schedule below."));

rowMarkers.push(pagedTable(byId("crack-table"), cracks, [
  { title: "Source", key: "source", kind: "text" },
  { title: "Crack", key: "crack_id", kind: "number" },
  { title: "Element", key: "element", choices: [] },
  chainageColumn,
  sizeColumn("Widest", "max_width", widthText),
  { title: "90% interval", key: "max_width_high_mm", kind: "number", cell: intervalText },
  ...(cracks.some((row) => row.width_from && row.width_from !== "photo") ? [{ title: "Width from", key: "width_from", choices: [], cell: (row) => WIDTH_FROM[row.width_from] }] : []),
  { title: "Gauge", key: "gauge_mm", kind: "number", cell: (row) => widthText(row.gauge_mm) },
  sizeColumn("Median", "median_width", widthText),
  sizeColumn("Length", "length", lengthText),
  { title: "Class", key: "width_class", choices: [...CLASSES.keys()], compare: bySize("max_width"), cell: (row) => [swatch(row.width_class), row.width_class] },
  { title: "Grade", key: "grade", choices: DATA.grades.map((grade) => grade.name), compare: (a, b) => worstFirst(b, a), cell: (row) => gradeChip(row.grade) },
  { title: "Orientation", key: "orientation", choices: [] },
  { title: "Type or cause", key: "cause", kind: "text" },
  { title: "Wet", key: "wet", compare: worstFirst, cell: () => chip("wet", WET_COLOUR) },
  ...reviewColumns,
], { noun: "crack", numbered: "crack_id", searched: ["source", "element", "cause", "note"], onOpen: (row) => reveal(row.input, row) }));

if (areas.length) {
  rowMarkers.push(pagedTable(byId("area-table"), areas, [
    { title: "Source", key: "source", kind: "text" },
    { title: "Area", key: "area_id", kind: "number" },
    { title: "Kind", key: "kind", choices: [], cell: (row) => [areaSwatch(lookOf(row.kind)), row.kind] },
    { title: "Element", key: "element", choices: [] },
    chainageColumn,
    { title: "Size", key: "area_px", kind: "number", compare: (a, b) => largestFirst(b, a), cell: (row) => areaText(row.area_m2, row.area_px) },
    { title: "Extent", key: "length_px", kind: "number", compare: bySize("length"), cell: extentText },
    { title: "Crossed by", key: "cracks", kind: "text", cell: crossedText },
    ...reviewColumns,
  ], { noun: "area", numbered: "area_id", searched: ["source", "element", "note"], onOpen: (row) => reveal(row.input, row) }));
}

for (const input of inputs) {
  Object.assign(input, { max_width_mm: input.worst?.max_width_mm, max_width_px: input.worst?.max_width_px });
  const others = (input.overlaps ?? "").split("; ").filter((name) => name !== input.source).join("; ");
  input.remarks = [input.message, others && `Seems to overlap ${others}.`, input.note].filter(Boolean).join(" ");
  if (input.wall) input.cracks = input.scale_source = null;
  input.state = input.status !== "ok" ? input.status : input.checked && "checked";
}
// Walls and lone photos come first, since they hold the cracks. The photos of each wall follow them.
const listed = [...inputs].sort((a, b) => NATURAL.compare(a.wall ?? "", b.wall ?? ""));
pagedTable(byId("input-table"), listed, [
  { title: "Source", key: "source", kind: "text" },
  { title: "Part of", key: "wall", choices: [] },
  { title: "Photos", key: "photos", kind: "number" },
  { title: "Status", key: "state", choices: [], cell: (row) => chip(row.state, row.status !== "ok" ? "#b42318" : null) },
  { title: "Element", key: "element", choices: [] },
  chainageColumn,
  { title: "Cracks", key: "cracks", kind: "number" },
  sizeColumn("Worst crack", "max_width", widthText),
  { title: "Length", key: "length_mm", kind: "number", cell: (row) => lengthText(row.length_mm) },
  {
    title: "Density", key: "density_m_per_m2", kind: "number",
    cell: (row) => `${grouped((row.density_m_per_m2 * UNITS.largeMm) / 1000, 2)} ${UNITS.large}/${UNITS.large}²`,
  },
  sizeColumn("Finest visible", "finest_visible", widthText),
  { title: "Scale", key: "mm_per_px", kind: "number", cell: (row) => `${Number(row.mm_per_px.toPrecision(3))} mm/px ± ${row.scale_sd_percent}%` },
  { title: "Scale from", key: "scale_source", kind: "text" },
  { title: "Remarks", key: "remarks", kind: "text" },
], { noun: "input", searched: ["source", "wall", "element", "remarks"], onOpen: (input) => reveal(input) });

const ACTIONS = {
  j: () => stepCrack(1), k: () => stepCrack(-1), n: () => stepInput(1), p: () => stepInput(-1),
  h: () => viewer.toggleLines(), f: () => viewer.fit(), b: () => viewer.togglePhotos(), i: () => detail.openOriginal(),
};
for (const [id, key] of [["next-input", "n"], ["previous-input", "p"], ["lines", "h"], ["photos", "b"], ["fit", "f"]]) byId(id).onclick = ACTIONS[key];
document.addEventListener("keydown", (event) => {
  if (!isTyping(event) && !event.ctrlKey && !event.metaKey && !event.altKey) ACTIONS[event.key.toLowerCase()]?.();
});
const rowOf = (input, mark) => [...input.rows, ...input.areas].find((row) => isSame(row, mark));
viewer.onPick = (mark) => (mark || viewer.view?.photos) && openInput(current.input, rowOf(current.input, mark), false);
viewer.map.on("dblclick", () => detail.openOriginal());
const plan = DATA.plan && showPlan(byId("plan-viewer"), DATA.plan, (source, mark) => reveal(inputNamed(source), rowOf(inputNamed(source), mark)));

// The wheel scrolls the page until the picture is clicked, so that a reader is never trapped in it.
for (const { map } of [viewer, plan].filter(Boolean)) {
  map.scrollWheelZoom.disable();
  map.on("mousedown", () => map.scrollWheelZoom.enable()).on("mouseout", () => map.scrollWheelZoom.disable());
}

byId("workspace").hidden = !viewable.length;
addEventListener("hashchange", followLink);
if (viewable.length && !followLink()) openInput(marks[0]?.input ?? viewable[0], marks[0], false);
