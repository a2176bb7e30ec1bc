// What the steps share. The server holds the truth, and the address names the job and the step, so a reload loses nothing.

const POLL_MS = 500;
const STOPPED = "Crackline has stopped. Start it again, and open this job: your work is saved.";
/** By the id of its section. Each has `show()`, and may have `leave()`, and `finish()`, which may say no to going on. */
const screens = {};
let job = null;
let step = "home";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
/** For a message that is not led by a file's name. */
const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");
const chip = (text, level = "", title) => el("span", { class: `chip ${level}`, title }, text);
const notice = (level, heading, lines = [], ...more) =>
  el("div", { class: `notice ${level}` }, el("strong", {}, heading), lines.length > 0 && el("ul", {}, lines.map((line) => el("li", {}, line))), more);
const few = (lines, most = 8) => (lines.length > most ? [...lines.slice(0, most), `and ${grouped(lines.length - most, 0)} more`] : lines);

async function ask(address, body) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  const reply = await fetch(address, body && { method: "POST", headers, body: isFile ? body : JSON.stringify(body) }).catch(() => null);
  if (!reply || reply.status === 403) throw new Error(STOPPED);
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

const jobAddress = (action, name, key = job.key) => `jobs/${key}/${action}${name ? `?name=${encodeURIComponent(name)}` : ""}`;
const askJob = (action, body, name) => ask(jobAddress(action, name), body);

function complain(message) {
  $("#trouble span").textContent = message && sentence(message);
  byId("trouble").hidden = !message;
}

/** An event's handler whose failure is shown. A button rests until it ends, so that a double click acts once. */
function handler(action) {
  return async (event) => {
    if (event.type === "submit") event.preventDefault();
    const button = event.submitter ?? (event.type === "click" && event.target.closest("button"));
    if (button?.ariaBusy) return;
    if (button) button.ariaBusy = "true";
    if (event.type !== "change") complain("");
    try {
      await action(event);
    } catch (error) {
      complain(error.message);
    } finally {
      if (button) button.ariaBusy = null;
    }
  };
}
const on = (selector, type, action) => $$(selector).forEach((node) => node.addEventListener(type, handler(action)));

/** A button that asks for one small file, and sends it. */
function attaches(kind, then) {
  on(`#choose-${kind}`, "click", () => byId(kind).click());
  on(`#${kind}`, "change", async ({ target }) => {
    const [file] = target.files, megabytes = (bytes) => `${grouped(bytes / 1e6, 0)} MB`;
    target.value = "";
    if (!file) return;
    if (file.size > DATA.most_attached_bytes) throw new Error(`${file.name}: ${megabytes(file.size)} is over the limit of ${megabytes(DATA.most_attached_bytes)}`);
    await then(await askJob(kind, file, file.name));
  });
}

const isWorking = () => job?.work?.status === "running";
const hasScale = () => job.has_rig || Object.keys(job.scale).length > 0 || job.photos.some((photo) => photo.scale);
const isInspected = () => job.has_begun && !job.needs_run;
const go = (next, key = job.key) => (location.hash = `${key}/${next}`);

/** Read the job again, and show the step that the address names. */
async function refresh() {
  const hash = location.hash, [key, wanted] = hash.slice(1).split("/");
  await framesSettled();
  const fresh = key ? await ask(jobAddress("state", "", encodeURIComponent(key))).catch((error) => error) : null;
  if (hash !== location.hash) return;
  if (fresh instanceof Error) {
    complain(fresh.message);
    if (fresh.message !== STOPPED) location.hash = "";
    return;
  }
  const isOther = fresh?.key !== job?.key;
  job = fresh;
  const open = job ? openSteps() : ["home"];
  const next = open.includes(wanted) ? wanted : !job ? "home" : job.has_begun || isWorking() ? "inspect" : "photos";
  if (next !== step || isOther) screens[step].leave?.();
  step = next;
  if (job) history.replaceState(null, "", `#${job.key}/${step}`);
  showFrame(open);
  followWork();
  await screens[step].show();
}

function openSteps() {
  const later = isInspected() ? ["review", "compare", "download"] : [];
  return ["photos", ...(job.photos.length ? ["scale"] : []), ...(job.photos.length || job.has_begun ? ["inspect"] : []), ...later];
}

function showFrame(open) {
  document.title = job ? `${job.title} · Crackline` : "Crackline";
  byId("job-title").textContent = job?.title ?? "";
  byId("steps").hidden = !job;
  for (const link of $$("#steps a")) {
    if (open.includes(link.dataset.step)) link.href = `#${job.key}/${link.dataset.step}`;
    else link.removeAttribute("href");
    link.ariaCurrent = link.dataset.step === step ? "step" : null;
  }
  for (const button of $$("[data-go]")) button.disabled = !open.includes(button.dataset.go);
  for (const section of $$("main > section")) section.hidden = section.id !== step;
}

function timeLeft(seconds) {
  if (seconds == null) return "";
  if (seconds < 55) return `about ${Math.max(5, 5 * Math.round(seconds / 5))} seconds left`;
  return seconds < 5400 ? `about ${counted(Math.round(seconds / 60), "minute")} left` : `about ${(seconds / 3600).toFixed(1)} hours left`;
}

function showProgress(name, done = 0, total = 0, noun = "photo", left = "") {
  byId("work").hidden = !name;
  byId("work-name").textContent = name;
  const count = [`${grouped(done, 0)} of ${counted(total, noun)}`, left].filter(Boolean).join(", ");
  byId("work-left").textContent = !total ? "Starting…" : done < total ? count : "Finishing…";
  if (done < total) $("#work progress").value = done / total;
  else $("#work progress").removeAttribute("value");
}

let polling = null;

function followWork() {
  clearTimeout(polling);
  if (!isWorking()) return void (uploading || showProgress(""));
  const { key, work } = job, isJoining = work.kind === "inspect" && work.stage > 1;
  const names = { inspect: isJoining ? "Joining the photos" : "Finding cracks", copy: "Copying photos", compare: "Comparing" };
  showProgress(names[work.kind], work.done, work.total, work.kind === "copy" || (!isJoining && work.total === job.photos.length) ? "photo" : "step", timeLeft(work.seconds_left));
  polling = setTimeout(async () => {
    try {
      const now = await askJob("work");
      if (job?.key !== key) return;
      job.work = now;
      if (isWorking()) return followWork();
      if (now.error && (step !== "inspect" || now.kind !== "inspect")) complain(now.error);
      await refresh();
    } catch (error) {
      showProgress("");
      complain(error.message);
    }
  }, POLL_MS);
}
