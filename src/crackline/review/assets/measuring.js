// Measuring at one place of a crack: between two edges that are moved by hand, or with a gauge reading taken there.

const FEWEST_PIXELS = 3;
const MOST_WIDER = 0.5;

/** The crack is turned upright, so that each edge moves only sideways. Edges are offsets from its line, in the picture's pixels. */
class Measuring {
  node = byId("measuring");
  canvas = byId("measured");
  handles = [byId("left-edge"), byId("right-edge")];
  pictures = new Pictures(() => this.node.open && this.#paint());

  constructor() {
    this.handles.forEach((handle, side) => {
      handle.onpointerdown = ({ pointerId, clientX }) => {
        handle.setPointerCapture(pointerId);
        this.grip = clientX / this.zoom - this.edges[side];
      };
      handle.onpointermove = ({ pointerId, clientX }) => handle.hasPointerCapture(pointerId) && this.#move(side, clientX / this.zoom - this.grip);
      handle.onkeydown = (event) => {
        const way = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (way) this.#move(side, this.edges[side] + (way * (event.shiftKey ? 10 : 1)) / this.zoom);
      };
    });
    byId("along").oninput = ({ target }) => this.#goTo(this.stations[target.valueAsNumber]);
    for (const [id, factor] of [["closer", 1.5], ["farther", 1 / 1.5]]) byId(id).onclick = () => this.#zoomTo(this.zoom * factor);
    byId("gauge-here").oninput = () => {
      byId("by-gauge").checked = true;
      this.#weigh();
    };
    byId("save-width").onclick = () => this.#save();
    onEnter(this.node, () => this.#save());
    byId("governs").onchange = () => (this.isDecided = true);
    for (const id of ["by-edges", "by-gauge"]) byId(id).onchange = () => this.#weigh();
    addEventListener("resize", () => this.node.open && this.#paint());
  }

  open(crack, place) {
    Object.assign(this, { crack, stations: stationsOf(crack).flat(), zoom: null, isDecided: false });
    const photo = crack.width_from === "photo" ? [crack.max_width_mm, crack.max_width_px] : [crack.photo_width_mm, crack.photo_width_px];
    const standing = crack.width_from && crack.width_from !== "photo" && `now ${widthText(crack.max_width_mm, crack.max_width_px)}, ${WIDTH_FROM[crack.width_from]}`;
    byId("measuring-title").textContent = `Measure crack ${crack.crack_id}`;
    byId("overrules").textContent = `(${[standing, photo[1] == null ? "the photo gives none" : `the photo gives ${widthText(...photo)}`].filter(Boolean).join("; ")})`;
    byId("by-edges").checked = true;
    byId("gauge-here").value = byId("measuring-fault").textContent = "";
    this.node.showModal();
    this.#goTo(nearestStation(this.stations, place));
  }

  #goTo(station) {
    const { line, i } = (this.station = station);
    [this.place, this.near, this.heading] = [[line.x[i], line.y[i]], sightAt(viewer.view, station), headingAt(station)];
    this.mmPerPx = mmPerPxAt(this.crack, station);
    const half = ((line.width?.[i] ?? 0) / (this.mmPerPx ?? 1) || this.crack.max_width_px || 4) / 2;
    const earlier = this.crack.spots?.find((spot) => spot.edges_px && nearestStation(this.stations, spot.at_px) === station);
    const upright = this.#matrix(1);
    this.edges = earlier ? earlier.edges_px.map(([x, y]) => upright.transformPoint({ x, y }).x).sort((a, b) => a - b) : [-half, half];
    Object.assign(byId("along"), { max: this.stations.length - 1, value: this.stations.indexOf(station) });
    this.#zoomTo(this.zoom ?? Math.min(14 * (this.near?.fineness ?? 1), 45 / half));
  }

  /** From the picture to the canvas, about its middle. */
  #matrix(zoom) {
    return new DOMMatrix().scale(zoom).rotate(90 - (this.heading * 180) / Math.PI).translate(-this.place[0], -this.place[1]);
  }

  #zoomTo(zoom) {
    const fineness = this.near?.fineness ?? 1;
    this.zoom = Math.min(40 * fineness, Math.max(0.5, zoom), (0.45 * this.canvas.clientWidth) / Math.max(...this.edges.map(Math.abs)));
    this.#paint();
  }

  #move(side, offset) {
    const [farthest, least] = [(0.48 * this.canvas.clientWidth) / this.zoom, 0.3 / (this.near?.fineness ?? 1)];
    const [low, high] = side ? [this.edges[0] + least, farthest] : [-farthest, this.edges[1] - least];
    this.edges[side] = Math.min(high, Math.max(low, offset));
    byId("by-edges").checked = true;
    this.#paint();
  }

  #paint() {
    const { canvas, zoom, edges } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const pen = sizedPen(canvas, width, height);
    pen.imageSmoothingQuality = "high";
    this.pictures.paint(pen, viewer.view, new DOMMatrix().translate(width / 2, height / 2).multiply(this.#matrix(zoom)), width, height, this.near);
    // The lines stop short of the middle, which is where the width is read.
    const xs = edges.map((edge) => width / 2 + edge * zoom);
    const lines = new Path2D(xs.map((x) => `M${x},0V${height / 2 - 14}M${x},${height / 2 + 14}V${height}`).join(""));
    stroke(pen, lines, "#17202e99", 2.5);
    stroke(pen, lines, "#5ef2ff", 1);
    paintBar(pen, viewer.view, this.place, zoom, height);
    const px = edges[1] - edges[0];
    const [text, own] = [widthText(this.mmPerPx && px * this.mmPerPx, px), px * (this.near?.fineness ?? 1)];
    this.handles.forEach((handle, side) => fill(handle, { style: `left: ${xs[side]}px`, "aria-valuenow": edges[side].toFixed(2), "aria-valuetext": text }, []));
    byId("between").textContent = text;
    byId("across").textContent = own < FEWEST_PIXELS ? `Only ${own.toFixed(1)} px across: blur hides its edges, so a gauge is safer.` : `${own.toFixed(1)} px across`;
    byId("across").className = own < FEWEST_PIXELS ? "warning" : "muted";
    this.#weigh();
  }

  /** A width from a narrow place must not become the maximum unless the person says so. */
  #weigh() {
    const { crack, edges, mmPerPx } = this;
    const gauge = Number.parseFloat(byId("gauge-here").value.replace(",", ".")) * UNITS.smallMm;
    const width = byId("by-gauge").checked ? gauge : (edges[1] - edges[0]) * (mmPerPx ?? 1);
    const read = this.stations.filter((station) => station.width !== null);
    const wider = read.filter((station) => station.width > width).length / (read.length || 1);
    const isUnderAnother = crack.spots?.some((spot) => spot.governs && spot.width_mm > width && nearestStation(this.stations, spot.at_px) !== this.station);
    byId("governs").disabled = byId("by-gauge").checked && !mmPerPx;
    if (!this.isDecided || byId("governs").disabled) byId("governs").checked = !byId("governs").disabled && wider <= MOST_WIDER && !isUnderAnother;
    byId("wider").textContent = wider > MOST_WIDER ? `The photo reads wider than this along ${Math.round(100 * wider)}% of the crack.` : "";
  }

  #save() {
    const back = this.#matrix(1).inverse();
    const edges = this.edges.map((x) => back.transformPoint({ x, y: 0 })).map(({ x, y }) => [x, y].map((each) => Number(each.toFixed(3))));
    const fields = { crack_id: this.crack.crack_id, at_px: this.place, governs: byId("governs").checked };
    queuedIn(this.node, byId("measuring-fault"), () =>
      byId("by-gauge").checked ? act("gauge", { ...fields, width_mm: typedMm(byId("gauge-here").value) }) : act("measure", { ...fields, edges_px: edges }));
  }
}

const measuring = new Measuring();

TOOLS.measure = {
  hint: "Click the place on the crack, or press Enter for its widest.",
  finish: "At its widest ⏎",
  isOnCrack: true,
  click: (place) => measuring.open(viewer.selected, place),
  run: () => measuring.open(viewer.selected, widestPlace(viewer.selected)),
};

/** Makes a spot again, with some changes. */
function actOnSpot(crack, { by, at_px, edges_px, width_mm, governs }, changes) {
  const value = by === "gauge" ? { width_mm } : { edges_px };
  return act(by === "gauge" ? "gauge" : "measure", { crack_id: crack.crack_id, at_px, governs, ...value, ...changes });
}

whenSelected.push((crack) => byId("spots").replaceChildren(...(crack?.spots ?? []).map((spot) => {
  const change = (changes) => queued(() => actOnSpot(crack, spot, changes).catch((error) => {
    select(viewer.selected);
    throw error;
  }));
  const tick = el("input", { type: "checkbox", checked: spot.governs ? "" : null, onchange: () => change({ governs: !spot.governs }) });
  const removal = { governs: false, [spot.by === "gauge" ? "width_mm" : "edges_px"]: null };
  return el("li", {},
    el("button", { class: "link", title: "Show its place", onclick: () => detail.pointAt(spot.at_px) },
      el("b", {}, widthText(spot.width_mm, spot.width_px)), ` ${WIDTH_FROM[spot.by]}`),
    el("label", { title: "It stands for the crack's maximum, and decides its grade" }, tick, "governs"),
    el("button", { "aria-label": "Remove", title: "Remove", onclick: () => change(removal) }, "✕"));
})));
