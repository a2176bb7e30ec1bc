// What is on the disk and what is not, and the lines of the page that say so.

/** The app reviews several jobs in one tab. */
const DRAFTS = `drafts${location.pathname}`;

class Saving {
  /** Why the last edit did not reach the disk, until one does. */
  fault = "";
  /** As the server last reported them. */
  tables = { faults: [], notes: [] };
  /** What was typed and is not saved. It outlasts a reload. */
  drafts = new Map(JSON.parse(sessionStorage.getItem(DRAFTS) ?? "[]"));
  isWorking = false;
  hasLastFailed = false;

  constructor(onRetry, onDiscard) {
    Object.assign(this, { onRetry, onDiscard });
    addEventListener("beforeunload", (event) => (this.drafts.size || this.isWorking) && event.preventDefault());
  }

  /** The length tells a crack from another that has its number after a later inspection. */
  static key({ source, crack_id, area_id, length_px, field }) {
    return JSON.stringify([source, crack_id, area_id, length_px, field]);
  }

  typed(place) {
    return this.drafts.get(Saving.key(place))?.text;
  }

  keep(draft) {
    this.drafts.set(Saving.key(draft), draft);
    this.#store();
  }

  drop(place) {
    this.drafts.delete(Saving.key(place));
    this.#store();
  }

  #store() {
    sessionStorage.setItem(DRAFTS, JSON.stringify([...this.drafts]));
  }

  show() {
    const isUnsaved = Boolean(this.fault || this.drafts.size);
    const isBehind = this.tables.faults.length > 0;
    const trouble = isUnsaved ? "Not saved" : this.hasLastFailed ? "The last action failed" : isBehind && "Edits saved, tables out of date";
    byId("status").textContent = this.isWorking ? "Working…" : trouble || "All edits saved";
    byId("status").classList.toggle("fault", !this.isWorking && Boolean(trouble));
    if (this.isWorking) return;
    const line = (text, ...buttons) => el("p", {}, el("span", {}, text), buttons);
    byId("troubles").replaceChildren(
      ...(this.fault ? [line(`Not saved: ${this.fault}`)] : []),
      ...[...this.drafts.values()].map((draft) => line(
        `Unsaved ${draft.field} on ${draft.crack_id ? `crack ${draft.crack_id} of ` : draft.area_id ? `area ${draft.area_id} of ` : ""}${draft.source}: ${draft.text}`,
        el("button", { onclick: () => this.onRetry(draft) }, "Save"),
        el("button", { onclick: () => this.onDiscard(draft) }, "Discard"),
      )),
      ...this.tables.faults.slice(0, 3).map((text) => line(`Out of date: ${text}`)),
      ...this.tables.notes.map((text) => el("p", { class: "note" }, el("span", {}, text))),
    );
  }
}
