// Choosing many cracks or candidates, by lasso and by size, to judge them at once.

const MOSTLY_INSIDE = 0.5;
const LIMITS = {
  confidence: (mark, text) => mark.confidence < Number(text.replace(",", ".")),
  length: (mark, text) => isUnder(mark.length_mm, mark.length_px, text),
  width: (mark, text) => isUnder(mark.max_width_mm, mark.max_width_px, text),
};

/** In pixels where the picture has no scale. A size that is not known is under nothing. */
const isUnder = (mm, px, text) => (state.scale ? mm != null && mm < typedMm(text) : px < Number(text.replace(",", ".")));

class Many {
  loops = [];
  /** Clicks overrule the lasso and the limits. */
  clicked = new Map();
  chosen = [];
  /** The other pictures with their cracks' sizes, once asked for, and those of them with the cracks that are chosen. */
  others = [];
  elsewhere = [];

  constructor() {
    const { node, map } = viewer;
    const place = (event) => (({ lng, lat }) => [lng, lat])(map.mouseEventToLatLng(event));
    node.addEventListener("pointerdown", (event) => {
      this.drawn = toolbox.name === "many" && event.isPrimary && !event.button && !event.target.closest(".leaflet-control") ? [place(event)] : null;
    });
    addEventListener("pointermove", (event) => this.drawn?.push(place(event)) && viewer.paint());
    addEventListener("pointerup", () => {
      const [loop, zoom] = [this.drawn ?? [], 2 ** map.getZoom()];
      this.drawn = null;
      this.hasJustDrawn = loop.some((point) => distance(point, loop[0]) * zoom > PICK_PX);
      if (this.hasJustDrawn) this.loops.push(loop);
      if (loop.length) this.update();
    });
    byId("many-panel").oninput = () => this.update();
    byId("everywhere").onchange = ({ target }) => queued(async () => {
      this.others = target.checked ? (await ask("api/cracks")).filter((each) => each.source !== input.source) : [];
      this.update();
    });
    byId("choose-all").onclick = () => this.#only(new Map(this.#offered().map((mark) => [mark, true])));
    byId("choose-none").onclick = () => this.#only(new Map());
  }

  #only(clicked) {
    for (const name of Object.keys(LIMITS)) byId(`under-${name}`).value = "";
    Object.assign(this, { loops: [], clicked });
    this.update();
  }

  enter(isOn) {
    byId("many-panel").hidden = !isOn;
    byId("detail").hidden = byId("actions").hidden = isOn;
    viewer.map.dragging[isOn ? "disable" : "enable"]();
    viewer.node.classList.toggle("lassoing", isOn);
    Object.assign(this, { loops: [], clicked: new Map(), chosen: [], others: [], elsewhere: [] });
    if (!isOn) return;
    viewer.select(null);
    for (const unit of document.querySelectorAll("#many-panel .unit")) unit.textContent = state.scale ? UNITS.small : "px";
    byId("under-width").parentNode.hidden = viewer.showsCandidates;
    byId("everywhere").checked = false;
    byId("everywhere").parentNode.hidden = viewer.showsCandidates || inputs.length < 2;
    byId("reject-many").firstChild.textContent = viewer.showsCandidates ? "Dismiss " : "Reject ";
    this.update();
  }

  toggle(mark) {
    if (this.hasJustDrawn || !mark?.lines || Boolean(mark.candidate_id) !== viewer.showsCandidates) return;
    this.clicked.set(mark, !this.chosen.includes(mark));
    this.update();
  }

  #offered() {
    return round().filter((mark) => mark.lines && (byId("judged-too").checked || isUnjudged(mark)));
  }

  #isInLoops(mark) {
    const points = mark.lines.flatMap(pointsOf);
    return points.filter((point) => this.loops.some((ring) => isInArea({ rings: [ring] }, ...point))).length > MOSTLY_INSIDE * points.length;
  }

  update() {
    const limits = Object.keys(LIMITS).map((name) => [name, byId(`under-${name}`)])
      .filter(([, field]) => field.value.trim() && !field.parentNode.hidden);
    const isWithin = (mark) => limits.every(([name, { value }]) => LIMITS[name](mark, value));
    const isOpen = (picture, mark) => byId("judged-too").checked || (!picture.checked && isUnjudged(mark));
    let found = [];
    this.elsewhere = [];
    try {
      found = this.#offered().filter((mark) => (this.loops.length ? this.#isInLoops(mark) : limits.length) && isWithin(mark));
      this.elsewhere = (limits.length ? this.others : [])
        .map((picture) => ({ ...picture, cracks: picture.cracks.filter((mark) => isOpen(picture, mark) && isWithin(mark)) }))
        .filter((picture) => picture.cracks.length);
    } catch {
      // A limit that is still being typed chooses nothing.
    }
    this.chosen = [...new Set([...found, ...this.clicked.keys()])].filter((mark) => this.clicked.get(mark) ?? true);
    this.#count();
    viewer.paint();
  }

  /** Each picture that has chosen cracks, the open one first. */
  get pictures() {
    return [{ source: input.source, revision: state.revision, cracks: this.chosen }, ...this.elsewhere].filter((each) => each.cracks.length);
  }

  #count() {
    const all = this.pictures.flatMap(({ source, cracks }) => cracks.map((mark) => ({ ...mark, source })));
    const [widest] = all.filter((mark) => mark.max_width_px).sort((a, b) => (b.max_width_mm ?? 0) - (a.max_width_mm ?? 0) || b.max_width_px - a.max_width_px);
    const isAcross = this.elsewhere.length > 0;
    byId("many-count").textContent =
      `${counted(all.length, viewer.showsCandidates ? "candidate" : "crack")} chosen${isAcross ? `, in ${counted(this.pictures.length, "picture")}` : ""}`;
    byId("many-widest").textContent = !widest ? ""
      : `The widest is crack ${widest.crack_id}${isAcross ? ` of ${widest.source}` : ""}, at ${widthText(widest.max_width_mm, widest.max_width_px)}.`;
    for (const id of ["accept-many", "reject-many"]) byId(id).disabled = !all.length;
    byId("sheet-many").disabled = isAcross || !all.length;
  }

  paint(pen, at) {
    paintChosen(pen, at, this.chosen.flatMap((mark) => mark.lines.map(pointsOf)));
    const loops = ringsPath([...this.loops, this.drawn ?? []], at);
    pen.fillStyle = "#5ef2ff1f";
    pen.fill(loops);
    stroke(pen, loops, "#17202e", 3);
    stroke(pen, loops, "#5ef2ff", 1.2, [5, 4]);
  }
}

/** One edit for each, which are undone together. */
async function judgeMany(kept, dropped) {
  const ids = (marks, name) => marks.map((mark) => mark[name]).filter(Boolean);
  const verdicts = {
    accept: ids(kept, "crack_id"), reject: ids(dropped, "crack_id"), add: ids(kept, "candidate_id"), dismiss: ids(dropped, "candidate_id"),
  };
  await act("judge", { verdicts });
  select(round().find(isUnjudged));
  tell(`${steps(state.edits).at(-1).description}. U undoes it.`);
}

/** The step is made in the first of these pictures, so that Undo finds it there. */
async function judgeAcross(action, pictures) {
  const [first, ...others] = pictures.map(({ source, revision, cracks }) =>
    ({ source, revision, action: "judge", verdicts: { [action]: cracks.map((mark) => mark.crack_id) } }));
  const cracks = counted(pictures.flatMap((each) => each.cracks).length, "crack"), where = counted(pictures.length, "picture");
  if (first.source !== input.source) await openInput(inputs.find((each) => each.source === first.source));
  tell(`Judging ${cracks} in ${where}…`);
  await act("judge", { ...first, others });
  select(round().find(isUnjudged));
  tell(`${action === "accept" ? "Accepted" : "Rejected"} ${cracks} in ${where}. U undoes it.`);
}

const many = new Many();

TOOLS.many = {
  hint: "Drag round marks, or set limits. A click adds or removes one, and the arrows move the picture.",
  finish: "Done ⏎",
  enter: (isOn) => many.enter(isOn),
  click: (_, mark) => many.toggle(mark),
  judge(action) {
    if (many.elsewhere.length) return judgeAcross(action, many.pictures);
    return many.chosen.length && (action === "accept" ? judgeMany(many.chosen, []) : judgeMany([], many.chosen));
  },
  paint: (pen, at) => many.paint(pen, at),
  run: () => choose("select"),
};
offer("many", ["l"], () => choose("many"));
for (const action of ["accept", "reject"]) offer(`${action}-many`, [], () => judge(action));
