// Decisions on a row, by mouse or by key.

import { call, reloadAndTell, send } from "./requests.js";

const SECOND_PRESS_MS = 700;
const [card, typed, banner] = ["case", "typed", "saved"].map((id) => document.getElementById(id));
const shownAt = performance.now();
let busy = false;

// This window's decisions on the list, the latest last. Another window has its own, and cannot undo these.
const made = {
  key: `decisions ${document.body.dataset.list}`,
  get all() {
    return JSON.parse(sessionStorage.getItem(this.key)) ?? [];
  },
  keep(decisions) {
    sessionStorage.setItem(this.key, JSON.stringify(decisions.slice(-100)));
  },
  forget(id) {
    this.keep(this.all.filter((decision) => decision.id !== id));
  },
};

// The second press of a double one lands on the next row, before anyone can have seen it.
const pressThatLedHere = sessionStorage.getItem("press");
sessionStorage.removeItem("press");
const isSecondPress = (press) => press === pressThatLedHere && performance.now() - shownAt < SECOND_PRESS_MS;

async function act(press, path, content, refused = () => {}) {
  if (busy || isSecondPress(press)) return null;
  busy = true;
  const row = await send(path, content, {
    refused: ({ error }, status) => {
      if (status !== 409) return undefined;
      refused();
      reloadAndTell(error); // to show the row as it is now
      return null;
    },
  });
  if (row) sessionStorage.setItem("press", press);
  else busy = false;
  return row;
}

async function decide(press, decision, floors) {
  const { row: path, version, queue } = card.dataset;
  const row = await act(press, `${path}/decision`, { decision, floors, version });
  if (!row) return;
  made.forget(row.decision_id);
  made.keep([...made.all, { id: row.decision_id, position: row.position, path, text: row.saved }]);
  if (queue) location.assign(`${queue}?at=${row.position + (row.in_doubt ? 0 : 1)}`);
  else location.reload();
}

async function undo(press, { id, path, position }) {
  if (!(await act(press, `${path}/undo`, { decision_id: id }, () => made.forget(id)))) return;
  made.forget(id);
  if (banner) location.assign(`${location.pathname}?at=${position}`);
  else location.reload();
}

const latest = banner && made.all.at(-1);
if (latest) {
  banner.hidden = false;
  Object.assign(banner.querySelector("a"), { textContent: latest.text, href: latest.path.replace("/api", "") });
} else {
  banner?.querySelector("[data-key]").removeAttribute("data-key");
}

document.getElementById("excel")?.addEventListener("uploaded", ({ detail }) => {
  sessionStorage.setItem("import", JSON.stringify(detail));
  location.assign(location.pathname);
});

function showImport(notice, { id, imported, text, warnings }) {
  notice.hidden = false;
  notice.classList.toggle("good", imported > 0 && !warnings.length);
  notice.querySelector("span").textContent = [text, ...warnings].join("\n");
  Object.assign(notice.querySelector("button"), { hidden: !imported }).dataset.post = `/api/imports/${id}/undo`;
}
const sheetImport = JSON.parse(sessionStorage.getItem("import"));
sessionStorage.removeItem("import");
if (sheetImport && banner) showImport(document.getElementById("imported"), sheetImport);

typed?.addEventListener("submit", (event) => {
  event.preventDefault();
  decide("Enter", typed.elements.decision.value, typed.elements.floors.value);
});

document.addEventListener("click", ({ target, detail: clicks }) => {
  const button = target.closest("[data-undo], [data-decision], [data-floors]");
  if (!button) return;
  const { undo: id, decision, floors, key } = button.dataset;
  const press = clicks ? "pointer" : key;
  if (id === "latest") undo(press, latest);
  else if (id) undo(press, { id: Number(id), path: card.dataset.row, position: card.dataset.position });
  else decide(press, (decision === "accept" && typed.elements.decision.value) || decision, floors ?? typed.elements.floors.value);
});

// Once another building is picked, accepting means that one.
async function showPicked() {
  const [decision, output] = [typed.elements.decision.value, typed.querySelector("output")];
  card.classList.toggle("picked", Boolean(decision));
  output.textContent = "";
  const path = `${card.dataset.row}/preview?${new URLSearchParams({ decision })}`;
  const preview = decision && (await call(path, {}, ({ error }) => ({ text: error })));
  if (preview && decision === typed.elements.decision.value) output.textContent = preview.text;
}
typed?.elements.decision.addEventListener("change", showPicked);

// The map announces the building that was clicked.
document.addEventListener("picked", ({ detail: osmId }) => {
  if (!typed) return;
  typed.elements.decision.value = osmId;
  typed.querySelector("button").focus();
  showPicked();
});

// Keys go by their place on the keyboard, so they work in the Russian layout too.
document.addEventListener("keydown", (event) => {
  if (event.code === "Escape") return document.activeElement.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input, select")) return;
  const code = event.code.replace(/^Numpad(?=\d)/, "Digit");
  const control = code === "KeyB" && typed ? document.getElementById("map") : document.querySelector(`[data-key="${code}"]`);
  if (!control) return;
  event.preventDefault();
  if (control.matches("input, canvas")) control.focus({ focusVisible: true });
  else control.click();
});
