// Sending a file, and choosing how a list is read.

import { call, post, tell } from "./requests.js";

async function send(input, file) {
  const { upload, next, limit, tooLarge, slow } = input.dataset;
  if (!file) return;
  if (file.size > limit * 1e6) return tell(tooLarge, true);
  const body = new FormData();
  body.append("file", file);
  tell(slow);
  const reply = await call(upload, { method: "POST", body });
  input.value = "";
  if (reply) location.assign(next.replace(/\{(\w+)\}/, (_, name) => reply[name]));
}

const picker = document.querySelector("input[data-upload]");
picker?.addEventListener("change", () => send(picker, picker.files[0]));

const drop = document.getElementById("drop");
if (drop) {
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", kind === "dragover");
      if (kind === "drop") send(picker, event.dataTransfer.files[0]);
    });
  }
}

// Ticks count only once they have been touched; until then etazh picks the columns.
function chosen(form, changed) {
  const dropped = [];
  if (changed?.dataset.rereads === "anew") dropped.push("address_columns", "id_column");
  else if (!form.dataset.chosen && changed?.name !== "address_columns") dropped.push("address_columns");
  return [...new FormData(form)].filter(([name, value]) => value !== "" && !dropped.includes(name));
}

const form = document.getElementById("choices");
if (form) {
  let rereading;
  const hideName = () => form.querySelector("#new-name")?.toggleAttribute("hidden", Boolean(form.elements.replace?.value));
  hideName();
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target }) => {
    hideName();
    if (!("rereads" in target.dataset)) return;
    // Leaving a field by a click on Start is a change too, and must not lose the click.
    const reread = () => location.replace(`?${new URLSearchParams([...chosen(form, target), ["yes", form.elements.yes?.checked ?? false]])}`);
    rereading = setTimeout(reread, target.name === "city" ? 400 : 0);
  });
  document.getElementById("start")?.addEventListener("click", async ({ target }) => {
    clearTimeout(rereading);
    const choices = { address_columns: [], maps: [] };
    for (const [name, value] of chosen(form)) {
      if (Array.isArray(choices[name])) choices[name].push(value);
      else choices[name] = value;
    }
    target.disabled = true;
    const run = await post(`/api/uploads/${form.dataset.uploadId}/run`, choices);
    if (run) location.assign(`/runs/${run.id}`);
    else target.disabled = false;
  });
}
