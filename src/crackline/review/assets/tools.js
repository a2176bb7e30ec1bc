// The tools that take points or a value before they make an edit.

const SNAP_SCREEN_PX = 12;

/** A size as typed, in millimetres. Throws with the cause. */
function typedMm(text) {
  const parts = /^\s*(\d*[.,]?\d+)\s*(mm|cm|m|in|ft)?\s*$/i.exec(text);
  if (parts && /^[1-9]\d{0,2},\d{3}$/.test(parts[1])) {
    throw new Error(`“${parts[1]}” could hold a decimal comma or a thousands separator. Use a decimal point.`);
  }
  const mm = parts && Number(parts[1].replace(",", ".")) * { mm: 1, cm: 10, m: 1000, in: 25.4, ft: 304.8 }[parts[2]?.toLowerCase() ?? UNITS.small];
  if (!mm) throw new Error(`Enter a number above zero, in ${UNITS.small}.`);
  return mm;
}

const typedText = (mm) => (mm ? `${Number((mm / UNITS.smallMm).toPrecision(6))}` : "");

/**
 * By the id of its button. A tool takes from `fewest` to `most` points, which with `isOnCrack` snap to the selected crack,
 * and `edit` gives the fields of its `action`. It may `paint`. One that works otherwise has `enter`, `click`, `run` or `judge`.
 */
const TOOLS = {
  select: { finish: "Checked, next ⏎" },
  draw: {
    hint: "Click along the crack, at its ends and its bends. The line snaps to it, and joins any crack that it meets.",
    finish: "Measure ⏎",
    fewest: 2,
    edit: ({ points, reach }) => ({ points_px: points, reach_px: reach }),
  },
  exclude: {
    hint: "Click round the area that should not count, or two opposite corners of it.",
    finish: "Exclude ⏎",
    fewest: 2,
    edit: ({ points }) => ({ points_px: outlineOf(points) }),
  },
  area: {
    hint: "Click round the area, or two opposite corners of it. It joins any of its kind that it overlaps.",
    finish: "Add area ⏎",
    fewest: 2,
    action: "draw area",
    edit: ({ points }) => ({ points_px: outlineOf(points), kind: byId("drawn-kind").value }),
  },
  cut: {
    hint: "Click round the part that does not belong to the area, or two opposite corners of it.",
    finish: "Cut ⏎",
    fewest: 2,
    action: "cut area",
    edit: ({ points, viewer }) => ({ points_px: outlineOf(points), kind: viewer.selected.kind }),
  },
  scale: {
    hint: "Click two points on the surface, far apart, and enter their distance. The camera must be square to the surface.",
    finish: "Set scale ⏎",
    fewest: 2,
    most: 2,
    edit: ({ points }) => ({ points_px: points, distance_mm: typedMm(byId("distance").value) }),
  },
  rectangle: {
    hint: "Click the four corners in order, and enter the first side and the second.",
    finish: "Set scale ⏎",
    fewest: 4,
    most: 4,
    action: "scale",
    edit: ({ points }) => ({ points_px: points, distance_mm: typedMm(byId("distance").value), height_mm: typedMm(byId("height").value) }),
  },
  threshold: {
    hint: "Slide until the cracks are just filled. Judge it zoomed in.",
    finish: "Save ⏎",
    edit: () => ({ threshold: byId("level").valueAsNumber / 255 }),
  },
};

const SCALING = ["scale", "rectangle"];
const OUTLINING = ["exclude", "area", "cut"];

/** Shows a kind in a list of kinds, which gains it if it is new. */
function showKind(list, kind) {
  if (![...list.options].some((option) => option.value === kind)) list.lastElementChild.before(el("option", {}, kind));
  list.value = list.dataset.kind = kind;
}

/** The kind that was just chosen from a list, or typed for its last entry. */
function chosenKind(list) {
  showKind(list, list.value || prompt("What kind of area?")?.trim().toLowerCase() || list.dataset.kind || list.options[0].value);
  list.blur();
  return list.value;
}

function outlineOf(points) {
  if (points.length !== 2) return points;
  const [[left, top], [right, bottom]] = points;
  return [[left, top], [right, top], [right, bottom], [left, bottom]];
}

class Toolbox {
  name = "select";
  points = [];
  pointer = null;
  showsCross = false;

  constructor(viewer) {
    this.viewer = viewer;
    viewer.onPaint = (pen, at) => this.#paint(pen, at);
    viewer.map.on("mousemove", ({ latlng }) => {
      [this.pointer, this.showsCross] = [[latlng.lng, latlng.lat], false];
      if (this.points.length) viewer.paint();
    });
    byId("level").oninput = () => this.#showLevel();
    byId("drawn-kind").onchange = ({ target }) => chosenKind(target);
  }

  get tool() {
    return TOOLS[this.name];
  }

  choose(name, threshold) {
    this.tool.enter?.(false);
    Object.assign(this, { name, points: [], reach: 4, crack: this.viewer.selected });
    for (const each of Object.keys(TOOLS)) byId(each).setAttribute("aria-pressed", each === name);
    byId("distance-field").hidden = byId("rectangle").hidden = !SCALING.includes(name);
    byId("height-field").hidden = name !== "rectangle";
    byId("level-field").hidden = name !== "threshold";
    byId("kind-field").hidden = name !== "area";
    if (name === "area" && this.viewer.selected?.area_id) showKind(byId("drawn-kind"), this.viewer.selected.kind);
    byId("everything").hidden = name !== "exclude";
    byId("finish").textContent = this.tool.finish;
    this.viewer.node.classList.toggle("pointing", Boolean(this.tool.fewest || this.tool.click));
    const wasThresholded = this.viewer.node.classList.contains("thresholded");
    this.viewer.node.classList.toggle("thresholded", name === "threshold");
    if ((name === "threshold" && this.viewer.showsLines) || (wasThresholded && name !== "threshold" && !this.viewer.showsLines)) {
      this.viewer.toggleLines();
    }
    for (const id of ["distance", "height", "level"]) byId(id).blur();
    if (name === "threshold") {
      byId("level").value = Math.round((threshold ?? 0.3) * 255);
      byId("level").focus();
      this.#showLevel();
    }
    this.tool.enter?.(true);
    this.#changed();
  }

  /** Throws if the tool works on the selected crack, and the place is far from it. */
  snapped(place) {
    if (!this.tool.isOnCrack) return place;
    const { line, i } = nearestStation(stationsOf(this.crack).flat(), place);
    const point = [line.x[i], line.y[i]];
    if (distance(point, place) > 4 + (3 * SNAP_SCREEN_PX) / 2 ** this.viewer.map.getZoom()) throw new Error(`Click on crack ${this.crack.crack_id}.`);
    return point;
  }

  add(point) {
    const last = this.points.at(-1);
    const zoom = 2 ** this.viewer.map.getZoom();
    if (last && Math.hypot(last[0] - point[0], last[1] - point[1]) * zoom < 3) return;  // a double click's second half
    if (this.points.length === this.tool.most) this.points = [];
    this.points.push(point);
    this.reach = Math.min(60, Math.max(this.reach, SNAP_SCREEN_PX / zoom));
    if (this.points.length === this.tool.most && SCALING.includes(this.name)) byId("distance").select();
    this.#changed();
  }

  takeBack() {
    this.points.pop();
    this.#changed();
  }

  #changed() {
    byId("finish").disabled = this.points.length < (this.tool.fewest ?? 0);
    this.viewer.paint();
  }

  #showLevel() {
    const level = byId("level").valueAsNumber;
    byId("level-text").textContent = `${(level / 255).toFixed(3)} (grey ${level})`;
    byId("levels").setAttribute("tableValues", Array.from({ length: 256 }, (_, grey) => Number(grey <= level)).join(" "));
  }

  #paint(pen, at) {
    const { lng, lat } = this.viewer.map.getCenter();
    const next = this.showsCross ? [lng, lat] : this.pointer;
    const isOpen = next && this.points.length && this.points.length !== this.tool.most;
    let points = isOpen ? [...this.points, next] : this.points;
    if (OUTLINING.includes(this.name) && points.length > 1) points = [...outlineOf(points), points[0]];
    if (this.name === "rectangle" && points.length === 4) points = [...points, points[0]];
    const marks = new Path2D();
    this.tool.paint?.(pen, at, this);
    for (const point of this.tool.isOnCrack ? [] : points) marks.lineTo(...at(...point));
    for (const [x, y] of this.points.map((point) => at(...point))) marks.rect(x - 3, y - 3, 6, 6);
    if (this.showsCross) marks.addPath(new Path2D(`M${at(lng, lat)}m-14,0h10m8,0h10m-14,-14v10m0,8v10`));
    stroke(pen, marks, "#17202e", 3.5);
    stroke(pen, marks, "#5ef2ff", 1.5);
  }
}
