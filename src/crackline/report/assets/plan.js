// A tunnel's plan, in the viewer. Its pixels are millimetres: x is the chainage, and y runs down from the crown.

const LEAST_PICTURE_PX = 40;
const MOST_PICTURES = 60;

/** `onOpen` gets the source that was clicked, and the crack or the area if there was one. */
function showPlan(node, parts, onOpen) {
  const viewer = new Viewer(node);
  const { map } = viewer;
  const hourMm = parts[0].hour_mm;
  const cracks = parts.flatMap((part) => {
    const numbered = new Map();
    for (const [number, index, points] of part.lines_mm) {
      if (!numbered.has(number)) numbered.set(number, { source: part.source, crack_id: number, lines: [] });
      numbered.get(number).lines.push({ x: points.map(([x]) => x), y: points.map(([, y]) => -y), stretches: [[index, 0, points.length - 1]], unread: [] });
    }
    return [...numbered.values()];
  });
  const areas = parts.flatMap(({ source, areas_mm: own }) => own.map(([number, kind, polygons]) =>
    ({ source, area_id: number, look: lookOf(kind), rings: polygons.flat().map((ring) => ring.map(([x, y]) => [x, -y])) })));
  for (const part of parts) {
    part.rings = part.covered_mm.flat().map((ring) => ring.map(([x, y]) => [x, -y]));
    part.box = L.latLngBounds(part.rings.flat().map(([x, y]) => [y, x]));
  }
  const whole = parts.reduce((box, part) => box.extend(part.box), L.latLngBounds([]));
  viewer.showsLabels = false;
  viewer.show({ source: "", size: [1, 1], scale: { mm_per_px: [[1]], even: true }, excluded: [], unmatched: [], cracks, areas });
  viewer.say("");
  map.options.minZoom = -20;
  map.fitBounds(whole, { padding: [45, 45], animate: false });
  map.options.minZoom = Math.min(map.getZoom(), Math.log2(map.getSize().y / Math.abs(14 * hourMm))) - 0.5;

  const pictures = el("div", { class: "pictures" });
  node.append(pictures);

  /** Only those that are large enough to see are loaded, so that a long tunnel opens at once. */
  function placePictures(seen, at, zoom) {
    const [left, top] = at(0, 0);
    const wanted = seen.filter(({ box }) => Math.max(box.getEast() - box.getWest(), box.getNorth() - box.getSouth()) * zoom > LEAST_PICTURE_PX);
    pictures.replaceChildren(...wanted.slice(0, MOST_PICTURES).map((part) => {
      const [[a, b, c], [d, e, f], [g, h, i]] = part.from_picture;
      const onScreen = (x, y, w) => [zoom * x + left * w, top * w - zoom * y, 0, w];
      part.picture ??= el("img", { src: `${viewsUrl(part.source)}preview.jpg`, alt: "", width: part.size_px[0], height: part.size_px[1] });
      part.picture.style.transform = `matrix3d(${[onScreen(a, d, g), onScreen(b, e, h), 0, 0, 1, 0, onScreen(c, f, i)].flat()})`;
      part.holder ??= el("div", {}, part.picture);
      const outline = part.rings.map((ring) => `M${ring.map((point) => at(...point).map((place) => place.toFixed(1))).join("L")}Z`);
      part.holder.style.clipPath = `path(evenodd, "${outline.join("")}")`;
      return part.holder;
    }));
  }

  viewer.onPaint = (pen, at) => {
    const [zoom, bounds, size] = [2 ** map.getZoom(), map.getBounds(), map.getSize()];
    const seen = parts.filter(({ box }) => box.intersects(bounds));
    placePictures(seen, at, zoom);
    const multiples = (step, from, to) => Array.from({ length: Math.floor(to / step) - Math.ceil(from / step) + 1 }, (_, i) => (Math.ceil(from / step) + i) * step);
    const hourPx = Math.abs(hourMm) * zoom;
    const hourStep = [1 / 60, 1 / 12, 0.25, 0.5, 1, 3].find((step) => step * hourPx > 32) ?? 6;
    const rules = new Path2D();
    pen.font = `11px ${FONT}`;
    pen.fillStyle = "#cdd6e3";
    for (const y of multiples(hourStep * Math.abs(hourMm), bounds.getSouth(), bounds.getNorth())) {
      if (Math.abs(y / hourMm) > 6.001 && (y < whole.getSouth() || y > whole.getNorth())) continue;
      rules.addPath(new Path2D(`M0,${at(0, y)[1]}H${size.x}`));
      pen.fillText(clockText(-y / hourMm), size.x - 40, at(0, y)[1] - 4);
    }
    for (const x of multiples(roundStep(200 / zoom), bounds.getWest(), bounds.getEast())) {
      rules.addPath(new Path2D(`M${at(x, 0)[0]},0V${size.y}`));
      pen.fillText(`${Number((x / 1000).toFixed(3))} m`, at(x, 0)[0] + 4, 14);
    }
    stroke(pen, rules, "#ffffff30", 1);
    stroke(pen, ringsPath(seen.flatMap((part) => part.rings), at), WALL_COLOURS.photo, 1);
    const taken = [];
    for (const { source, box } of seen.slice(0, MOST_LABELS)) {
      const [x, y] = at(box.getWest(), box.getSouth());
      paintLabel(pen, source, [x, y - 19], "#0f766e", taken);
    }
  };
  viewer.onPick = (mark, [x, y]) => {
    const source = mark?.source ?? parts.findLast(({ box }) => box.contains([y, x]))?.source;
    if (source !== undefined) onOpen(source, mark);
  };
  return viewer;
}
