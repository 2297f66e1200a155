// What every page does. Each import sets up its own part, on the pages that have it.

import "./choosing.js";
import "./deciding.js";
import "./uploading.js";
import "./map.js";
import { ask, fetchPage, goTo, send, tell } from "./requests.js";

document.addEventListener("click", async ({ target }) => {
  const { cookie, slow, post: path, method, body, confirm, next } = target.closest("a, button")?.dataset ?? {};
  if (cookie) {
    document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  } else if (slow) {
    tell(slow);
    setTimeout(() => tell(null), 4000);
  } else if (path && (!confirm || (await ask(confirm)))) {
    const reply = await send(path, JSON.parse(body ?? "{}"), { method });
    if (reply) goTo(next, reply);
  }
});

document.getElementById("rename")?.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await send(event.target.dataset.list, Object.fromEntries(new FormData(event.target)), { method: "PATCH" })) location.reload();
});

document.querySelector("form[data-filters]")?.addEventListener("change", ({ target }) => {
  // A range is sent once the focus has left it, so that both its ends can be typed.
  if (target.matches("select, [type=checkbox]")) target.form.requestSubmit();
  else if (target.matches(".range input")) setTimeout(() => document.activeElement.closest(".range") || target.form.requestSubmit());
});

// A part with data-refresh is fetched anew every so many milliseconds, for as long as the server sends it with that.
function keepFresh(part) {
  if (!part?.dataset.refresh) return;
  setTimeout(async () => {
    try {
      if (document.hidden || document.querySelector("a:active, button:active")) return keepFresh(part);
      const fresh = (await fetchPage(location.pathname)).getElementById(part.id);
      if (!fresh?.dataset.refresh) return location.reload();
      const focused = document.activeElement.id;
      part.replaceChildren(...fresh.childNodes);
      if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
      if (part.dataset.lost) tell(null);
      delete part.dataset.lost;
    } catch {
      part.dataset.lost = "yes";
      tell(document.body.dataset.offline, true);
    }
    keepFresh(part);
  }, part.dataset.refresh);
}
keepFresh(document.querySelector("[data-refresh]"));

// A page that the Back button brings out of the browser's cache may show rows as they were before a decision.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
