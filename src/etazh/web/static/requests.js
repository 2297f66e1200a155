// Calls to the API, and the places where messages and questions appear.

const [box, dialog] = [document.getElementById("alert"), document.getElementById("question")];
box.addEventListener("click", () => tell(null));

export function tell(text, bad = false) {
  box.hidden = !text;
  box.className = bad ? "bad" : "";
  box.textContent = text;
}

export function reloadAndTell(text) {
  sessionStorage.setItem("alert", text);
  location.reload();
}
tell(sessionStorage.getItem("alert"), true);
sessionStorage.removeItem("alert");

export function ask(question) {
  dialog.querySelector("p").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true }));
}

// Gives the reply's JSON, or null once the reason has been shown. `refused` may deal with a refusal in place of that.
export async function call(path, options = {}, refused = () => undefined) {
  try {
    const reply = await fetch(new URL(path, location.origin), options);
    const content = await reply.json();
    if (reply.ok) return content;
    const handled = await refused(content, reply.status);
    if (handled !== undefined) return handled;
    tell(content.error, true);
  } catch (error) {
    if (error.name !== "AbortError") tell(document.body.dataset.offline, true);
  }
  return null;
}

// Where the server asks for consent, the request is sent again if the user gives it.
export function send(path, content = {}, { method = "POST", refused } = {}) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  return call(path, options, async (refusal, status) => {
    if (!refusal.needs_consent) return refused?.(refusal, status);
    return (await ask(refusal.error)) ? send(path, { ...content, ask_first: false }, { method }) : null;
  });
}

// `next` may name fields of the reply in braces.
export function goTo(next, reply) {
  if (next) location.assign(next.replace(/\{(\w+)\}/g, (_, name) => reply[name]));
  else location.reload();
}

export async function fetchPage(url, options) {
  return new DOMParser().parseFromString(await (await fetch(new URL(url, location.origin), options)).text(), "text/html");
}
