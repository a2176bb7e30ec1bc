// The least length and width to report. They hold for the whole job.

const MINIMUM_FIELDS = ["min_length_mm", "min_width_mm"];

offer("minimum", [], () => {
  for (const name of MINIMUM_FIELDS) byId(name).value = typedText(state.minimum[name]);
  byId("minimum-fault").textContent = "";
  byId("minimum-dialog").showModal();
});

function saveMinimum() {
  queuedIn(byId("minimum-dialog"), byId("minimum-fault"), async () => {
    const typed = (name) => (/^[\s0.,]*$/.test(byId(name).value) ? 0 : typedMm(byId(name).value));
    await act("minimum", Object.fromEntries(MINIMUM_FIELDS.map((name) => [name, typed(name)])));
    tell(`${counted(state.view.cracks.filter((crack) => crack.is_small).length, "crack")} of this picture under the minimum, and not reported.`);
  });
}

byId("save-minimum").onclick = saveMinimum;
onEnter(byId("minimum-dialog"), saveMinimum);
