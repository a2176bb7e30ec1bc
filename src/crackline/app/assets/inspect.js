// The standard, the run, and what it found.

const method = byId("method");
const options = (pairs) => pairs.map(([value, text]) => el("option", { value }, text));

function showStandard() {
  const { standard } = job.choices, isChosen = (each) => each.label === standard?.label;
  const index = DATA.standards.findIndex((profile) => profile.cases.some(isChosen)), cases = DATA.standards[index]?.cases ?? [];
  const own = standard && index < 0 ? [["own", standard.label]] : [];
  method.profile.replaceChildren(...options([["none", "No standard: measure only"], ...DATA.standards.map((profile, at) => [at, profile.title]), ...own]));
  method.profile.value = !standard ? "none" : index < 0 ? "own" : index;
  method.case.replaceChildren(...options(cases.map((each) => [each.value, each.text])));
  method.case.selectedIndex = cases.findIndex(isChosen);
  byId("case-field").hidden = cases.length < 2;
  byId("criteria").replaceChildren(...(standard ? [el("b", {}, standard.criteria.map(([grade, rule]) => sentence(`${grade}: ${rule}`.replace(/^./, (first) => first.toUpperCase()))).join(" ")), " ", standard.note] : []));
}

screens.inspect = {
  async show() {
    const { key, work } = job, isRunning = isWorking() && work.kind === "inspect";
    $("#inspect .lead").textContent = isInspected() ? "Done. Another standard regrades these at once." : "You can stop at any time and go on later. Every finished photo is kept.";
    showStandard();
    for (const [name, value] of Object.entries({ ...job.options, inches: job.choices.inches })) method[name].checked = value;
    for (const control of method.elements) control.disabled = isWorking();
    const isResumed = job.needs_run && job.has_begun;
    Object.assign(byId("run"), {
      textContent: isRunning ? "Inspecting…" : isResumed ? "Resume" : job.has_begun ? "Inspect again" : `Inspect ${counted(job.photos.length, "photo")}`,
      className: isInspected() ? "" : "primary",
    });
    byId("run-note").textContent = isWorking() ? "You can close this tab meanwhile: the work goes on."
      : isResumed ? "The results are not up to date. Only what is missing or has changed is inspected."
      : hasScale() ? "" : "No scale is set, so sizes will be in pixels.";
    $("#inspect footer").hidden = !isInspected();
    if (!isInspected()) {
      this.leave();
      return byId("findings").append(work?.kind === "inspect" && work.error ? notice("fault", "The inspection stopped", [sentence(work.error)]) : "");
    }
    const found = await askJob("findings");
    if (job?.key !== key) return;
    byId("figures").replaceChildren(...found.figures.map((figure) => el("div", { class: figure.is_alarming ? "card alarming" : "card" },
      el("span", { class: "muted" }, figure.label), el("strong", {}, figure.value), el("span", { class: "muted small" }, figure.remark),
    )));
    byId("findings").replaceChildren(
      ...[...job.troubles, ...(work?.kind === "inspect" ? work.notes : [])].map((text) => notice("caution", text)),
      ...found.notices.map((group) => notice(group.level, group.heading, group.lines)),
    );
    $("#inspect footer span").textContent = "A person must look these over before they are issued.";
    $("#inspect footer button").disabled = !found.pictures;
  },
  leave: () => $$("#figures, #findings").forEach((part) => part.replaceChildren()),
};

/** Changes reach the server in the order in which they were made, and before the run starts. */
let choosing = Promise.resolve();

on("#method", "change", async ({ target }) => {
  const { name, value, checked } = target;
  const standard = name === "case" || value === "none" ? value : DATA.standards[value]?.cases[0].value;
  const request = name in job.options ? ["options", { [name]: checked }] : ["choices", name === "inches" ? { inches: checked } : { standard }];
  const sent = choosing.then(() => askJob(request[0], { values: request[1] }));
  const settled = (choosing = sent.catch(() => {}));
  await sent.finally(() => settled === choosing && refresh());
});
on("#method", "submit", async () => {
  await choosing;
  await askJob("inspect", {});
  await refresh();
});
