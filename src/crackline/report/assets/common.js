// Shared by the report and the review page.

const DASH = "–";

// The same wording as grade/units.py.
const UNITS = DATA.inches
  ? { small: "in", smallMm: 25.4, large: "ft", largeMm: 304.8, digits: 3 }
  : { small: "mm", smallMm: 1, large: "m", largeMm: 1000, digits: 2 };
const widthNumber = (mm) => (mm / UNITS.smallMm).toFixed(UNITS.digits);

function widthText(mm, px) {
  if (mm != null) return `${widthNumber(mm)} ${UNITS.small}`;
  return px == null ? DASH : `${px.toFixed(1)} px`;
}

function lengthText(mm, px) {
  if (mm == null) return px == null ? DASH : `${grouped(px, 0)} px`;
  if (mm >= UNITS.largeMm) return `${grouped(mm / UNITS.largeMm, 2)} ${UNITS.large}`;
  return `${(mm / UNITS.smallMm).toFixed(DATA.inches || mm < 10 ? 1 : 0)} ${UNITS.small}`;
}

function clockText(hours) {
  const minutes = ((Math.round(hours * 60) % 720) + 720) % 720;
  return `${Math.floor(minutes / 60) || 12}:${`${minutes % 60}`.padStart(2, "0")}`;
}

/** The same wording as grade/assessed.py. */
const WIDTH_FROM = { photo: "photo", person: "measured by hand", gauge: "gauge" };
const distance = ([x, y], [u, v]) => Math.hypot(x - u, y - v);
const diamond = (x, y, radius) => `M${x - radius},${y}l${radius},${-radius}l${radius},${radius}l${-radius},${radius}Z`;

function intervalText(crack) {
  const { max_width_low_mm: low, max_width_high_mm: high } = crack;
  if (low == null) return high == null ? "" : `≤ ${widthNumber(high)}`;
  return `${widthNumber(low)}–${widthNumber(high)}`;
}

/** The largest of 1, 2, 5, 10, 20, ... that is not over `value`. */
function roundStep(value) {
  const decade = 10 ** Math.floor(Math.log10(value));
  return Number((decade * [5, 2, 1].find((step) => step * decade <= value * 1.000001)).toPrecision(1));
}

/** A round length of at most `longestPx` pixels of the picture, and its label. */
function scaleBar(view, x, y, longestPx) {
  const rows = view.scale?.mm_per_px;
  const cell = (place, side) => Math.min(rows.length - 1, Math.max(0, Math.floor((place / side) * rows.length)));
  const mmPerPx = rows?.[cell(y, view.size[1])][cell(x, view.size[0])];
  if (!mmPerPx) return { px: roundStep(longestPx), label: `${roundStep(longestPx)} px` };
  const [unit, mm] = longestPx * mmPerPx >= UNITS.largeMm ? [UNITS.large, UNITS.largeMm] : [UNITS.small, UNITS.smallMm];
  const length = roundStep((longestPx * mmPerPx) / mm);
  return { px: (length * mm) / mmPerPx, label: `${view.scale.even ? "" : "≈ "}${length} ${unit}` };
}

const CLASSES = new Map(DATA.classes.map((each) => [each.label, each]));
const swatch = (label) => el("i", { class: "swatch", style: `--colour: ${CLASSES.get(label).colour}` });
const chip = (text, colour) => text && el("span", { class: "chip", style: colour && `--colour: ${colour}` }, text);
const gradeChip = (name) => chip(name, DATA.grades.find((grade) => grade.name === name)?.colour);

/** The same order as report/rows.py. */
const worstFirst = (a, b) =>
  (b.severity ?? -1) - (a.severity ?? -1) ||
  (b.max_width_mm ?? 0) - (a.max_width_mm ?? 0) ||
  (b.max_width_px ?? 0) - (a.max_width_px ?? 0) ||
  b.length_px - a.length_px;

const RENAMED = new Map(DATA.renamed);
const viewsUrl = (source) => `views/${(RENAMED.get(source) ?? source).split("/").map(encodeURIComponent).join("/")}/`;

/** A row of a side list: two lines, each with a left and a right part. */
const listRow = (onclick, ...parts) => el("button", { onclick }, parts.map((part) => part || el("span")));

function markCurrent(list, index) {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const row = list.children[index];
  if (!row) return;
  row.setAttribute("aria-current", "true");
  // Not scrollIntoView, which would move the whole page too.
  list.scrollTop = Math.max(row.offsetTop + row.offsetHeight - list.clientHeight, Math.min(list.scrollTop, row.offsetTop));
}

const isTyping = (event) => event.target.matches("input:not([type=range]), textarea, select");
