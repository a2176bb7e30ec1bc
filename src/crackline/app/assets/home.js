// The list of jobs.

const STATUS_LEVELS = { inspected: "good", unfinished: "caution", damaged: "fault" };

screens.home = {
  async show() {
    const jobs = await ask("jobs");
    const day = (time) => new Date(time).toLocaleDateString(undefined, { day: "numeric", month: "short", year: "numeric" });
    byId("recent").replaceChildren(...jobs.map((each) => el("button", { onclick: handler(async () => go("", await ask("open", { path: each.path }))) },
      el("strong", { class: "name" }, each.title), each.is_busy ? chip("working", "busy") : chip(each.status, STATUS_LEVELS[each.status]),
      el("span", { class: "name muted" }, each.path), el("span", { class: "muted" }, day(each.changed)),
    )));
    byId("empty").hidden = jobs.length > 0;
    for (const id of ["recent", "recent-heading", "demo-again"]) byId(id).hidden = !jobs.length;
  },
};

async function openFromElsewhere() {
  const path = await chooseFolder({ isJob: true });
  return path && ask("open", { path });
}

on("#new-job", "submit", async ({ target }) => {
  go("photos", await ask("new", { name: target.job.value }));
  target.reset();
});
on(".demo", "click", async () => go("inspect", await ask("demo", {})));
on("#open-job", "click", async () => {
  const key = await openFromElsewhere();
  if (key) go("", key);
});
on("#launcher", "click", async () => (byId("home-note").textContent = `Next time, double-click ${await ask("launcher", {})}`));
