// The zoomable picture. Leaflet moves the picture; the cracks are painted on one canvas, which stays quick with
// thousands of them. A map point is (y, x) in the picture's pixels, and zoom 0 shows them one for one.

const TILE_PX = 512;
const PICK_PX = 9;
const MOST_LABELS = 60;
const FONT = getComputedStyle(document.body).fontFamily;
const PIXELS = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0.5, 1, 0.5) });
const BLANK = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";

const hasTile = (view, name) => view.levels > 0 && (view.tiles === null || view.tiles.includes(name));

function widestPlace(crack) {
  const line = crack.lines[0];
  const middle = line.x.length >> 1;
  return [crack.max_width_x_px ?? line.x[middle], crack.max_width_y_px ?? line.y[middle]];
}

/** A line's stretches, cut again where no width was read. */
function piecesOf({ stretches, unread }) {
  return stretches.flatMap(([index, first, last]) => {
    const cuts = [first, ...unread.flat().filter((i) => first < i && i < last).sort((a, b) => a - b), last];
    return cuts.slice(1).map((end, i) => [index, cuts[i], end, unread.some(([from, to]) => from <= cuts[i] && end <= to)]);
  });
}

/** Of a crack or an area. */
function boxOf(mark) {
  if (!mark.box) {
    mark.box = L.latLngBounds([]);
    for (const line of mark.lines ?? []) line.x.forEach((x, i) => mark.box.extend([line.y[i], x]));
    for (const [x, y] of mark.rings?.flat() ?? []) mark.box.extend([y, x]);
  }
  return mark.box;
}

class Viewer {
  view = null;
  selected = null;
  showsLines = true;
  showsLabels = true;
  showsPhotos = true;
  showsEdits = false;
  showsCandidates = false;
  /** Called with a crack, an area or null, and the place when the picture is clicked. */
  onPick = () => {};
  /** Called last in each repaint, with the pen and a function from pixels of the picture to the canvas. */
  onPaint = () => {};

  constructor(node, linesButton) {
    Object.assign(this, { node, linesButton });
    this.map = L.map(node, {
      crs: PIXELS, zoomSnap: 0, maxZoom: 4, minZoom: -20, wheelPxPerZoomLevel: 110, wheelDebounceTime: 8,
      zoomAnimation: false, fadeAnimation: false, attributionControl: false, doubleClickZoom: false, boxZoom: false,
    }).setView([0, 0], 0);
    this.pictures = L.layerGroup().addTo(this.map);
    this.canvas = el("canvas", { class: "lines" });
    [this.legend, this.scale, this.message] = ["legend", "scale", "message"].map((name) => el("div", { class: `panel ${name}` }));
    node.append(this.canvas, this.legend, this.scale, this.message);
    this.map.on("move zoom resize", () => this.paint());
    this.map.on("click", ({ latlng }) => this.onPick(this.markAt(latlng), (this.clicked = [latlng.lng, latlng.lat])));
    this.map.on("mousemove", ({ latlng }) => node.classList.toggle("over-crack", this.markAt(latlng) !== null));
    new ResizeObserver(() => this.map.invalidateSize()).observe(node);
  }

  say(text) {
    this.message.textContent = text;
  }

  /** The same picture with other cracks keeps its zoom. */
  show(view) {
    const isNew = view?.source !== this.view?.source;
    this.view = view;
    this.selected = this.lit = this.clicked = null;
    if (isNew) this.#showPicture();
    const unit = view?.scale ? "mm" : "px";
    const used = new Set(view?.cracks.flatMap((crack) => crack.lines.flatMap((line) => line.stretches.map(([index]) => index))));
    const listed = DATA.classes.filter((each, index) => used.has(index) || (used.size && each.unit === unit));
    listed.sort((a, b) => b.unit.length - a.unit.length || a.unit.localeCompare(b.unit) || a.pen - b.pen);
    this.legend.replaceChildren(...listed.map((each, index) =>
      el("div", {}, swatch(each.label), each.unit && listed[index + 1]?.unit === each.unit ? each.label.replace(/ \w+$/, "") : each.label)));
    if (view?.cracks.some((crack) => crack.lines.some((line) => line.unread.length))) {
      this.legend.append(el("div", {}, el("i", { class: "swatch unread" }), "width not read"));
    }
    if (view?.cracks.some((crack) => crack.spots)) this.legend.append(el("div", {}, el("i", { class: "swatch spot" }), "gauge or by hand"));
    if (view?.ignored?.length) this.legend.append(el("div", {}, el("i", { class: "swatch hole", style: `--colour: ${WALL_COLOURS.hole}` }), "not inspected"));
    this.legend.append(...areaLegend(view?.areas ?? []));
    if (view?.photos) this.legend.append(...wallLegend(view));
    this.paint();
  }

  #showPicture() {
    const { view, map } = this;
    this.pictures.clearLayers();
    this.say(view && !view.preview ? "The picture is missing. Run the inspection again to restore it." : "");
    if (!view) return;
    this.bounds = L.latLngBounds([-0.5, -0.5], [view.size[1] - 0.5, view.size[0] - 0.5]);
    this.fit();
    if (!view.preview) return;
    const folder = viewsUrl(view.source);
    const covered = [[-0.5, -0.5], [view.preview[1] - 0.5, view.preview[0] - 0.5]];
    L.imageOverlay(`${folder}preview.jpg`, covered, { pane: "tilePane", zIndex: 0, alt: view.source }).addTo(this.pictures);
    if (!view.levels) return;
    const tiles = L.tileLayer("", {
      tileSize: TILE_PX, bounds: this.bounds, errorTileUrl: BLANK, keepBuffer: 1,
      minZoom: Math.ceil(0.01 - Math.log2(view.shrink)) - (view.levels > 1 ? 0 : 0.5), maxZoom: map.getMaxZoom(),
      minNativeZoom: 1 - view.levels, maxNativeZoom: 0,
    });
    tiles.getTileUrl = ({ x, y, z }) => (hasTile(view, `${x}_${y}`) ? `${folder}${-z}/${x}_${y}.jpg` : BLANK);
    // Tiles are padded to a full square, and the padding is not part of the picture.
    tiles.on("tileloadstart", ({ tile, coords: { x, y, z } }) => {
      const beyond = [x, y].map((index, axis) => Math.max(0, 100 * (index + 1 - (view.size[axis] * 2 ** z) / TILE_PX)));
      tile.style.clipPath = `inset(0 ${beyond[0]}% ${beyond[1]}% 0)`;
    });
    tiles.addTo(this.pictures);
  }

  fit() {
    if (!this.view) return;
    const size = this.map.getSize();
    const zoom = Math.min(2, Math.log2(Math.min(size.x / this.view.size[0], size.y / this.view.size[1])));
    this.map.options.minZoom = zoom - 0.5;
    this.map.setView(this.bounds.getCenter(), zoom, { animate: false });
  }

  /** With `approach`, a crack or an area that is out of sight or too small to see is brought into view. */
  select(crack, approach = false) {
    this.selected = crack;
    this.marked = crack?.lines && widestPlace(crack);
    if (crack && approach) {
      const box = boxOf(crack);
      const extent = Math.hypot(box.getEast() - box.getWest(), box.getNorth() - box.getSouth());
      if (!this.map.getBounds().contains(box) || extent * 2 ** this.map.getZoom() < 120) {
        this.map.fitBounds(box, { padding: [60, 60], maxZoom: 0.5, animate: false });
      }
    }
    this.paint();
  }

  mark(place) {
    this.marked = place;
    this.paint();
  }

  toggleLines() {
    this.showsLines = !this.showsLines;
    this.linesButton.setAttribute("aria-pressed", this.showsLines);
    this.paint();
  }

  togglePhotos() {
    this.showsPhotos = !this.showsPhotos;
    byId("photos").setAttribute("aria-pressed", this.showsPhotos);
    this.paint();
  }

  /** One of a wall's photos, or null. */
  light(photo) {
    this.lit = photo;
    this.paint();
  }

  get shown() {
    if (!this.view || !this.showsLines) return [];
    const cracks = this.view.cracks.filter((crack) => this.showsEdits || crack.review !== "rejected");
    return this.showsCandidates ? [...cracks, ...this.view.candidates] : cracks;
  }

  get shownAreas() {
    return this.view && this.showsLines ? this.view.areas.filter((area) => this.showsEdits || area.review !== "rejected") : [];
  }

  /** A crack comes before the area that it lies in, and a small area before a larger one. */
  markAt(place) {
    const here = this.shownAreas.filter((area) => boxOf(area).contains(place) && isInArea(area, place.lng, place.lat));
    const isRejected = (area) => area.review === "rejected";
    return this.#crackAt(place) ?? here.sort((a, b) => isRejected(a) - isRejected(b) || a.area_px - b.area_px)[0] ?? null;
  }

  #crackAt({ lng: x, lat: y }) {
    let [nearest, reach] = [null, PICK_PX / 2 ** this.map.getZoom()];
    const place = L.point(x, y);
    const around = L.latLngBounds([y - reach, x - reach], [y + reach, x + reach]);
    for (const crack of this.shown.filter((each) => boxOf(each).intersects(around))) {
      for (const line of crack.lines) {
        for (let i = 1; i < line.x.length; i++) {
          const ends = [i - 1, i].map((end) => ({ x: line.x[end], y: line.y[end] }));
          const distance = L.LineUtil.pointToSegmentDistance(place, ...ends);
          if (distance < reach) [nearest, reach] = [crack, distance];
        }
      }
    }
    return nearest;
  }

  paint() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.#paintNow();
    });
  }

  #paintNow() {
    const { map, view } = this;
    const size = map.getSize();
    const pen = sizedPen(this.canvas, size.x, size.y);
    Object.assign(this.canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    this.scale.replaceChildren();
    if (!view) return;
    const zoom = 2 ** map.getZoom();
    const origin = map.containerPointToLatLng([0, 0]);
    const at = (x, y) => [(x - origin.lng) * zoom, (y - origin.lat) * zoom];
    const path = (points) => points.reduce((made, point) => (made.lineTo(...at(...point)), made), new Path2D());
    const seen = this.shown.filter((crack) => boxOf(crack).intersects(map.getBounds()));
    if (view.photos) paintWall(pen, this, at);
    if (view.ignored?.length) paintIgnored(pen, ringsPath(view.ignored.flat(), at));
    for (const corners of this.showsLines ? view.excluded : []) {
      const area = path([...corners, corners[0]]);
      pen.fillStyle = "#10151ea6";
      pen.fill(area, "evenodd");
      stroke(pen, area, "#fff", 1.5, [6, 5]);
    }
    const areas = this.shownAreas.filter((area) => boxOf(area).intersects(map.getBounds()));
    paintAreas(pen, areas, this.selected, at);
    this.#paintCracks(pen, seen.filter((each) => !each.candidate_id), at, zoom);
    for (const candidate of seen.filter((each) => each.candidate_id)) {
      for (const line of candidate.lines.map(({ x, y }) => path(x.map((own, i) => [own, y[i]])))) {
        stroke(pen, line, candidate === this.selected ? "#ffffffb0" : "#17202e", candidate === this.selected ? 11 : 4);
        stroke(pen, line, "#19d67a", 2.2, [6, 5]);
      }
    }
    for (const line of this.showsLines ? view.unmatched.flat() : []) stroke(pen, path(line), "#ff3df2", 2.5, [7, 6]);
    if (this.showsLabels) this.#paintLabels(pen, seen, areas, at);
    if (this.selected?.lines && this.showsLines) paintRing(pen, at(...this.marked), 11 + ((this.selected.max_width_px ?? 0) * zoom) / 2);
    const spots = new Path2D(seen.flatMap((crack) => crack.spots ?? []).map((spot) => diamond(...at(...spot.at_px), 5)).join(""));
    pen.fillStyle = "#fbe34d";
    pen.fill(spots);
    stroke(pen, spots, "#17202e", 1.2);
    this.onPaint(pen, at);
    const bar = scaleBar(view, map.getCenter().lng, map.getCenter().lat, 130 / zoom);
    this.scale.append(bar.label, el("i", { style: `width: ${bar.px * zoom}px` }));
  }

  /** One path for each class, so that the cost does not grow with the number of cracks. */
  #paintCracks(pen, cracks, at, zoom) {
    const paths = DATA.classes.map(() => new Path2D());
    const unread = DATA.classes.map(() => new Path2D());
    const [rejected, selected] = [new Path2D(), new Path2D()];
    for (const crack of cracks) {
      for (const line of crack.lines) {
        const skip = Math.max(1, Math.floor(1.5 / zoom / Math.max(4, Math.hypot(line.x[1] - line.x[0], line.y[1] - line.y[0]))));
        for (const [index, first, last, isUnread] of (line.pieces ??= piecesOf(line))) {
          const made = new Path2D();
          for (let i = first; i < last; i += skip) made.lineTo(...at(line.x[i], line.y[i]));
          made.lineTo(...at(line.x[last], line.y[last]));
          (crack.review === "rejected" || crack.is_small ? rejected : (isUnread ? unread : paths)[index]).addPath(made);
          if (crack === this.selected) selected.addPath(made);
        }
      }
    }
    const weight = (index) => 1.7 * DATA.classes[index].pen;
    stroke(pen, selected, "#ffffffb0", 11);
    stroke(pen, rejected, "#17202e", 4, [1, 7]);
    stroke(pen, rejected, "#fff", 2, [1, 7]);
    const halo = (index) => (DATA.classes[index].is_pale ? "#17202eb0" : "#ffffffd9");
    unread.forEach((each, index) => stroke(pen, each, halo(index), weight(index) + 1.8, [5, 8]));
    unread.forEach((each, index) => stroke(pen, each, DATA.classes[index].colour, weight(index), [5, 8]));
    paths.forEach((each, index) => stroke(pen, each, halo(index), weight(index) + 1.8));
    paths.forEach((each, index) => stroke(pen, each, DATA.classes[index].colour, weight(index), DATA.classes[index].is_dashed ? [2, 5] : []));
  }

  /** The worst cracks are numbered first, and a number that would cover another is left out. */
  #paintLabels(pen, cracks, areas, at) {
    const taken = [];
    const verdict = ({ review }) => (this.showsEdits ? { accepted: " ✓", rejected: " ✕" }[review] ?? "" : "");
    const ordered = cracks.sort((a, b) => (b === this.selected) - (a === this.selected) || worstFirst(a, b));
    for (const crack of ordered.slice(0, MOST_LABELS)) {
      const isSelected = crack === this.selected;
      const text = crack.candidate_id ? "?" : `${crack.crack_id}${verdict(crack)}`;
      const [x, y] = at(...widestPlace(crack));
      const away = isSelected ? 14 : 7;
      paintLabel(pen, text, [x + away, y - away - 16], isSelected ? "#1d5fd1" : "#17202ecc", taken);
    }
    for (const area of areas.filter((each) => each.x_px != null).slice(0, MOST_LABELS)) {
      const [[x, y], [, top]] = [at(area.x_px, area.y_px), at(area.x_px, area.top_px)];
      const isSmall = y - top < 24;  // its label would hide it
      paintLabel(pen, `A${area.area_id}${verdict(area)}`, [x - 12, isSmall ? top - 20 : y - 8], area.look.colour, taken);
    }
  }
}

function paintLabel(pen, text, [left, top], colour, taken) {
  pen.font = `600 11px ${FONT}`;
  const box = L.bounds([left, top], [left + pen.measureText(text).width + 10, top + 16]);
  if (taken.some((other) => other.intersects(box))) return;
  taken.push(box);
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(left, top, box.getSize().x, 16, 4);
  pen.fill();
  pen.fillStyle = "#fff";
  pen.fillText(text, left + 5, top + 12);
}

function paintIgnored(pen, outline) {
  for (const style of ["#10151e99", hatching(pen)]) {
    pen.fillStyle = style;
    pen.fill(outline, "evenodd");
  }
}

function paintRing(pen, place, radius) {
  const ring = new Path2D();
  ring.arc(...place, radius, 0, 2 * Math.PI);
  stroke(pen, ring, "#17202e", 4);
  stroke(pen, ring, "#fff", 2);
}

/** Clears a canvas, and returns a pen that works in CSS pixels. */
function sizedPen(canvas, width, height) {
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineCap = pen.lineJoin = "round";
  return pen;
}

function stroke(pen, path, colour, width, dashes = []) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke(path);
}
