// A wall: where its photos lie, what none of them shows, and each original in a window of its own.

const WALL_COLOURS = { photo: "#7ff0e0", hole: "#e879f9", elsewhere: "#7c5cd6" };

/** A point of the wall in a photo's own pixels, or null if it lies well outside. As scale/placement.py. */
function toPhoto({ from_wall: matrix, lens, bow, size }, ...onWall) {
  let [x, y] = onWall;
  for (let step = 0; bow && step < 12; step++) [x, y] = bowAt(bow, x, y).map((moved, axis) => onWall[axis] - moved);
  if (!Number.isFinite(x + y)) return null;
  const [across, down, depth] = matrix.map(([a, b, c]) => a * x + b * y + c);
  const ideal = [across / depth, down / depth];
  if (depth <= 0 || ideal.some((place, axis) => Math.abs(place / size[axis] - 0.5) > 0.75)) return null;
  if (!lens) return ideal;
  const [[fx, , cx], [, fy, cy]] = lens.matrix;
  const [k1 = 0, k2 = 0, p1 = 0, p2 = 0, k3 = 0, k4 = 0, k5 = 0, k6 = 0, s1 = 0, s2 = 0, s3 = 0, s4 = 0] = lens.distortion;
  const [u, v] = [(ideal[0] - cx) / fx, (ideal[1] - cy) / fy];
  const r2 = u * u + v * v;
  const radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
  return [
    cx + fx * (u * radial + 2 * p1 * u * v + p2 * (r2 + 2 * u * u) + r2 * (s1 + r2 * s2)),
    cy + fy * (v * radial + p1 * (r2 + 2 * v * v) + 2 * p2 * u * v + r2 * (s3 + r2 * s4)),
  ];
}

/** As `bow` in geometry.py. */
function bowAt({ middle_px: middle, foot_px: foot, height_px: height, curvature: [xx, xy, yy] }, ...flat) {
  let [moved, slopes, depth] = [[0, 0], [0, 0], 0];
  for (let step = 0; step < 2; step++) {
    const [u, v] = flat.map((place, axis) => place + moved[axis] - middle[axis]);
    slopes = [xx * u + xy * v, xy * u + yy * v];
    depth = (slopes[0] * u + slopes[1] * v) / 2;
    moved = flat.map((place, axis) => (depth * (place - foot[axis])) / height);
  }
  return moved.map((own, axis) => own + (depth * slopes[axis]) / 3);
}

const isInside = (photo, there) => Boolean(there) && there.every((place, axis) => place >= -0.5 && place <= photo.size[axis] - 0.5);

/** Round a point of the wall: the matrix that takes the wall's pixels to the photo's, and how many of them it gives to one. */
function nearPoint(photo, x, y) {
  const [there, right, below] = [[x, y], [x + 1, y], [x, y + 1]].map((point) => toPhoto(photo, ...point));
  if (!there || !right || !below) return null;
  const [a, b, c, d] = [right, below].flatMap(([u, v]) => [u - there[0], v - there[1]]);
  const matrix = new DOMMatrix([a, b, c, d, there[0] - a * x - c * y, there[1] - b * x - d * y]);
  return { photo, there, matrix, fineness: Math.sqrt(Math.abs(a * d - b * c)) };
}

/** The photos that show a point, best first: fine, and not at their very edge. */
function photosAt(view, x, y) {
  const merit = ({ photo, there, fineness }) =>
    fineness * there.reduce((central, place, axis) => central * Math.max(1e-4, 1 - ((2 * place) / photo.size[axis] - 1) ** 2), 1) ** 0.15;
  return (view?.photos ?? [])
    .map((photo) => nearPoint(photo, x, y))
    .filter((sight) => sight && isInside(sight.photo, sight.there))
    .sort((a, b) => merit(b) - merit(a))
    .map(({ photo }) => photo);
}

const ringsPath = (rings, at) =>
  rings.reduce((made, ring) => (ring.forEach((point, i) => made[i ? "lineTo" : "moveTo"](...at(...point))), made.closePath(), made), new Path2D());

function hatching(pen) {
  const tile = el("canvas", { width: 9, height: 9 });
  stroke(tile.getContext("2d"), new Path2D("M-1,10L10,-1M-1,1L1,-1M8,10L10,8"), WALL_COLOURS.hole, 1.2);
  return pen.createPattern(tile, "repeat");
}

function paintWall(pen, viewer, at) {
  const { view, canvas } = viewer;
  const beyond = ringsPath(view.covered.flat(), at);
  beyond.rect(0, 0, canvas.width, canvas.height);
  pen.fillStyle = "#1c232e";
  pen.fill(beyond, "evenodd");
  const holes = ringsPath(view.holes.flat(2), at);
  pen.fillStyle = hatching(pen);
  pen.fill(holes, "evenodd");
  stroke(pen, holes, WALL_COLOURS.hole, 1.5);
  pen.fillStyle = `${WALL_COLOURS.elsewhere}59`;
  if (viewer.showsLines) pen.fill(ringsPath(view.elsewhere.flat(), at), "evenodd");
  if (viewer.showsPhotos) {
    const outlines = ringsPath(view.photos.map((photo) => photo.outline), at);
    const isCrowded = view.photos.length > 30;
    stroke(pen, outlines, isCrowded ? "#17202e30" : "#17202e55", 2.2);
    stroke(pen, outlines, `${WALL_COLOURS.photo}${isCrowded ? "70" : "b0"}`, 1);
  }
  if (viewer.lit) {
    const lit = ringsPath([viewer.lit.outline], at);
    pen.fillStyle = `${WALL_COLOURS.photo}26`;
    pen.fill(lit);
    stroke(pen, lit, WALL_COLOURS.photo, 2.5);
  }
}

function wallLegend(view) {
  const entries = [["photo", "photo", true], ["hole", "not photographed", view.holes.length], ["elsewhere", "another surface", view.elsewhere.length]];
  return entries.filter(([, , isThere]) => isThere).map(([name, label]) =>
    el("div", {}, el("i", { class: `swatch ${name}`, style: `--colour: ${WALL_COLOURS[name]}` }), label));
}

/** The parts of a wall's crack that a photo shows, in that photo's pixels. */
function crackIn(photo, crack) {
  const lines = crack.lines.flatMap((line) => {
    const points = line.x.map((x, i) => toPhoto(photo, x, line.y[i]));
    const runs = [];
    points.forEach((point, i) => {
      if (!isInside(photo, point)) return;
      if (runs.at(-1)?.[1] === i - 1) runs.at(-1)[1] = i;
      else runs.push([i, i]);
    });
    return runs.filter(([from, to]) => to > from).map(([from, to]) => {
      const cut = (first, last) => [Math.max(first, from) - from, Math.min(last, to) - from];
      const [x, y] = [0, 1].map((axis) => points.slice(from, to + 1).map((point) => point[axis]));
      return {
        x, y,
        stretches: line.stretches.map(([index, ...ends]) => [index, ...cut(...ends)]).filter(([, first, last]) => last > first),
        unread: line.unread.map((ends) => cut(...ends)).filter(([first, last]) => last > first),
      };
    });
  });
  const widest = toPhoto(photo, ...widestPlace(crack));
  const [x, y] = isInside(photo, widest) ? widest : [];
  return { ...crack, lines, box: null, spots: null, max_width_x_px: x, max_width_y_px: y };
}

/** One of a wall's photos as it was taken, with the wall's cracks drawn into it. */
class Original {
  /** `place` is the point of the wall that the reader came from, if any. */
  open(wall, photo, place) {
    if (!this.node) this.#build();
    const choices = place ? photosAt(wall, ...place) : wall.photos;
    Object.assign(this, { wall, photo, place, choices: choices.includes(photo) ? choices : [photo, ...choices] });
    if (!this.node.open) this.node.showModal();
    this.name.textContent = photo.source;
    const count = `${this.choices.indexOf(photo) + 1} of ${counted(this.choices.length, "photo")} of ${place ? "this place" : wall.source}`;
    this.facts.textContent = [photo.facts, count].filter(Boolean).join(" · ");
    const around = L.latLngBounds(photo.outline.map(([x, y]) => [y, x]));
    const cracks = wall.cracks.filter((crack) => boxOf(crack).intersects(around)).map((crack) => crackIn(photo, crack));
    const areas = wall.areas.map((area) => areaIn(photo, area, around)).filter((area) => area.rings.length);
    this.viewer.map.invalidateSize();
    this.viewer.show({ ...photo, excluded: [], unmatched: [], areas, cracks: cracks.filter((crack) => crack.lines.length) });
    this.viewer.fit();
  }

  #step(by) {
    this.open(this.wall, this.choices.at((this.choices.indexOf(this.photo) + by) % this.choices.length), this.place);
  }

  #build() {
    const keys = {
      p: () => this.#step(-1), n: () => this.#step(1), h: () => this.viewer.toggleLines(), f: () => this.viewer.fit(), i: () => this.node.close(),
    };
    const button = (label, title, key) => el("button", { title: `${title} (${key.toUpperCase()})`, onclick: keys[key] }, label);
    const [stage, lines] = [el("div", { class: "viewer" }), button("Lines", "Show or hide the lines", "h")];
    [this.name, this.facts] = [el("span", { class: "name" }), el("span", { class: "muted name" })];
    lines.setAttribute("aria-pressed", true);
    this.node = el("dialog", { class: "original", "aria-label": "Original photo" },
      el("div", { class: "bar" },
        button("‹", "Previous photo", "p"), button("›", "Next photo", "n"), this.name, this.facts,
        lines, button("Fit", "Show the whole photo", "f"), fill(button("Back to the wall", "Close", "i"), { autofocus: "" }, [])),
      stage);
    document.body.append(this.node);
    this.viewer = new Viewer(stage, lines);
    this.viewer.onPaint = (pen, at) => {
      const there = this.place && this.viewer.showsLines && toPhoto(this.photo, ...this.place);
      if (there) paintRing(pen, at(...there), 16);
    };
    // Ahead of the page's own keys, which must not judge a crack that is out of sight.
    window.addEventListener("keydown", (event) => {
      if (!this.node.open) return;
      if (!event.target.closest(".viewer") || event.key.length === 1 && !"+-=".includes(event.key)) event.stopPropagation();
      if (!event.ctrlKey && !event.metaKey && !event.altKey) keys[event.key.toLowerCase()]?.();
    }, true);
  }
}

const original = new Original();

/** Pointing at it lights the photo's outline. */
function photoButton(viewer, photo, place, ...content) {
  const light = (lit) => () => viewer.light(lit);
  return el("button", {
    class: "photo", title: `Open ${photo.source}`, onclick: () => original.open(viewer.view, photo, place),
    onpointerenter: light(photo), onpointerleave: light(null), onfocus: light(photo), onblur: light(null),
  }, content);
}
