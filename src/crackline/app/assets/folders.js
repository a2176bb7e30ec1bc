// A dialog that browses this computer's folders.

let lastFolder = "";

/** Resolves to a folder of photos, or to a job's, or to null. */
function chooseFolder({ isJob }) {
  const dialog = byId("folders"), form = $("form", dialog), said = $("footer span", dialog), use = $("footer button", dialog);
  let chosen = null;
  const finish = (path) => {
    chosen = path;
    dialog.close();
  };

  async function enter(path) {
    const folder = await ask("folders", { path }).catch((error) => error);
    said.className = folder instanceof Error ? "grow fault" : "grow muted";
    if (folder instanceof Error) return void (said.textContent = sentence(folder.message));
    if (!isJob) lastFolder = folder.path;
    form.path.value = folder.path;
    const button = (each) => el("button", { onclick: () => (isJob && each.is_job ? finish(each.path) : enter(each.path)) }, el("span", { class: "name" }, each.name), each.is_job && chip("job"));
    $(".places", dialog).replaceChildren(...folder.places.map(button));
    $(".list", dialog).replaceChildren(...(folder.folders.length ? folder.folders.map(button) : [el("p", {}, "No folders in here.")]));
    Object.assign($(".up", dialog), { disabled: !folder.parent, onclick: () => enter(folder.parent) });
    Object.assign(use, { disabled: isJob ? !folder.is_job : !(folder.photos || folder.folders.length), onclick: () => finish(folder.path) });
    said.textContent = isJob ? "Click a folder that is marked as a job."
      : `${counted(folder.photos, "photo")} here.${folder.folders.length ? " Those in its folders come too." : ""}`;
  }

  $("h2", dialog).textContent = isJob ? "Open a job" : "Choose a folder of photos";
  Object.assign(use, { textContent: isJob ? "Open" : "Use this folder", disabled: true });
  byId("copy-choice").hidden = isJob;
  form.oninput = () => (use.disabled = true);  // until the typed folder has been entered
  form.onsubmit = (event) => {
    event.preventDefault();
    enter(form.path.value);
  };
  return enter(isJob ? "" : lastFolder).then(() => new Promise((resolve) => {
    dialog.onclose = () => resolve(chosen);
    dialog.showModal();
  }));
}
