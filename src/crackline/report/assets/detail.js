// One crack: its close-up, its width along its length and its figures. Pointing along the profile moves the close-up.
// Or one area, with its close-up and figures.

const PROFILE = { width: 320, height: 112, left: 34, right: 4, top: 8, bottom: 18 };
const REASON_COLOURS = { C: "#e8890c", J: "#7c5cd6", H: "#0f9488", M: "#d6338a", U: "#c9a800", X: "#17202e" };
const reasonColour = (letter) => REASON_COLOURS[letter] ?? "#8b929c";

/** Each point of each branch, with its distance along the crack. */
function stationsOf(crack) {
  let start = 0;
  return crack.lines.map((line) => {
    const along = [0];
    for (let i = 1; i < line.x.length; i++) {
      along.push(along[i - 1] + Math.hypot(line.x[i] - line.x[i - 1], line.y[i] - line.y[i - 1]));
    }
    const stations = along.map((distance, i) => ({
      line, i, along: start + (distance / (along.at(-1) || 1)) * line.length,
      letter: line.stations[i],
      width: line.stations[i] in DATA.reasons ? null : line.width[i],
    }));
    start += line.length;
    return stations;
  });
}

function nearestStation(stations, place) {
  const away = ({ line, i }) => distance([line.x[i], line.y[i]], place);
  return stations.reduce((best, station) => (away(station) < away(best) ? station : best));
}

/** Across the crack at a station, or null without a scale. */
function mmPerPxAt(crack, { line, i }) {
  if (crack.length_mm == null) return null;
  return line.mm_per_px?.[i] ?? line.mm_per_px ?? crack.length_mm / crack.length_px;
}

/** The runs of stations that share a reason to have no width. Each reaches halfway to its neighbours. */
function leftOut(branches) {
  const runs = [];
  for (const stations of branches) {
    const between = (i, other) => (stations[i].along + (stations[other] ?? stations[i]).along) / 2;
    stations.forEach(({ letter, width }, i) => {
      if (width !== null) return;
      if (stations[i - 1]?.letter !== letter) runs.push({ letter, from: between(i, i - 1) });
      runs.at(-1).to = between(i, i + 1);
    });
  }
  return runs;
}

class Detail {
  #pictures = new Pictures(() => (this.area ? this.#paintArea() : this.crack && this.#paintCloseUp()));

  constructor(node, viewer) {
    Object.assign(this, { node, viewer });
  }

  clear(text) {
    this.crack = this.area = null;
    this.node.replaceChildren(el("header", {}, el("h2", {}, "No crack selected")), el("p", { class: "muted" }, text));
    const { view, clicked } = this.viewer;
    const here = clicked ? photosAt(view, ...clicked) : [];
    const [photos, place] = here.length ? [here, clicked] : [view?.photos ?? [], null];
    this.sight = photos.length ? [photos[0], place] : null;
    if (!photos.length) return;
    this.node.append(
      el("h3", { class: "photos" }, place ? "Photos of this place, best first" : "The wall's photos"),
      ...photos.map((photo) => photoButton(this.viewer, photo, place, el("span", { class: "name" }, photo.source), el("span", { class: "muted" }, photo.facts))),
    );
  }

  /** The photo that the close-up is cut from, or the first that is listed. */
  openOriginal() {
    if (this.sight) original.open(this.viewer.view, ...this.sight);
  }

  /** A crack, a candidate or an area. */
  show(mark) {
    this.view = this.viewer.view;
    [this.area, this.crack] = mark.area_id ? [mark, null] : [null, mark];
    if (this.area) this.#showArea();
    else this.#showCrack(mark);
  }

  #showArea() {
    const [{ heading, size, facts }, place] = [areaDetail(this.area), [this.area.x_px, this.area.y_px]];
    const [photo] = photosAt(this.view, ...place);
    this.sight = photo ? [photo, place] : null;
    this.canvas = el("canvas", { role: "img", "aria-label": `Close-up of area ${this.area.area_id}` });
    const words = [el("span", { class: "muted" }, "Seen in"), el("span", { class: "name" }, photo?.source), el("b", {}, "Open")];
    this.node.replaceChildren(heading, this.canvas, el("div", {}, photo && photoButton(this.viewer, photo, place, words)), size, facts);
    this.#paintArea();
  }

  /** The whole of it, with its outline alone. */
  #paintArea() {
    const { view, area, canvas } = this;
    const [width, height, box] = [canvas.clientWidth, canvas.clientHeight, boxOf(area)];
    const pen = sizedPen(canvas, width, height);
    const zoom = Math.min(3, (0.85 * width) / (box.getEast() - box.getWest()), (0.85 * height) / (box.getNorth() - box.getSouth()));
    const centred = new DOMMatrix().translate(width / 2, height / 2).scale(zoom).translate(-box.getCenter().lng, -box.getCenter().lat);
    this.#pictures.paint(pen, zoom * view.shrink > 1 && zoom > 0.2 ? view : { ...view, levels: 0 }, centred, width, height);
    const outline = new Path2D();
    outline.addPath(ringsPath(area.rings, (x, y) => [x, y]), centred);
    stroke(pen, outline, area.look.colour, 1.5);
    paintBar(pen, view, [area.x_px, area.y_px], zoom, height);
  }

  #showCrack(crack) {
    const branches = stationsOf(crack);
    this.stations = branches.flat();
    this.leftOut = crack.width_quality === "from mask" ? [] : leftOut(branches);
    this.widest = nearestStation(this.stations, widestPlace(crack));
    const name = crack.candidate_id ? `Candidate ${crack.candidate_id}` : `Crack ${crack.crack_id}`;
    this.canvas = el("canvas", { role: "img", "aria-label": `Close-up of ${name.toLowerCase()}` });
    this.readout = el("span");
    this.origin = el("div");
    if (crack.candidate_id) return this.#showCandidate(name);
    const interval = intervalText(crack);
    this.node.replaceChildren(
      el("header", {}, el("h2", {}, name), crack.wet && chip("wet", WET_COLOUR), chip(crack.review), crack.is_small ? chip("not reported") : gradeChip(crack.grade)),
      this.canvas,
      this.origin,
      el("p", { class: "width" },
        el("strong", {}, widthText(crack.max_width_mm, crack.max_width_px)),
        el("span", { class: "muted" },
          crack.max_width_px == null ? this.#noWidth() : this.#governing() ? `widest · ${WIDTH_FROM[crack.width_from]}` : `at its widest${interval && ` · 90%: ${interval}`}`)),
      ...this.#profile(branches),
      el("dl", { class: "facts" }, this.#facts().map(([label, text]) => [el("dt", {}, label), el("dd", {}, text)])),
    );
    this.#point(this.widest);
  }

  /** The reading or measurement that has overruled the photo. */
  #governing() {
    const { spots, width_from: from, max_width_px: px } = this.crack;
    return spots?.find((spot) => spot.governs && spot.by === from && spot.width_px === px);
  }

  pointAt(place) {
    this.#point(nearestStation(this.stations, place));
  }

  #showCandidate(name) {
    const { confidence, length_mm: mm, length_px: px } = this.crack;
    [this.cursor, this.leftOut] = [null, []];
    this.node.replaceChildren(
      el("header", {}, el("h2", {}, name), chip("not counted")),
      this.canvas,
      this.origin,
      el("p", { class: "width" }, el("span", { class: "muted" }, "It is measured if you accept it.")),
      el("dl", { class: "facts" },
        el("dt", {}, "Length"), el("dd", {}, `about ${lengthText(mm, px)}`),
        confidence != null && [el("dt", {}, "Confidence"), el("dd", {}, confidence.toFixed(2))]),
    );
    this.#point(this.widest);
  }

  #noWidth() {
    const { max_width_high_mm: mm, max_width_high_px: px } = this.crack;
    return px == null ? "no opening to measure" : `no width, but at most ${widthText(mm, px)}`;
  }

  /** Each reason with its length. The longest stretch of a kind is a click away. */
  #leftOutList() {
    return Object.entries(DATA.reasons).flatMap(([letter, reason]) => {
      const runs = this.leftOut.filter((run) => run.letter === letter);
      if (!runs.length) return [];
      const length = runs.reduce((sum, run) => sum + run.to - run.from, 0);
      const longest = runs.reduce((best, run) => (run.to - run.from > best.to - best.from ? run : best));
      const away = (station) => Math.abs(station.along - (longest.from + longest.to) / 2);
      const middle = this.stations.reduce((best, station) => (away(station) < away(best) ? station : best));
      const places = runs.length > 1 ? ` in ${runs.length} places` : "";
      return el("button", { class: "left-out", type: "button", onclick: () => this.#point(middle) },
        el("i", { style: `background: ${reasonColour(letter)}` }), `${reason}: ${this.#sizeText(lengthText, length)}${places}`);
    });
  }

  #facts() {
    const { crack } = this;
    const { line, i } = this.widest;
    const photo = this.view.photos?.[line.photos?.[i]];
    const fineness = (photo && nearPoint(photo, line.x[i], line.y[i])?.fineness) ?? 1;
    const disagreement = crack.gauge_disagrees && el("span", { class: "warning" }, ", outside the interval");
    const others = (by) => (crack.spots ?? []).filter((spot) => spot.by === by && spot !== this.#governing()).map((spot) => widthText(spot.width_mm, spot.width_px));
    return [
      ["The photo gives", this.#governing() && (crack.photo_width_px ? widthText(crack.photo_width_mm, crack.photo_width_px) : "no width")],
      ["Gauge", others("gauge").length && [others("gauge").join(", "), disagreement]],
      ["By hand", others("person").join(", ")],
      ["Between", crack.grade_low !== crack.grade_high && `${crack.grade_low} and ${crack.grade_high}`],
      ["Length", `${lengthText(crack.length_mm, crack.length_px)}${crack.branches > 1 ? ` in ${crack.branches} branches` : ""}`],
      ["Median width", crack.median_width_px && widthText(crack.median_width_mm, crack.median_width_px)],
      ["Reading", crack.width_from === "photo" && `${crack.width_quality} in the photo, ${(crack.max_width_px * fineness).toFixed(1)} px across`],
      ["Left out", this.leftOut.length && this.#leftOutList()],
      ["Direction", `${crack.orientation}, ${Math.round(crack.angle_deg)}°`],
      ["Spacing", crack.spacing_mm && lengthText(crack.spacing_mm)],
      ["Element", crack.element],
      ["Chainage", crack.chainage_m != null && `${crack.chainage_m.toFixed(2)} m${crack.clock ? `, at ${clockText(crack.clock)}` : ""}`],
      ["In the video", crack.time_s != null && `at ${crack.time_s.toFixed(1)} s`],
      ["Type or cause", crack.cause],
      ["Note", crack.note],
    ].filter(([, text]) => text);
  }

  #sizeText(format, size) {
    return this.crack.length_mm == null ? format(null, size) : format(size);
  }

  /** The branches lie end to end. The band is the 90% interval, and a tinted gap is a stretch that was left out. */
  #profile(branches) {
    this.cursor = null;
    const read = this.stations.filter((station) => station.width !== null);
    if (!read.length) return [];
    const { width, height, left, right, top, bottom } = PROFILE;
    const perUnit = this.crack.length_mm == null ? 1 : UNITS.smallMm;
    const length = this.stations.at(-1).along;
    const spots = (this.crack.spots ?? []).map((spot) => [nearestStation(this.stations, spot.at_px).along, this.crack.length_mm == null ? spot.width_px : spot.width_mm]).filter(([, size]) => size);
    const highest = read.reduce((most, { line, i }) => Math.max(most, Math.min(line.high[i], 2 * line.width[i])), Math.max(1e-3, ...spots.map(([, size]) => size)));
    const x = (along) => left + (along / length) * (width - left - right);
    const y = (size) => height - bottom - Math.min(1, size / highest) * (height - top - bottom);
    const places = (run, name) => run.map(({ along, line, i }) => `${x(along).toFixed(1)},${y(line[name][i]).toFixed(1)}`);
    const runs = [[]];
    for (const station of this.stations) {
      if (station.width === null || station.i === 0) runs.push([]);
      if (station.width !== null) runs.at(-1).push(station);
    }
    const filled = runs.filter((run) => run.length);
    const step = roundStep(highest / perUnit / 2);
    const ticks = Array.from({ length: Math.floor(highest / perUnit / step) + 1 }, (_, i) => Number((i * step).toPrecision(3)));
    const follow = (event) => {
      const frame = chart.getBoundingClientRect();
      const away = (station) => Math.abs(x(station.along) - ((event.clientX - frame.left) / frame.width) * width);
      this.#point(this.stations.reduce((best, station) => (away(station) < away(best) ? station : best)));
    };
    const dot = svg("circle", { r: 3.5, fill: "#1d5fd1", stroke: "#fff", "stroke-width": 1.5 });
    this.cursor = ({ along, width: size }) => fill(dot, { cx: x(along), cy: y(size ?? 0), opacity: size === null ? 0 : 1 }, []);
    const chart = svg(
      "svg",
      {
        class: "profile", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Width along the crack",
        onpointermove: follow, onpointerleave: () => this.#point(this.widest),
      },
      Object.keys(DATA.reasons).map((letter) => svg("path", {
        d: this.leftOut.filter((run) => run.letter === letter).map((run) => `M${x(run.from)},${top}H${x(run.to)}V${height - bottom}H${x(run.from)}Z`).join(""),
        fill: reasonColour(letter), opacity: 0.3,
      })),
      ticks.map((tick) => [
        svg("path", { d: `M${left},${y(tick * perUnit)}H${width - right}`, stroke: tick ? "#e2e6ec" : "#aab3c0" }),
        svg("text", { x: left - 5, y: y(tick * perUnit) + 3, "text-anchor": "end" }, tick),
      ]),
      svg("path", { d: branches.slice(1).map(([first]) => `M${x(first.along)},${height - bottom}v4`).join(""), stroke: "#aab3c0" }),
      svg("path", {
        d: filled.map((run) => `M${[...places(run, "high"), ...places(run, "low").reverse()].join("L")}Z`).join(""),
        fill: "#1d5fd133",
      }),
      svg("path", {
        d: filled.map((run) => `M${places(run, "width").join("L")}h0`).join(""),
        fill: "none", stroke: "#1d5fd1", "stroke-width": 1.3, "stroke-linejoin": "round", "stroke-linecap": "round",
      }),
      svg("text", { x: left, y: height - 3 }, "0"),
      svg("text", { x: width - right, y: height - 3, "text-anchor": "end" }, lengthText(this.crack.length_mm, this.crack.length_px)),
      dot,
      spots.map(([along, size]) => svg("path", { d: diamond(x(along), y(size), 4.5), fill: "#fbe34d", stroke: "#17202e" })),
    );
    const unit = this.crack.length_mm == null ? "px" : UNITS.small;
    return [el("h3", {}, `Width along its length, ${unit}`, this.readout), chart];
  }

  #point(station) {
    this.station = station;
    this.cursor?.(station);
    const width = station.width === null ? DATA.reasons[station.letter] : this.#sizeText(widthText, station.width);
    this.readout.textContent = station === this.widest ? "" : `${width} at ${this.#sizeText(lengthText, station.along)}`;
    const place = [station.line.x[station.i], station.line.y[station.i]];
    const readIn = this.view.photos?.[station.line.photos?.[station.i]];
    const photo = readIn ?? photosAt(this.view, ...place)[0];
    this.sight = photo ? [photo, place] : null;
    const words = [el("span", { class: "muted" }, readIn ? "Read in" : "Seen in"), el("span", { class: "name" }, photo?.source)];
    this.origin.replaceChildren(...(photo ? [photoButton(this.viewer, photo, place, words, el("b", {}, "Open"))] : []));
    this.viewer.mark(place);
    this.#paintCloseUp();
  }

  /** On a wall it shows the original's pixels, laid as the wall is. Nothing is drawn on the crack itself. Two arrows stand off from its measured edges. */
  #paintCloseUp() {
    const { view, crack, canvas, station } = this;
    const { line, i } = station;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const pen = sizedPen(canvas, width, height);
    const near = sightAt(view, station);
    const zoom = Math.min(3 * (near?.fineness ?? 1), 22 / (crack.max_width_px ?? Math.max(8, crack.mask_width_px ?? 0)));
    const edges = station === this.widest && this.#governing()?.edges_px;
    const [x, y] = edges ? [0, 1].map((axis) => (edges[0][axis] + edges[1][axis]) / 2) : [line.x[i], line.y[i]];
    this.#pictures.paint(pen, view, new DOMMatrix().translate(width / 2, height / 2).scale(zoom).translate(-x, -y), width, height, near);

    const own = station === this.widest ? null : line.width?.[i] / (mmPerPxAt(crack, station) ?? 1);
    const edge = ((own || crack.max_width_px || 4) * zoom) / 2 + 2;
    const arrows = new Path2D([1, -1].map((side) => `M0,${side * edge}l5,${side * 12}h-4v${side * 16}h-2v${-side * 16}h-4z`).join(""));
    pen.save();
    pen.translate(width / 2, height / 2);
    pen.rotate(headingAt(station));
    stroke(pen, arrows, "#17202e", 2);
    pen.fillStyle = station.width === null && this.leftOut.length && !(station === this.widest && this.#governing()) ? reasonColour(station.letter) : "#fbe34d";
    pen.fill(arrows);
    pen.restore();

    paintBar(pen, view, [x, y], zoom, height);
  }
}
