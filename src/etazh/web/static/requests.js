// Calls to the API, and the one place where messages appear.

const box = document.getElementById("alert");
box.addEventListener("click", () => tell(null));

export function tell(text, bad = false) {
  box.hidden = !text;
  box.className = bad ? "bad" : "";
  box.textContent = text?.replace(/; (?=(row|строка) \d+:)/g, "\n");
}

// Gives the reply's JSON, or null once the reason has been shown.
export async function call(path, options = {}) {
  try {
    const reply = await fetch(new URL(path, location.origin), options);
    const content = await reply.json();
    if (reply.ok) return content;
    tell(content.error, true);
  } catch (error) {
    if (error.name !== "AbortError") tell(document.body.dataset.offline, true);
  }
  return null;
}

export function post(path, content = {}) {
  return call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) });
}
