document.addEventListener("input", ({ target }) => {
  const slider = target.closest(".slider");
  if (target.type === "range") slider.style.setProperty("--split", `${target.value}%`);
  if (target.type === "checkbox") slider.classList.toggle("bare", !target.checked);
  // The reason for a verdict that is taken back must not stand as one for the pictures' own.
  const note = target.name === "change" && !target.value && target.form.elements.note;
  if (note && note.value === note.defaultValue) note.value = "";
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target, { change, note } = form.elements, said = form.querySelector("output");
  said.value = "Saving…";
  try {
    const body = JSON.stringify({ name: form.dataset.name, change: change.value || null, note: note.value });
    const reply = await fetch("api/overrule", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (!reply.ok) return void (said.value = (await reply.json()).error);
    // Only this crack and the summary are replaced, so that what is typed elsewhere stays.
    const fresh = new DOMParser().parseFromString(await (await fetch(".")).text(), "text/html");
    for (const part of ["header", "#changes", ".drawings", `#${CSS.escape(form.dataset.name)}`]) {
      document.querySelector(part).replaceWith(fresh.querySelector(part) ?? "");
    }
  } catch {
    said.value = "Not saved: Crackline has stopped. Start it again, and press Save.";
  }
});
