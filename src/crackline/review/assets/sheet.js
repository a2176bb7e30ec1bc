// A sheet of close-ups, to tick through many cracks or candidates at a glance.

const CARD_HEIGHT_PX = 204;
const OUTLINE_PX = 13;

class Sheet {
  node = byId("sheet-dialog");
  cards = [];
  pictures = new Pictures(() => (this.frame ??= requestAnimationFrame(() => this.#paint())));

  constructor() {
    byId("save-sheet").onclick = ({ detail: clicks }) => clicks > 1 || this.#save();
    byId("sheet-outlines").onchange = () => this.#paint();
    for (const [id, isCrack] of [["tick-all", true], ["tick-none", false]]) {
      byId(id).onclick = () => this.cards.forEach((card) => this.#tick(card, isCrack));
    }
    onEnter(this.node, () => this.#save());
  }

  /** Least sure first, since the false marks are among those. */
  open(marks) {
    if (!marks.length) return tell(`Every crack here is judged. ${whatIsLeft()}`);
    [this.total, this.done] = [marks.length, 0];
    byId("sheet-fault").textContent = "";
    this.node.showModal();
    this.#show([...marks].sort(leastSureFirst));
  }

  /** As many as are in sight at once, so that none is judged unseen. */
  #room() {
    const columns = getComputedStyle(byId("cards")).gridTemplateColumns.split(" ").length;
    const height = innerHeight - 24 - (this.node.offsetHeight - byId("cards").offsetHeight);
    return columns * Math.max(1, Math.floor(height / CARD_HEIGHT_PX));
  }

  #show(marks) {
    const most = this.#room();
    this.later = marks.slice(most);
    this.cards = marks.slice(0, most).map((mark) => {
      const card = { mark, canvas: el("canvas"), verdict: el("b") };
      const sizes = [lengthText(mark.length_mm, mark.length_px), mark.max_width_px && widthText(mark.max_width_mm, mark.max_width_px)];
      card.node = el("button", { class: "card", role: "checkbox", onclick: () => this.#tick(card, !card.isCrack) },
        card.canvas, el("span", {}, el("span", { class: "name" }, mark.crack_id && el("strong", {}, `${mark.crack_id} `), sizes.filter(Boolean).join(" × ")), card.verdict));
      return card;
    });
    for (const card of this.cards) this.#tick(card, Boolean(card.mark.crack_id) && card.mark.review !== "rejected");
    const noun = marks[0].crack_id ? "crack" : "candidate";
    byId("sheet-title").textContent = `${this.done + 1}–${this.done + this.cards.length} of ${counted(this.total, noun)}`;
    byId("cards").replaceChildren(...this.cards.map((card) => card.node));
    this.cards[0].node.focus();
    this.#paint();
  }

  #tick(card, isCrack) {
    card.isCrack = isCrack;
    card.node.setAttribute("aria-checked", isCrack);
    card.verdict.textContent = isCrack ? "✓ crack" : "✕ no crack";
    const kept = this.cards.filter((each) => each.isCrack).length;
    const dropped = `${card.mark.crack_id ? "reject" : "dismiss"} ${this.cards.length - kept}`;
    byId("save-sheet").textContent = `Accept ${kept}, ${dropped}${this.later.length ? ", and go on" : ""} ⏎`;
  }

  /** The whole mark if it can still be made out, and otherwise its widest part. Nothing is drawn on the mark itself. */
  #paint() {
    this.frame = null;
    for (const { mark, canvas } of this.node.open ? this.cards : []) {
      const [width, height, box] = [canvas.clientWidth, canvas.clientHeight, boxOf(mark)];
      const near = sightAt(viewer.view, nearestStation(stationsOf(mark).flat(), widestPlace(mark)));
      const fits = Math.min((width - 50) / (box.getEast() - box.getWest()), (height - 50) / (box.getNorth() - box.getSouth()));
      const zoom = Math.min(2 * (near?.fineness ?? 1), Math.max(fits, 0.35 * (near?.fineness ?? 1)));
      const middle = zoom <= fits ? [box.getCenter().lng, box.getCenter().lat] : widestPlace(mark);
      const matrix = new DOMMatrix().translate(width / 2, height / 2).scale(zoom).translate(-middle[0], -middle[1]);
      const [pen, line] = [sizedPen(canvas, width, height), new Path2D()];
      line.addPath(new Path2D(mark.lines.map((each) => `M${pointsOf(each).join("L")}`).join("")), matrix);
      const band = 2 * OUTLINE_PX + (mark.median_width_px ?? mark.mask_width_px ?? 0) * zoom;
      if (byId("sheet-outlines").checked) stroke(pen, line, "#5ef2ff", band + 2);
      pen.globalCompositeOperation = "destination-out";
      stroke(pen, line, "#000", band);
      const under = el("canvas");
      this.pictures.paint(sizedPen(under, width, height), viewer.view, matrix, width, height, near);
      pen.globalCompositeOperation = "destination-over";
      pen.drawImage(under, 0, 0, width, height);
    }
  }

  #save() {
    const { cards, later } = this;
    queuedIn(this.node, byId("sheet-fault"), async () => {
      if (cards !== this.cards) return true;  // a double click must not judge the next sheet unseen
      await judgeMany(...[true, false].map((isCrack) => cards.filter((card) => card.isCrack === isCrack).map((card) => card.mark)));
      const left = later.map((mark) => round().find((each) => each.crack_id === mark.crack_id && each.candidate_id === mark.candidate_id)).filter(Boolean);
      this.done += cards.length;
      if (left.length) this.#show(left);
      return left.length > 0;
    });
  }
}

const sheet = new Sheet();
offer("sheet", ["z"], () => sheet.open(many.chosen.length ? many.chosen : round().filter((mark) => mark.lines && isUnjudged(mark))));
offer("sheet-many", [], () => sheet.open(many.chosen));
