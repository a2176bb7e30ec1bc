// The scale: one way for the whole job, and what it gives each photo.

const FINEST_GRADED_MM = 0.1;
const ways = byId("ways").way;
const numbers = byId("numbers");
const rounded = (value) => Number(value.toPrecision(2));

function scaleCard(photo, check) {
  const canPick = ways.value in PICKS && check?.size_px;
  const verdict = check?.mm_per_px ? chip(`${Number(check.mm_per_px.toPrecision(3))} mm a pixel`, "good") : check && chip("No scale of its own", "", check.no_scale);
  const finest = check?.finest_visible_mm && el("span", { class: check.finest_visible_mm > FINEST_GRADED_MM ? "small caution" : "small muted" }, `Shows cracks from ${rounded(check.finest_visible_mm)} mm`);
  const parts = [thumbnail(check), el("figcaption", { class: "name", title: photo.source }, photo.source), el("div", { class: "chips" }, verdict, finest)];
  return el("figure", {}, parts, canPick && el("button", { class: "cover", "aria-label": `Mark the scale on ${photo.source}`, onclick: () => pickScale(photo, ways.value) }));
}

screens.scale = {
  notes: [],
  /** A size was typed and not yet used. Going on uses it, but never the target's size that is only offered. */
  isTyped: false,
  show() {
    const given = { ...job.photos.find((photo) => photo.scale)?.scale, ...job.scale };
    ways.value ||= Object.keys(given).find((name) => [...ways].some((way) => way.value === name)) ?? "";
    for (const [name, value] of Object.entries(job.scale)) if (numbers[name]) numbers[name].value = [value].flat()[0];
    this.draw();
    checkPhotos();
  },
  async finish() {
    if (this.isTyped && typedFields().length) await useTyped();
    const mayHold = job.has_rig || job.photos.map(checkOf).some((check) => !(check?.size_px || check?.unreadable) || check.mm_per_px);
    return (hasScale() && mayHold) || confirm("No photo has a scale, so sizes will be in pixels and nothing will be graded. Go on?");
  },
  leave() {
    Object.assign(this, { notes: [], isTyped: false });
    for (const form of [byId("ways"), numbers]) form.reset();
  },
  draw() {
    const checked = job.photos.map(checkOf).filter(Boolean), scaled = checked.filter((check) => check.mm_per_px).length;
    if (!ways.value && checked.some((check) => check.has_target)) ways.value = "marker_mm";
    numbers.hidden = !ways.value;
    for (const part of numbers.children) part.hidden = part.dataset.way !== ways.value;
    drawGrid(byId("scale"), scaleCard, ways.value);
    // Photos without the target are usual: they take their wall's scale.
    const failed = job.photos.filter((photo) => checkOf(photo)?.no_scale && !(job.scale.marker_mm && scaled && !checkOf(photo).has_target));
    const causes = failed.map((photo) => `${photo.source}: ${checkOf(photo).no_scale}`);
    byId("scale-notes").replaceChildren(...this.notes.map((text) => notice("caution", text)), causes.length ? notice("caution", `This gives no scale for ${counted(causes.length, "photo")}`, few(causes, 4)) : "");
    byId("no-scale").hidden = !hasScale() || job.has_rig;
    $("#scale footer span").textContent = job.has_rig ? "The scale comes from the stereo rig."
      : !hasScale() ? "No scale yet. Without one, sizes are in pixels and nothing is graded."
      : `Scale set in ${grouped(scaled, 0)} of ${counted(job.photos.length, "photo")}.${scaled && scaled < job.photos.length ? " Those that overlap will share it." : ""}`;
  },
};

async function setCommonScale(values) {
  const own = job.photos.filter((photo) => photo.scale).length;
  if (own && !confirm(`This removes the scale that was set on ${counted(own, "photo")}. Go on?`)) return;
  await askJob("scale", { values });
  screens.scale.isTyped = false;
  await refresh();
}

const typedFields = () => $$(":not([hidden]) > label > input", numbers);
const useTyped = () => setCommonScale(Object.fromEntries(typedFields().map((input) => [input.name, typedSize(input)])));

on("#ways", "change", () => {
  screens.scale.isTyped = false;
  screens.scale.draw();
  numbers.scrollIntoView({ block: "nearest" });
});
on("#numbers", "input", () => (screens.scale.isTyped = true));
on("#numbers", "submit", useTyped);
on("#no-scale", "click", () => setCommonScale({}));
attaches("table", ({ notes }) => {
  screens.scale.notes = notes;
  return refresh();
});
