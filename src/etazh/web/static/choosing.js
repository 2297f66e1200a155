// The choices for an upload's run. They are kept in the page's address, so a reload or a change of language keeps them.

import { fetchPage, goTo, send, tell } from "./requests.js";

const LISTS = ["address_columns", "maps", "registers"];

function setUp(form) {
  let rereading;

  // A list keeps its blank item, which tells an empty one from none. Until ticks are touched, etazh picks the columns.
  function chosen() {
    const filled = [...new FormData(form)].filter(([name, value]) => value !== "" || LISTS.includes(name));
    return new URLSearchParams(filled.filter(([name]) => form.dataset.ticked || name !== "address_columns"));
  }

  function remember() {
    history.replaceState(null, "", `?${chosen()}`);
    form.querySelector("#new-name").hidden = Boolean(form.elements.replace?.value);
  }

  // The ticks of sources are left alone unless they are what has changed.
  async function reread(query, { sources = false } = {}) {
    rereading?.abort();
    rereading = new AbortController();
    form.ariaBusy = "true";
    try {
      const page = await fetchPage(`${location.pathname}?${query}`, { signal: rereading.signal });
      tell(page.getElementById("reason")?.textContent, true);
      const focused = document.activeElement.id;
      for (const part of page.querySelectorAll(sources ? "[data-live]" : "[data-live]:not(#maps, #registers, #open-data)")) {
        document.getElementById(part.id).replaceWith(part);
      }
      document.getElementById(focused)?.focus({ preventScroll: true });
      remember();
    } catch (error) {
      if (error.name === "AbortError") return;
      tell(document.body.dataset.offline, true);
    }
    form.ariaBusy = "false";
  }

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", remember);
  form.addEventListener("change", ({ target }) => {
    const { rereads } = target.dataset;
    if (target.name === "address_columns") form.dataset.ticked = "yes";
    if (rereads === "anew") [form.dataset.ticked, form.elements.id_column.value] = ["", ""];
    remember();
    const query = chosen();
    if (rereads === "sources" && target.value) for (const name of ["maps", "registers", "open_data"]) query.delete(name);
    if (rereads !== undefined) reread(query, { sources: rereads === "sources" });
  });
  form.addEventListener("uploaded", ({ detail }) => reread(`${chosen()}&registers=${detail.id}`, { sources: true }));
  form.querySelector("#start").addEventListener("click", async ({ target }) => {
    const query = chosen();
    const lists = LISTS.map((name) => [name, query.getAll(name)]);
    target.disabled = true;
    const run = await send(`/api/uploads/${form.dataset.uploadId}/run`, { ...Object.fromEntries([...query, ...lists]), ask_first: true });
    if (run) goTo("/runs/{id}", run);
    else target.disabled = false;
  });
  remember();
}

const form = document.getElementById("choices");
if (form) setUp(form);
