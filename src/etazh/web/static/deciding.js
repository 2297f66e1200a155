// Decisions on a row, by mouse or by key.

import { post } from "./requests.js";

let busy = false;

async function act(element, action, ruling) {
  if (busy) return;
  busy = true;
  const { row, address, next } = element.closest("[data-row]").dataset;
  if (!(await post(`${row}/${action}`, { ...ruling, address }))) busy = false;
  else if (next) location.assign(next);
  else location.reload();
}

const typed = document.getElementById("typed");
typed?.addEventListener("submit", (event) => {
  event.preventDefault();
  act(typed, "decision", Object.fromEntries(new FormData(typed)));
});

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-undo], [data-decision], [data-floors]");
  if (!button) return;
  const { undo, decision, floors } = button.dataset;
  if (undo !== undefined) act(button, "undo", {});
  else act(button, "decision", { decision, floors: floors ?? typed.elements.floors.value });
});

// The map announces the building that was clicked.
document.addEventListener("picked", ({ detail }) => {
  if (!typed) return;
  typed.elements.decision.value = detail.osmId;
  typed.querySelector("output").textContent = detail.address;
  typed.querySelector("button").focus();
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
