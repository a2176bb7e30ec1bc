// Marking a known length or rectangle on a photo.

/** A size as people type it, with a point or a comma. "1,500" could be either, and is refused. */
function typedSize(input) {
  const text = input.value.trim();
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) throw new Error(`“${text}” could mean two sizes. Type it without the comma`);
  const size = /^\d*[.,]?\d+$/.test(text) ? Number(text.replace(",", ".")) : 0;
  if (!size) throw new Error(text ? `“${text}” is not a size. Type a number above zero, without its unit` : "type the size");
  return size;
}

const PICKS = {
  two_points: { count: 2, first: "Distance between them", hint: "Click both ends of the known length, as far apart as you can." },
  rectangle: { count: 4, first: "Side 1 to 2", hint: "Click the four corners, in order round the rectangle." },
};
/** Leaflet's latitude is the row, as in the report. */
const PIXELS = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });

function pickScale(photo, way) {
  const dialog = byId("picker"), form = $("form", dialog), { count, first, hint } = PICKS[way];
  const [width, height] = checkOf(photo).size_px, bounds = L.latLngBounds([-0.5, -0.5], [height - 0.5, width - 0.5]);
  const stored = photo.scale?.[way] ?? [], pins = [];
  const tell = (text, isFault) => Object.assign($(".hint", dialog), { textContent: text, className: isFault ? "hint fault" : "hint" });

  $("h2", dialog).textContent = photo.source;
  $("[data-side]", dialog).textContent = first;
  form.second.parentNode.hidden = count === 2;
  [form.first.value = "", form.second.value = ""] = stored.slice(2 * count);
  form.unit.value = job.choices.inches && !stored.length ? "25.4" : "1";
  $(".clear", dialog).hidden = !photo.scale;
  dialog.showModal();

  const map = L.map($(".viewer", dialog), { crs: PIXELS, minZoom: -8, maxZoom: 4, zoomSnap: 0, attributionControl: false, doubleClickZoom: false, zoomAnimation: false });
  map.fitBounds(bounds);
  L.imageOverlay(jobAddress("picture", photo.source), bounds).on("error", () => tell("The photo could not be loaded.", true)).addTo(map);
  const line = L.polygon([], { color: "#fbe34d", weight: 2, fill: false, interactive: false }).addTo(map);

  function redraw() {
    line.setLatLngs(pins.map((pin) => pin.getLatLng()));
    tell(pins.length < count ? `${hint} Scroll or pinch to zoom.` : "Zoom in and drag each point to its exact place. Then type the size.");
  }

  function addPin(place) {
    if (pins.length === count || !bounds.contains(place)) return;
    const icon = L.divIcon({ className: "pin", iconSize: [26, 26], html: el("b", {}, pins.length + 1) });
    pins.push(L.marker(place, { icon, draggable: true, keyboard: false }).on("drag", redraw).addTo(map));
    redraw();
  }

  async function save(values) {
    try {
      await askJob("scale", { source: photo.source, values: values() });
      dialog.close();
      await refresh();
    } catch (error) {
      tell(sentence(error.message), true);
    }
  }

  function marked() {
    if (pins.length < count) throw new Error(hint);
    const places = pins.flatMap((pin) => [pin.getLatLng().lng, pin.getLatLng().lat]).map((px) => Number(px.toFixed(2)));
    const sizes = [form.first, form.second].slice(0, count / 2).map((input) => Number((typedSize(input) * form.unit.value).toPrecision(8)));
    return { [way]: [...places, ...sizes] };
  }

  for (let index = 0; index < 2 * count && stored.length; index += 2) addPin([stored[index + 1], stored[index]]);
  redraw();
  map.on("click", (event) => addPin(event.latlng));
  $(".again", dialog).onclick = () => {
    for (const pin of pins.splice(0)) pin.remove();
    redraw();
  };
  $(".clear", dialog).onclick = () => save(() => ({}));
  form.onsubmit = (event) => {
    event.preventDefault();
    save(marked);
  };
  dialog.onclose = () => map.remove();
}
