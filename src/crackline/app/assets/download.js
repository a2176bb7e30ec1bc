// The report's details, which are saved as they are typed, and the files.

const TYPING_PAUSE_MS = 400;
const details = byId("details");
/** The fields that are typed in and not yet sent, with their job's key. */
const unsent = new Map();
let sending = Promise.resolve();
let pause = null;

/** Resolves once all that was typed is stored. A field that is refused stays unsent, and is tried again next time. */
function sendDetails() {
  clearTimeout(pause);
  sending = sending.catch(() => {}).then(async () => {
    let fault = null;
    for (const [field, key] of [...unsent]) {
      const { name, value } = field;
      const error = await ask(jobAddress("detail", "", key), { name, text: value, before: field.stored })
        .then((stored) => void (field.stored = stored), (error) => error);
      if (!error && field.value === value) unsent.delete(field);
      field.ariaInvalid = error ? "true" : null;
      fault ??= error && new Error(`${field.labels[0].firstChild.data.trim()} is not saved: ${error.message}`);
    }
    byId("saved").textContent = fault ? "Not saved" : unsent.size ? "Saving…" : "Saved";
    if (fault) throw fault;
  });
  return sending;
}

function showLogo(hasLogo) {
  byId("logo-shown").hidden = byId("no-logo").hidden = !hasLogo;
  if (hasLogo) byId("logo-shown").src = jobAddress("logo", `${Date.now()}`);
}

screens.download = {
  async show() {
    const { key } = job;
    await sending.catch(() => {});
    const [stored, found] = await Promise.all([askJob("details"), askJob("findings")]);
    if (job?.key !== key) return;
    for (const [field, owner] of unsent) if (owner !== key) unsent.delete(field);
    for (const field of $$("#details [name]").filter((each) => !unsent.has(each))) {
      Object.assign(field, { value: stored[field.name], stored: stored[field.name], ariaInvalid: null });
    }
    details.inert = false;
    showLogo(stored.has_logo);
    const left = found.pictures - found.checked;
    byId("draft").replaceChildren(left ? notice("caution", "The PDF is marked DRAFT", [], ` until every picture is checked in the review: ${grouped(left, 0)} to go. `, el("a", { href: `#${key}/review` }, "Go to the review")) : "");
    byId("rates-note").textContent = job.has_own_rates ? "At your rates." : "At example rates.";
    byId("changes-files").hidden = !job.compared_with;
    byId("open-report").href = jobAddress("review/report.html");
    byId("job-path").textContent = `The files are also kept in ${job.path}`;
  },
  leave() {
    details.inert = true;  // until it holds the next job's words
    byId("download-notes").replaceChildren();
    sendDetails().catch((error) => complain(error.message));
  },
};

details.inert = true;
details.addEventListener("input", ({ target }) => {
  if (!target.name) return;
  unsent.set(target, job.key);
  byId("saved").textContent = "Saving…";
  clearTimeout(pause);
  pause = setTimeout(() => sendDetails().then(() => complain(""), (error) => complain(error.message)), TYPING_PAUSE_MS);
});
on("#details", "submit", sendDetails);
addEventListener("beforeunload", (event) => unsent.size && event.preventDefault());

on("[data-download]", "click", async ({ target }) => {
  const { key } = job;
  await sendDetails();
  const made = await ask(jobAddress("download", "", key), { name: target.dataset.download });
  el("a", { href: jobAddress("download", made.token, key), download: made.name }).click();
  target.parentNode.after(byId("download-notes"));
  byId("download-notes").replaceChildren(notice("good", `Downloaded ${made.name}`, made.notes));
});
on("#reveal", "click", () => askJob("reveal", {}));
on("#no-logo", "click", async () => {
  await askJob("no-logo", {});
  showLogo(false);
});
attaches("logo", () => showLogo(true));
attaches("rates", refresh);
