// A picture's own pixels, painted on any canvas: for close-ups, which Leaflet does not draw.

const MOST_KEPT = 200;

class Pictures {
  #loaded = new Map();

  /** `onLoad` is called whenever a piece arrives that an earlier painting lacked. */
  constructor(onLoad) {
    this.onLoad = onLoad;
  }

  #picture(src) {
    if (!this.#loaded.has(src)) {
      if (this.#loaded.size >= MOST_KEPT) this.#loaded.delete(this.#loaded.keys().next().value);
      this.#loaded.set(src, el("img", { src, onload: () => this.onLoad() }));
    }
    const picture = this.#loaded.get(src);
    return picture.complete && picture.naturalWidth ? picture : null;
  }

  /** `matrix` takes the picture's pixels to the canvas. With `near`, from `sightAt`, a wall shows that photo's pixels. */
  paint(pen, view, matrix, width, height, near) {
    if (near) return this.paint(pen, near.photo, matrix.multiply(near.matrix.inverse()), width, height);
    const place = (name, x, y, across, down) => {
      const picture = this.#picture(viewsUrl(view.source) + name);
      if (picture) pen.drawImage(picture, x, y, across + 0.2, down + 0.2);
    };
    const back = matrix.inverse();
    const seen = L.bounds([[0, 0], [width, 0], [0, height], [width, height]].map(([x, y]) => back.transformPoint({ x, y })));
    pen.save();
    pen.setTransform(pen.getTransform().multiply(matrix).translate(-0.5, -0.5));
    pen.rect(0, 0, ...view.size);
    pen.clip();
    if (view.preview) place("preview.jpg", 0, 0, ...view.preview);
    const first = (edge) => Math.max(0, Math.floor(edge / TILE_PX));
    for (let row = first(seen.min.y); row * TILE_PX < Math.min(view.size[1], seen.max.y + 1); row++) {
      for (let column = first(seen.min.x); column * TILE_PX < Math.min(view.size[0], seen.max.x + 1); column++) {
        if (hasTile(view, `${column}_${row}`)) place(`0/${column}_${row}.jpg`, column * TILE_PX, row * TILE_PX, TILE_PX, TILE_PX);
      }
    }
    pen.restore();
  }
}

/** On a wall: how the photo that a station was read in, or else the best there, lies round it. */
function sightAt(view, { line, i }) {
  const photo = view.photos?.[line.photos?.[i]] ?? photosAt(view, line.x[i], line.y[i])[0];
  return photo?.preview ? nearPoint(photo, line.x[i], line.y[i]) : null;
}

/** The way that a line runs at a station, in radians. */
function headingAt({ line, i }) {
  const [before, after] = [Math.max(0, i - 2), Math.min(line.x.length - 1, i + 2)];
  return Math.atan2(line.y[after] - line.y[before], line.x[after] - line.x[before]);
}

function paintBar(pen, view, [x, y], zoom, height) {
  const bar = scaleBar(view, x, y, 80 / zoom);
  pen.font = `11px ${FONT}`;
  pen.fillStyle = "#fffffff0";
  pen.beginPath();
  pen.roundRect(6, height - 33, Math.max(bar.px * zoom, pen.measureText(bar.label).width) + 14, 27, 4);
  pen.fill();
  pen.fillStyle = "#17202e";
  pen.fillText(bar.label, 13, height - 19);
  pen.fillRect(13, height - 14, bar.px * zoom, 3);
}
