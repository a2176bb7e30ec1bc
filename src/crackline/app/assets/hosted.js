// The review and the comparison: the pages of `crackline review`, each in a frame.

const LONGEST_SETTLING_MS = 5000;

function host(section, site, title) {
  if ($("iframe", section)) return;
  const onload = ({ target }) => {
    for (const repeated of target.contentDocument?.querySelectorAll(".top > :is(.logo, h1)") ?? []) repeated.setAttribute("hidden", "");
    target.focus();  // for its keys
  };
  section.append(el("iframe", { src: jobAddress(`${site}/`), title, onload }));
}

const unhost = (section) => $("iframe", section)?.remove();

/** An edit may be queued in a frame that is about to go. The page in it says so as it would to a closing tab. */
async function framesSettled() {
  const objects = (frame) => frame.contentDocument && !frame.contentWindow.dispatchEvent(new Event("beforeunload", { cancelable: true }));
  const until = Date.now() + LONGEST_SETTLING_MS;
  while ($$("iframe").some(objects) && Date.now() < until) await new Promise((resolve) => setTimeout(resolve, 50));
}

screens.review = {
  async show() {
    if (!$("#review iframe") && !(await askJob("findings")).pictures) throw new Error("no photo could be inspected, so there is nothing to review");
    if (step === "review") host(byId("review"), "review", "Review");
  },
  leave: () => unhost(byId("review")),
};

const earlier = byId("earlier");

screens.compare = {
  async show(chosen = job.compared_with) {
    const section = byId("compare"), others = (await ask("jobs")).filter((each) => each.key !== job?.key && each.status === "inspected");
    const { is_stale: isStale } = await askJob("comparison");
    if (step !== "compare") return;
    byId("stale").hidden = !isStale || isWorking();
    earlier.job.replaceChildren(...options(others.length ? others.map((each) => [each.key, each.title]) : [["", "There is no other inspected job yet"]]));
    if (others.some((each) => each.key === chosen)) earlier.job.value = chosen;
    Object.assign($(".primary", earlier), { disabled: !others.length || isWorking(), textContent: job.compared_with ? "Compare again" : "Compare" });
    const isShown = Boolean(job.compared_with) && !isWorking();
    section.classList.toggle("compared", isShown);
    if (isShown) host(section, "changes", "What has changed");
    else unhost(section);
  },
  leave() {
    unhost(byId("compare"));
    earlier.reset();
    $(".primary", earlier).disabled = true;  // until the next job's choices are listed
  },
};

on("#open-earlier", "click", async () => {
  const key = await openFromElsewhere();
  if (key) await screens.compare.show(key);
});
on("#earlier", "submit", async () => {
  await askJob("compare", { name: earlier.job.value, dates: [earlier.before.value || null, earlier.after.value || null] });
  await refresh();
});
