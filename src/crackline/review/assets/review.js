// The review page. The server holds the truth: each edit is sent at once, and the page shows what comes back.

const PAN_PX = 80;
const FINE_PAN_PX = 4;
const TYPED = ["gauge", "note", "cause", "element"];

const inputs = DATA.inputs.filter((input) => input.status !== "failed");
const viewer = Object.assign(new Viewer(byId("viewer"), byId("lines")), { showsEdits: true });
const detail = new Detail(byId("detail"), viewer);
const toolbox = new Toolbox(viewer);
const saving = new Saving((draft) => queued(() => retry(draft)), (draft) => queued(() => discard(draft)));
let input = null;
let state = null;
let order = [];
let ranking = worstFirst;
/** The pictures that were edited, last one last, so that Undo reaches back past a change of picture. */
const edited = [];
let queue = Promise.resolve();
let waiting = 0;

/** Each tool's file adds what it must do when the selection changes. */
const whenSelected = [];

const isUnjudged = (crack) => !crack.is_small && [undefined, "trimmed", "split"].includes(crack.review);
/** Tells a crack or an area from the others of its picture. */
const keyOf = (mark) => (mark?.area_id ? `area ${mark.area_id}` : mark?.crack_id);
const isArea = (mark) => Boolean(mark.area_id);
const areasLast = (a, b) => isArea(a) - isArea(b) || (isArea(a) && ranking === worstFirst ? largestFirst : ranking)(a, b);

/** Actions run one after another, so that quick keys act on what the one before left. */
function queued(action) {
  waiting += 1;
  saving.isWorking = true;
  saving.show();
  queue = queue.then(action).then(() => false, (error) => {
    tell(error.message, true);
    return true;
  }).then((hasLastFailed) => {
    Object.assign(saving, { hasLastFailed, isWorking: --waiting > 0 });
    saving.show();
  });
}

function onEnter(dialog, action) {
  dialog.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.target.matches("button:not([role])")) return;
    event.preventDefault();
    if (!event.repeat) action();
  });
}

/** From a dialog, which closes unless the action fails or returns true. */
function queuedIn(dialog, faultNode, action) {
  queued(async () => {
    if (!dialog.open) return;
    faultNode.textContent = "";
    try {
      if ((await action()) !== true) dialog.close();
    } catch (error) {
      faultNode.textContent = error.message;
      throw error;
    }
  });
}

const STOPPED = window === top
  ? `crackline review has stopped. Start it again with --port ${location.port}, and go on here. Earlier edits are kept.`
  : "Crackline has stopped. Start it again, and open this job. Earlier edits are kept.";

async function ask(address, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const { status, answer } = await fetch(address, options)
    .then(async (reply) => ({ status: reply.status, answer: await reply.json() }))
    .catch(() => ({ answer: { error: STOPPED } }));
  if (status === 200) return answer;
  if (body && status !== 400) saving.fault = answer.error;  // a refused edit is not a lost one
  if (status === 409) await openInput(input);
  throw new Error(answer.error);
}

let checking = Promise.resolve();
let checks = 0;

/** Outside the queue, since the tables of a large survey take seconds. Quick edits share one request. */
function checkTables() {
  const own = ++checks;
  checking = checking.then(async () => {
    if (own !== checks) return;
    saving.tables = await ask("api/tables").catch((error) => ({ ...saving.tables, faults: [error.message] }));
    saving.show();
  });
}

function tell(text, isFault = false) {
  byId("hint").textContent = byId("hint").title = text;
  byId("hint").className = isFault ? "fault" : "";
}

function hint() {
  const overlaps = state.overlaps.length ? [`Seems to overlap ${state.overlaps.join(", ")}.`] : [];
  const scale = state.scale ? `${Number(state.scale.mm_per_px.toPrecision(3))} mm per pixel (${state.scale.source}).` : "";
  tell(toolbox.tool.hint ?? [scale, ...overlaps, ...state.warnings].join(" "));
}

async function openInput(wanted) {
  const loaded = await ask(`api/state?source=${encodeURIComponent(wanted.source)}`);
  input = wanted;
  order = [];
  viewer.showsCandidates = false;
  for (const dialog of document.querySelectorAll("dialog.tool")) dialog.close();
  history.replaceState(null, "", `#${encodeURIComponent(input.source)}`);
  toolbox.choose("select");
  show(loaded);
  select(order.find(isUnjudged));
}

function show(shown) {
  const earlier = new Map(order.map((mark, place) => [keyOf(mark), place]));
  const place = (mark) => earlier.get(keyOf(mark)) ?? earlier.size;
  state = shown;
  // A crack keeps its place in the round when it is rejected, although it then has no grade.
  order = [...state.view.cracks, ...state.view.areas].sort((a, b) => place(a) - place(b) || areasLast(a, b));
  viewer.showsCandidates &&= state.view.candidates.length > 0;
  viewer.show(state.view);
  byId("candidate-count").textContent = counted(state.view.candidates.length, "candidate");
  byId("photos").hidden = !state.view.photos;
  byId("candidates").hidden = !state.view.candidates.length;
  byId("candidates").setAttribute("aria-pressed", viewer.showsCandidates);
  Object.assign(input, {
    cracks: state.view.cracks.filter((crack) => crack.review !== "rejected" && !crack.is_small).length, element: state.element, checked: state.checked,
    areas: state.view.areas.filter((area) => area.review !== "rejected").length,
    edits: state.edits.length, unmatched_edits: state.edits.filter((edit) => !edit.applied).length,
  });
  byId("inputs").children[inputs.indexOf(input)].replaceWith(inputRow(input));
  markCurrent(byId("inputs"), inputs.indexOf(input));
  byId("history").replaceChildren(...steps(state.edits).map((edit) =>
    el("li", { class: edit.applied ? null : "lost", title: new Date(edit.made).toLocaleString() },
      edit.description, !edit.applied && ` (no longer matches ${edit.action.endsWith("area") ? "an area" : "a crack"})`)).reverse());
  byId("elements").replaceChildren(...[...new Set(inputs.map((each) => each.element))].filter(Boolean).map((name) => el("option", {}, name)));
  const judged = (marks, noun) => `${marks.length - marks.filter(isUnjudged).length} of ${counted(marks.length, noun)}`;
  byId("progress").textContent =
    `${inputs.filter((each) => each.checked).length} of ${counted(inputs.length, "picture")} checked · ` +
    `${judged(state.view.cracks, "crack")}${state.view.areas.length ? ` and ${judged(state.view.areas, "area")}` : ""} judged here`;
  byId("undo").disabled = !state.edits.length && !edited.length;
  byId("redo").disabled = !state.can_redo;
  hint();
}

/** Edits that were made at once are one step. Any of them that no longer matches is listed by itself. */
function steps(edits) {
  const batches = new Map();
  for (const edit of edits) {
    const key = (edit.applied && edit.batch) || edit;
    if (batches.has(key)) batches.get(key).push(edit);
    else batches.set(key, [edit]);
  }
  const words = { accept: ["accepted", "crack"], reject: ["rejected", "crack"], add: ["accepted", "candidate"], dismiss: ["dismissed", "candidate"] };
  return [...batches.values()].map((batch) => {
    const text = Object.entries(words).map(([action, said]) => [batch.filter((edit) => edit.action === action).length, ...said])
      .filter(([number]) => number).map(([number, verb, noun]) => `${verb} ${counted(number, noun)}`).join(" and ");
    const said = batch.length > 1 ? text[0].toUpperCase() + text.slice(1) : batch[0].description;
    return { ...batch[0], description: isAcross(batch[0]) ? `${said}, with those of other pictures` : said };
  });
}

/** It was made with edits in other pictures. */
const isAcross = (edit) => Boolean(edit?.batch.startsWith("job-"));

/** The other pictures' rows. Outside the queue, since it waits for the tables, whose faults `checkTables` shows. */
async function recount() {
  const fresh = new Map((await ask("api/inputs").catch(() => [])).map((each) => [each.source, each]));
  for (const [at, each] of inputs.entries()) {
    if (each !== input) byId("inputs").children[at].replaceWith(inputRow(Object.assign(each, fresh.get(each.source))));
  }
}

function inputRow(each) {
  const mark = each.unmatched_edits ? chip("unmatched", "#a21caf") : each.checked ? chip("checked", "#1d5fd1") : each.edits > 0 && chip("edited");
  return listRow(
    () => queued(() => openInput(each)),
    el("span", { class: "name", title: each.source }, each.source),
    mark || el("span", { class: "muted" }, counted(each.cracks, "crack"), each.areas > 0 && `, ${counted(each.areas, "area")}`),
  );
}

function select(crack, approach = false) {
  viewer.select(crack ?? null, approach);
  if (crack) detail.show(crack);
  else detail.clear(order.length ? `Click a crack${state.view.areas.length ? " or an area" : ""}, or press J.` : `No cracks were found here. ${whatIsLeft()}`);
  for (const id of ["accept", "reject"]) byId(id).disabled = !crack;
  byId("gauge").disabled = byId("cause").disabled = !crack?.crack_id;
  for (const id of ["grow", "cut", "kind-label"]) byId(id).hidden = !crack?.area_id;
  for (const id of ["grow", "cut"]) byId(id).disabled = crack?.review === "rejected";
  byId("gauge-label").hidden = byId("cause-label").hidden = Boolean(crack?.area_id);
  if (crack?.area_id) showKind(byId("kind"), crack.kind);
  else if (toolbox.name === "cut") choose("select");
  byId("note").disabled = Boolean(crack?.candidate_id);
  byId("reject").firstChild.textContent = crack?.candidate_id ? "Dismiss " : "Reject ";
  const stored = { gauge: typedText(crack?.gauge_mm), note: (crack ?? state).note, cause: crack?.cause, element: state.element };
  for (const [id, value = ""] of Object.entries(stored)) {
    const field = byId(id);
    const isBeingTyped = field === document.activeElement && field.value !== field.defaultValue;
    field.defaultValue = value;
    if (!isBeingTyped) field.value = saving.typed(placeOf(id)) ?? value;
  }
  byId("note-label").textContent = crack ? "Note" : "Picture note";
  for (const follow of whenSelected) follow(crack);
}

function whatIsLeft() {
  const { length } = state.view.candidates;
  return length ? `Press M to look at ${counted(length, "candidate")}.` : "Press D to draw any that were missed, or Enter if there are none.";
}

/** What J and K go through. */
const round = () => (viewer.showsCandidates ? state.view.candidates : order);

function showCandidates(isShown, wanted) {
  viewer.showsCandidates = isShown;
  toolbox.choose("select");
  show(state);
  select(wanted ?? round().find(isUnjudged), true);
  if (viewer.showsCandidates) tell("A accepts a candidate, R dismisses it, and M goes back to the cracks.");
}

const markKeyed = (key) => order.find((mark) => keyOf(mark) === key);
const sizeOf = (mark) => mark.area_px ?? mark.length_px;

/** Selects the crack or area that the edit made or changed in size, or else the one that was selected. */
async function act(action, fields = {}) {
  const before = new Map(order.map((mark) => [keyOf(mark), sizeOf(mark)]));
  const selected = keyOf(viewer.selected);
  const answer = await ask("api/act", { source: input.source, revision: state.revision, action, ...fields });
  saving.fault = "";
  checkTables();
  if (isAcross((action === "undo" ? state : answer).edits.at(-1)) && ["judge", "undo", "redo"].includes(action)) recount();
  if (action !== "undo" && action !== "minimum") edited.push(input);
  toolbox.choose("select");
  show(answer);
  const drawn = ["draw", "add", "join", "draw area", "relabel area"].includes(action) && order.find((mark) => before.get(keyOf(mark)) !== sizeOf(mark));
  select(drawn || markKeyed(selected));
  if ((action === "draw" && !drawn) || ["leave out", "delete", "split", "join"].includes(action)) tell(`${state.edits.at(-1).description}.`);
  if (action === "draw" && drawn && drawn.max_width_px == null) tell("No dark line stands out there. The line is kept as you drew it, without a width.");
}

function placeOf(field) {
  const { crack_id, area_id, length_px } = (field !== "element" && viewer.selected) || {};
  return { source: input.source, crack_id, area_id, length_px, field };
}

/** An action on a crack has a namesake for an area. */
const actOn = (mark, action, fields) =>
  mark.area_id ? act(`${action} area`, { area_id: mark.area_id, ...fields }) : act(action, { crack_id: mark.crack_id, ...fields });

/** What was typed about the selection or the picture. It is a draft until the server has it. */
async function saveTyped(field, text) {
  const place = placeOf(field);
  saving.keep({ ...place, text });
  const fields = field === "gauge" ? { width_mm: text.trim() ? typedMm(text) : null } : { text };
  const reading = field === "gauge" && viewer.selected.spots?.find((spot) => spot.by === "gauge" && spot.width_mm === viewer.selected.gauge_mm);
  await (reading ? actOnSpot(viewer.selected, reading, fields) : actOn(place, field, fields));
  saving.drop(place);
  select(viewer.selected);
}

async function retry(draft) {
  await openInput(inputs.find((each) => each.source === draft.source) ?? input);
  select(markKeyed(keyOf(draft)), true);
  if (Saving.key(placeOf(draft.field)) !== Saving.key(draft)) throw new Error("That crack has changed. Select it, and enter the text again.");
  await saveTyped(draft.field, draft.text);
}

function discard(draft) {
  saving.drop(draft);
  select(viewer.selected);
}

async function judgeCandidate(action) {
  const at = round().indexOf(viewer.selected);
  await act(action, { candidate_id: viewer.selected.candidate_id });
  if (viewer.showsCandidates) select(round()[at] ?? round()[0], true);
  tell(`${state.edits.at(-1).description}.${viewer.showsCandidates ? "" : " That was the last one here."}`);
}

async function judge(action) {
  if (toolbox.tool.judge) return toolbox.tool.judge(action);
  if (!viewer.selected) return;
  if (viewer.selected.candidate_id) return judgeCandidate(action === "accept" ? "add" : "dismiss");
  const at = order.indexOf(viewer.selected);
  await actOn(viewer.selected, action);
  const next = [...order.slice(at), ...order.slice(0, at)].find(isUnjudged);
  if (next) select(next, true);
  else tell(`Every crack ${state.view.areas.length ? "and area " : ""}here is judged. ${whatIsLeft()}`);
}

async function undo() {
  const last = edited.at(-1) ?? input;
  if (last !== input) await openInput(last);
  if (!state.edits.length) return edited.pop();
  const [before, undone] = [new Map(order.map((mark) => [keyOf(mark), mark.review])), steps(state.edits).at(-1)];
  const open = new Set(state.view.candidates.map((each) => each.candidate_id));
  await act("undo");
  edited.pop();
  const changed = order.find((mark) => before.get(keyOf(mark)) !== mark.review);
  const reopened = state.view.candidates.find((each) => !open.has(each.candidate_id));
  if (reopened && ["add", "dismiss"].includes(undone.action)) showCandidates(true, reopened);
  else if (changed) select(changed, true);
  tell(`Undone: ${undone.description}`);
}

async function finish() {
  const { tool, name, points } = toolbox;
  if (tool.run) return tool.run();
  if (tool.edit) return points.length >= (tool.fewest ?? 0) && act(tool.action ?? name, tool.edit(toolbox));
  if (!state.checked) await act("check");
  const at = inputs.indexOf(input);
  const next = [...inputs.slice(at), ...inputs.slice(0, at)].find((each) => !each.checked);
  if (next) return openInput(next);
  saving.tables = await ask("api/tables");
  if (saving.fault || saving.drafts.size) tell("Every picture is checked, but not everything is saved.", true);
  else if (saving.tables.faults.length) tell("Every picture is checked, but the tables are out of date.", true);
  else tell("Every picture is checked. The report and the tables are up to date.");
}

function choose(name) {
  const hadPanel = toolbox.tool.enter;
  toolbox.choose(name, state.reference_threshold ?? state.threshold);
  if (hadPanel && !toolbox.tool.enter) select(null);
  hint();
}

function pick(crack, place) {
  if (toolbox.tool.click) toolbox.tool.click(toolbox.snapped(place), crack);
  else if (toolbox.tool.fewest) toolbox.add(toolbox.snapped(place));
  else select(crack);
}

function pan(across, down, isFine) {
  toolbox.showsCross = true;
  viewer.map.panBy(L.point(across, down).multiplyBy(isFine ? FINE_PAN_PX : PAN_PX), { animate: false });
}

function stepCrack(step) {
  if (toolbox.tool.enter) choose("select");
  const at = round().includes(viewer.selected) ? round().indexOf(viewer.selected) : Math.min(0, -step);
  select(round().at((at + step) % round().length), true);
}

const leastSureFirst = (a, b) => (a.confidence ?? 1) - (b.confidence ?? 1) || (isArea(a) ? largestFirst : worstFirst)(a, b);

function switchOrder() {
  ranking = ranking === worstFirst ? leastSureFirst : worstFirst;
  select(order.sort(areasLast).find(isUnjudged) ?? order[0], true);
  tell(ranking === worstFirst ? "Worst cracks first." : "Least confident cracks first.");
}

const stepInput = (step) => openInput(inputs.at((inputs.indexOf(input) + step) % inputs.length));
const wholePicture = () => outlineOf([[-1, -1], state.view.size]);
const middle = () => viewer.map.getCenter();

// A button's id, its keys, and what they do.
const ACTIONS = [
  ["accept", ["a"], () => judge("accept")],
  ["reject", ["r", "delete"], () => judge("reject")],
  ["undo", ["u", "ctrl+z"], undo],
  ["redo", ["y", "ctrl+y", "ctrl+shift+z"], () => state.can_redo && act("redo")],
  ["finish", ["enter"], finish],
  ["everything", [], () => act("exclude", { points_px: wholePicture() })],
  ...[["select", "v"], ["draw", "d"], ["area", "e"], ["exclude", "x"], ["scale", "s"], ["threshold", "t"]].map(([name, key]) => [name, [key], () => choose(name)]),
  ["rectangle", [], () => choose(toolbox.name === "rectangle" ? "scale" : "rectangle")],
  ["grow", [], () => choose("area")],
  ["cut", ["w"], () => viewer.selected?.area_id && !byId("cut").disabled && choose("cut")],
  ["candidates", ["m"], () => showCandidates(!viewer.showsCandidates)],
  ["lines", ["h"], () => viewer.toggleLines()],
  ["photos", ["b"], () => viewer.togglePhotos()],
  [null, ["i"], () => detail.openOriginal()],
  ["fit", ["f"], () => viewer.fit()],
  ["help", ["?"], () => byId("keys").showModal()],
  [null, ["j"], () => stepCrack(1)],
  [null, ["k"], () => stepCrack(-1)],
  [null, ["o"], switchOrder],
  [null, ["n"], () => stepInput(1)],
  [null, ["p"], () => stepInput(-1)],
  [null, ["escape"], () => (toolbox.name === "select" ? select(null) : choose("select"))],
  [null, ["backspace"], () => toolbox.takeBack()],
  [null, [" "], () => pick(viewer.markAt(middle()), [middle().lng, middle().lat])],
  [null, ["+", "="], () => viewer.map.zoomIn(0.5)],
  [null, ["-"], () => viewer.map.zoomOut(0.5)],
  ...Object.entries({ arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] })
    .map(([key, way]) => [null, [key], (event) => pan(...way, event.shiftKey)]),
];

// These move on to the next crack or picture, which the second half of a double click must not judge unseen.
const MOVING_ON = ["accept", "reject", "finish"];

function offer(id, keys, action) {
  for (const key of keys) KEYS.set(key, action);
  if (id) byId(id).onclick = (event) => (event.detail > 1 && MOVING_ON.includes(id)) || queued(action);
}

const KEYS = new Map();
for (const action of ACTIONS) offer(...action);
for (const dialog of document.querySelectorAll("dialog.tool")) {
  dialog.querySelector("[data-closes]").onclick = () => dialog.close();
  dialog.onclose = () => document.activeElement.matches("button:not(dialog *)") && document.activeElement.blur();
}

// After a click, Enter and Space belong to the picture again. A button that was reached with Tab keeps them.
document.addEventListener("click", (event) => event.detail && !event.target.closest("dialog.tool") && event.target.closest("button, [type=checkbox]")?.blur());

document.addEventListener("keydown", (event) => {
  const held = event.ctrlKey || event.metaKey ? `ctrl+${event.shiftKey ? "shift+" : ""}` : "";
  const key = held + event.key.toLowerCase();
  const { id } = event.target;
  if (!state || event.altKey || document.querySelector("dialog[open]")) return;
  if (TYPED.includes(id)) {
    if (key === "escape") event.target.value = event.target.defaultValue;
    if (key === "escape" || key === "enter") event.target.blur();
    return;
  }
  if (id.startsWith("under-") && (key === "enter" || key === "escape")) return event.target.blur();
  if (id === "distance" && key === "enter" && toolbox.name === "rectangle" && !byId("height").value) return byId("height").focus();
  if (isTyping(event) && key !== "enter" && key !== "escape") return;
  if ((id === "level" && key.startsWith("arrow")) || (event.target.matches("button, a") && (key === "enter" || key === " "))) return;
  // At once and not in the queue, or the first letters of a note would be taken for commands.
  const field = { g: byId("gauge"), c: byId("note") }[key];
  if (field) {
    event.preventDefault();
    field.focus();
    return field.select();
  }
  const action = KEYS.get(key);
  if (!action) return;
  event.preventDefault();
  // A held key must not judge a whole picture, or check a whole survey.
  if (!event.repeat || !["a", "r", "delete", "enter"].includes(key)) queued(() => action(event));
});

for (const id of TYPED) {
  byId(id).addEventListener("blur", ({ target: { value, defaultValue } }) => {
    const hasLeftWindow = document.activeElement.id === id;
    if (!hasLeftWindow) queued(() => (value === defaultValue ? saving.drop(placeOf(id)) : saveTyped(id, value)));
  });
}
// A reload in the middle of a word keeps the text as a draft.
addEventListener("pagehide", () => {
  const { id, value, defaultValue } = document.activeElement;
  if (TYPED.includes(id) && value !== defaultValue) saving.keep({ ...placeOf(id), text: value });
});
// The map takes no focus, so what was typed would still be in its field when the click selects another crack.
byId("viewer").addEventListener("pointerdown", () => TYPED.includes(document.activeElement.id) && document.activeElement.blur());

viewer.map.keyboard.disable();
viewer.onPick = (crack, place) => queued(() => pick(crack, place));
viewer.map.on("dblclick", () => queued(() =>
  toolbox.name === "select" ? detail.openOriginal() : ["draw", ...OUTLINING].includes(toolbox.name) && finish()));
byId("kind").onchange = ({ target }) => {
  const [area, kind] = [viewer.selected, chosenKind(target)];
  if (kind !== area.kind) queued(() => actOn(area, "relabel", { kind }));
};
byId("hint").onclick = ({ target }) => target.classList.toggle("whole");
byId("keys").onclick = () => byId("keys").close();
byId("inputs").append(...inputs.map(inputRow), ...DATA.inputs.filter((each) => each.status === "failed").map((each) =>
  el("p", {}, `${each.source} failed: ${each.message}`)));

const first = inputs.find((each) => `#${encodeURIComponent(each.source)}` === location.hash) ?? inputs.find((each) => !each.checked) ?? inputs[0];
queued(() => openInput(first));
checkTables();
