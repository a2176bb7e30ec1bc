// A table to sort, filter and page through. Only one page is ever in the document, however many rows there are.

const PAGE_ROWS = 20;
const NATURAL = new Intl.Collator("en", { numeric: true });

/**
 * A column has a `title` and the `key` of the row that it sorts by, and may have `cell`, `kind` and `compare`.
 * One that no row has a value for is left out. `choices` gives it a drop-down filter, in that order.
 * `numbered` is the key that a search for "12" or "crack 12" looks at. Returns a function that marks the chosen row.
 */
function pagedTable(node, rows, columns, { noun, searched, numbered, onOpen }) {
  const has = (value) => value != null && value !== "";
  const shown = columns.filter((column, index) => !index || rows.some((row) => has(row[column.key])));
  const search = el("input", { type: "search", placeholder: numbered ? `Search, or ${noun} number` : "Search", "aria-label": `Search the ${noun}s`, oninput: refilter });
  const filters = shown.filter((column) => column.choices).map((column) => {
    const present = new Set(rows.map((row) => row[column.key]).filter(has));
    const choices = column.choices.length ? column.choices.filter((name) => present.has(name)) : [...present].sort(NATURAL.compare);
    const options = choices.map((name) => el("option", { value: name }, name));
    const any = el("option", { value: "" }, `Any ${column.title.toLowerCase()}`);
    return { key: column.key, select: el("select", { "aria-label": column.title, onchange: refilter }, any, options) };
  });
  const turn = (pages) => el("button", { "aria-label": `${pages < 0 ? "Previous" : "Next"} page`, onclick: () => show(first + pages * PAGE_ROWS) }, pages < 0 ? "‹" : "›");
  const [back, forward, count, body] = [turn(-1), turn(1), el("output"), el("tbody")];
  const heads = shown.map((column, index) => el("th", { class: column.kind }, el("button", { onclick: () => sortBy(index) }, column.title)));
  let [ordered, matching, first, current] = [rows, rows, 0, null];

  function sortBy(index) {
    const { key, kind, compare } = shown[index];
    const current = heads[index].getAttribute("aria-sort");
    const falls = current ? current === "ascending" : kind === "number" || Boolean(compare);
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[index].setAttribute("aria-sort", falls ? "descending" : "ascending");
    const order = compare ?? ((a, b) => (typeof a[key] === "number" ? a[key] - b[key] : NATURAL.compare(a[key], b[key])));
    ordered = [...rows].sort((a, b) => has(b[key]) - has(a[key]) || (has(a[key]) ? order(a, b) * (falls ? -1 : 1) : 0));
    refilter();
  }

  function refilter() {
    const wanted = search.value.trim().toLowerCase();
    const chosen = filters.filter(({ select }) => select.value).map(({ key, select }) => [key, select.value]);
    const number = numbered && new RegExp(`^(?:${noun} *|${noun[0]}|#)?(\\d+)$`).exec(wanted)?.[1];
    const isNumbered = (row) => row[numbered] === Number(number);
    const isFound = ordered.some(isNumbered) ? isNumbered : (row) => searched.some((key) => row[key]?.toLowerCase().includes(wanted));
    matching = ordered.filter((row) => chosen.every(([key, value]) => row[key] === value) && (!wanted || isFound(row)));
    show(0);
  }

  function show(from, most = PAGE_ROWS) {
    first = from;
    const page = matching.slice(first, first + most);
    body.replaceChildren(...page.map((row) =>
      el("tr", { tabindex: 0, "aria-current": row === current || null, onclick: () => onOpen(row), onkeydown: (event) => event.key === "Enter" && onOpen(row) },
        shown.map(({ key, kind, cell }) => el("td", { class: kind }, has(row[key]) ? (cell?.(row) ?? row[key]) : kind === "number" && DASH)))));
    const range = matching.length > PAGE_ROWS ? `${grouped(first + 1, 0)}–${grouped(first + page.length, 0)} of ` : "";
    count.textContent = range + counted(matching.length, noun);
    back.disabled = first === 0;
    forward.disabled = first + PAGE_ROWS >= matching.length;
  }

  node.append(
    el("div", { class: "tools" }, search, filters.map(({ select }) => select), count, back, forward),
    el("div", { class: "rows" }, el("table", {}, el("thead", {}, el("tr", {}, heads)), body)),
  );
  show(0);
  addEventListener("beforeprint", () => {
    const from = first;
    show(0, Infinity);
    addEventListener("afterprint", () => show(from), { once: true });
  });
  return (row) => {
    const place = matching.indexOf((current = row));
    if (place >= first && place < first + PAGE_ROWS) markRow(place - first);
    else show(place < 0 ? first : place - (place % PAGE_ROWS));
  };

  /** In place, so that the row keeps the keyboard's focus. */
  function markRow(index) {
    body.querySelector("[aria-current]")?.removeAttribute("aria-current");
    body.children[index].setAttribute("aria-current", true);
  }
}
