// The frame's own buttons, and the first screen.

on("[data-go]", "click", async ({ target }) => ((await screens[step].finish?.()) ?? true) && go(target.dataset.go));
on("dialog .close", "click", ({ target }) => target.closest("dialog").close());
on("#trouble button", "click", () => complain(""));
on("#cancel", "click", async () => {
  if (uploading) return void (uploading.isStopped = true);
  await askJob("cancel", {});
  await refresh();
});
on("#quit", "click", async () => {
  const isBusy = uploading || (await ask("jobs")).some((each) => each.is_busy);
  if (isBusy && !confirm("Work is under way. Quit now? What is finished is kept, and you can resume later.")) return;
  await Promise.all([sendDetails(), framesSettled()]);
  await ask("quit", {});
  [job, step] = [null, "stopped"];
  followWork();
  showFrame([]);
  byId("quit").hidden = true;
});

const showOrComplain = () => refresh().catch((error) => complain(error.message));
addEventListener("hashchange", ({ newURL }) => {
  if (new URL(newURL).hash) complain("");  // a job that cannot be opened says why on the list of jobs
  if (step !== "stopped") showOrComplain();
});
showOrComplain();
