// Taking photos in, and the quick check of each.

const AT_ONCE = 200;
/** Left beside photos by cameras and desktops. Nobody meant to drop these. */
const CLUTTER = /(^|\/)(\.|thumbs\.db$|desktop\.ini$)/i;
const checks = new Map();
let checking = false;
let uploading = null;

const checkKey = (photo) => JSON.stringify([job.key, photo.source, photo.scale, job.scale]);
const checkOf = (photo) => checks.get(checkKey(photo));
const showsPhotos = () => step === "photos" || step === "scale";

/** Goes on for as long as a step shows the photos. */
async function checkPhotos() {
  if (checking) return;
  checking = true;
  try {
    while (showsPhotos()) {
      const waiting = new Map(job.photos.filter((photo) => !checkOf(photo)).slice(0, AT_ONCE).map((photo) => [photo.source, checkKey(photo)]));
      if (!waiting.size) break;
      for (const [source, check] of Object.entries(await askJob("checks", { sources: [...waiting.keys()] }))) checks.set(waiting.get(source), check);
      if (showsPhotos()) screens[step].draw();
    }
  } catch (error) {
    complain(error.message);
  } finally {
    checking = false;
  }
}

const thumbnail = (check) => (check?.thumbnail
  ? el("img", { src: `data:image/jpeg;base64,${check.thumbnail}`, alt: "" })
  : el("span", { class: "blank" }, !check ? "Checking…" : check.unreadable ? "Unreadable" : "No preview"));

/** Only the cards that differ are made again, since a survey has thousands and a click may be under way on one. */
function drawGrid(section, card, variant) {
  const grid = $(".grid", section);
  job.photos.forEach((photo, index) => {
    const drawn = JSON.stringify([checkKey(photo), Boolean(checkOf(photo)), variant]), old = grid.children[index];
    if (old?.drawn === drawn) return;
    const fresh = Object.assign(card(photo, checkOf(photo)), { drawn });
    old ? old.replaceWith(fresh) : grid.append(fresh);
  });
  while (grid.children.length > job.photos.length) grid.lastChild.remove();
}

function photoCard(photo, check) {
  const remove = handler(async () => {
    await askJob("remove", { source: photo.source });
    for (const key of checks.keys()) if (JSON.parse(key)[1] === photo.source) checks.delete(key);  // a retake may get its name
    await refresh();
  });
  const verdicts = !check ? [] : check.unreadable ? [chip("Unreadable", "fault")] : check.faults.map((fault) => chip(fault.label, "caution", fault.text));
  return el("figure", {}, thumbnail(check), el("figcaption", { class: "name", title: photo.source }, photo.source),
    el("div", { class: "chips" }, verdicts.length ? verdicts : check?.size_px && chip("Good", "good"), check?.has_target && chip("Target")),
    photo.is_copy && el("button", { class: "remove", "aria-label": `Remove ${photo.source}`, title: "Remove from the job", onclick: remove }, "×"));
}

screens.photos = {
  show() {
    this.draw();
    checkPhotos();
  },
  leave: () => byId("refused").replaceChildren(),
  draw() {
    drawGrid(byId("photos"), photoCard);
    const checked = job.photos.filter(checkOf), said = (photo, text) => `${photo.source}: ${text}`;
    const unread = checked.filter((photo) => checkOf(photo).unreadable).map((photo) => said(photo, checkOf(photo).unreadable));
    const poor = checked.filter((photo) => checkOf(photo).faults.length).map((photo) => said(photo, checkOf(photo).faults.map((fault) => fault.text).join(" ")));
    const uncopied = job.work?.kind === "copy" ? job.work.notes : [];
    byId("retake").replaceChildren(...[
      ...[...job.troubles, ...uncopied].map((text) => notice("fault", text)),
      unread.length && notice("fault", `${counted(unread.length, "file")} cannot be read`, few(unread)),
      poor.length && notice("caution", `Take ${counted(poor.length, "photo")} again if you can`, few(poor)),
    ].filter(Boolean));
    byId("remove-all").hidden = !job.photos.length && !job.troubles.length;
    byId("drop").classList.toggle("roomy", !job.photos.length);
    const waiting = job.photos.length - checked.length;
    $("#photos footer span").textContent = counted(job.photos.length, "photo") + (waiting ? `, ${grouped(waiting, 0)} still to check` : "");
  },
};

/** `named` holds pairs of a path and a file. One that is refused stops no other. */
async function upload(named) {
  if (uploading) throw new Error("wait until the other photos are in");
  const { key } = job, files = named.filter(([name]) => !CLUTTER.test(name)), refused = [];
  uploading = { isStopped: false };
  try {
    for (const [done, [name, file]] of files.entries()) {
      if (uploading.isStopped) break;
      showProgress("Copying photos", done, files.length);
      const refusal = await ask(jobAddress("admit", "", key), { name, size_bytes: file.size });
      if (refusal) refused.push(refusal);
      else await ask(jobAddress("photo", name, key), file).catch((error) => refused.push(error.message === STOPPED ? `${name}: it could not be sent` : error.message));
    }
  } finally {
    uploading = null;
    showProgress("");
    byId("refused").replaceChildren(refused.length ? notice("fault", `${counted(refused.length, "file")} not added`, few(refused)) : "");
    await refresh();
  }
}

async function filesBelow(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader(), found = [];
  for (;;) {  // a reader gives a hundred at a time
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return found;
    for (const child of batch) found.push(...(await filesBelow(child)));
  }
}

on("#choose-files", "click", () => byId("files").click());
on("#files", "change", async ({ target }) => {
  const named = [...target.files].map((file) => [file.name, file]);
  target.value = "";
  await upload(named);
});
on("#choose-folder", "click", async () => {
  const path = await chooseFolder({ isJob: false });
  if (!path) return;
  await askJob("folder", { path, is_copied: $("#copy-choice input").checked });
  await refresh();
});
on("#remove-all", "click", async () => {
  if (!confirm("Take every photo, and its results, out of this job? No file is deleted.")) return;
  await askJob("remove-all", {});
  checks.clear();
  await refresh();
});

// Anywhere on the page, or the browser would leave it to show the photo.
addEventListener("dragover", (event) => {
  event.preventDefault();
  byId("drop").classList.add("over");
});
for (const type of ["dragleave", "drop"]) addEventListener(type, () => byId("drop").classList.remove("over"));
addEventListener("drop", handler(async (event) => {
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  if (!items.length) return;
  event.preventDefault();
  if (step !== "photos") throw new Error(job ? "drop photos on the first step, Photos" : "start a job first, and then drop its photos");
  const found = items.map((item) => (item.webkitGetAsEntry() ? filesBelow(item.webkitGetAsEntry()) : [[item.getAsFile().name, item.getAsFile()]]));
  await upload((await Promise.all(found)).flat());
}));
addEventListener("beforeunload", (event) => uploading && event.preventDefault());
