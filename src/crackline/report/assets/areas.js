// Areas: their hatching in the viewer, and their figures. One has `rings` in the picture's pixels, and a `look`.

const HATCH_PX = 9;
const WET_COLOUR = "#0e7490";

function areaText(m2, px) {
  if (m2 == null) return px == null ? DASH : `${grouped(px, 0)} px`;
  const area = m2 * (1000 / UNITS.largeMm) ** 2;
  return `${area >= 1 ? grouped(area, 2) : Number(area.toPrecision(2))} ${UNITS.large}²`;
}

const extentText = (area) => ["length", "breadth"].map((side) => lengthText(area[`${side}_mm`], area[`${side}_px`])).join(" × ");
const crossedText = ({ cracks }) => `crack${cracks.includes(";") ? "s" : ""} ${cracks.replaceAll(";", ",")}`;
const lookOf = (kind) => DATA.looks.find((look) => look.kind === kind);

/** The same order as report/rows.py. */
const largestFirst = (a, b) => (b.area_m2 ?? 0) - (a.area_m2 ?? 0) || b.area_px - a.area_px;

function areaSwatch({ colour, angles_deg: angles }) {
  const hatches = angles.map((angle) => `repeating-linear-gradient(${-angle}deg, ${colour} 0 1px, #0000 0 4px)`);
  return el("i", { class: "swatch area", style: `--colour: ${colour}; background: ${hatches}, #fff` });
}

function areaLegend(areas) {
  const looks = new Map(areas.filter((area) => area.review !== "rejected").map(({ look }) => [look.kind, look]));
  return [...looks.values()].map((look) => el("div", {}, areaSwatch(look), look.kind));
}

function isInArea({ rings }, x, y) {
  const crosses = ([x0, y0], [x1, y1]) => y0 > y !== y1 > y && x < x0 + ((x1 - x0) * (y - y0)) / (y1 - y0);
  return rings.reduce((count, ring) => count + ring.filter((point, i) => crosses(point, ring.at(i - 1))).length, 0) % 2 === 1;
}

function hatchPattern(pen, colour, angle) {
  const tile = el("canvas", { width: HATCH_PX, height: HATCH_PX });
  stroke(tile.getContext("2d"), new Path2D(`M0,4.5H${HATCH_PX}`), colour, 1.3);
  const pattern = pen.createPattern(tile, "repeat");
  pattern.setTransform(new DOMMatrix().rotate(-angle));
  return pattern;
}

function paintAreas(pen, areas, selected, at) {
  const patterns = Object.create(null);
  for (const area of areas) {
    const [outline, { kind, colour, angles_deg: angles }] = [ringsPath(area.rings, at), area.look];
    if (area === selected) stroke(pen, outline, "#ffffffb0", 8);
    if (area.review === "rejected") {
      stroke(pen, outline, "#17202e", 4, [1, 7]);
      stroke(pen, outline, "#fff", 2, [1, 7]);
      continue;
    }
    patterns[kind] ??= [`${colour}1f`, ...angles.map((angle) => hatchPattern(pen, colour, angle))];
    for (const style of patterns[kind]) {
      pen.fillStyle = style;
      pen.fill(outline, "evenodd");
    }
    stroke(pen, outline, "#ffffffb0", 3.6);
    stroke(pen, outline, colour, area === selected ? 3 : 1.8);
  }
}

/** The part of a wall's area that a photo shows, in that photo's pixels. `around` is its box on the wall. */
function areaIn(photo, area, around) {
  const clipped = (ring, ...corners) => L.PolyUtil.clipPolygon(ring.map((point) => L.point(point)), L.bounds(corners)).map(({ x, y }) => [x, y]);
  const near = area.rings.map((ring) => clipped(ring, [around.getWest(), around.getSouth()], [around.getEast(), around.getNorth()]));
  const rings = near.map((ring) => clipped(ring.map((point) => toPhoto(photo, ...point)).filter(Boolean), [0, 0], photo.size));
  return { ...area, rings: rings.filter((ring) => ring.length > 2), box: null, x_px: null };
}

function areaDetail(area) {
  const facts = [
    ["Extent", extentText(area)],
    ["Crossed by", area.cracks && crossedText(area)],
    ["Element", area.element],
    ["Chainage", area.chainage_m != null && `${area.chainage_m.toFixed(2)} m${area.clock ? `, at ${clockText(area.clock)}` : ""}`],
    ["Confidence", area.confidence?.toFixed(2)],
    ["Note", area.note],
  ].filter(([, text]) => text);
  return {
    heading: el("header", {}, el("h2", {}, `Area ${area.area_id}`), chip(area.review), chip(area.kind, area.look.colour)),
    size: el("p", { class: "width" }, el("strong", {}, areaText(area.area_m2, area.area_px)), area.area_m2 == null && el("span", { class: "muted" }, "no scale holds here")),
    facts: el("dl", { class: "facts" }, facts.map(([label, text]) => [el("dt", {}, label), el("dd", {}, text)])),
  };
}
