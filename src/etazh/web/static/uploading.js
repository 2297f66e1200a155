// Sending files, by a button or by dropping them.

import { call, goTo, send, tell } from "./requests.js";

async function upload(input, files) {
  const { upload: path, next, limit, tooLarge, slow } = input.dataset;
  if (!files.length) return;
  if (files.some((file) => file.size > limit * 1e6)) return tell(tooLarge, true);
  tell(slow);
  const replies = [];
  for (const file of files) {
    const body = new FormData();
    body.append("file", file);
    replies.push(await call(path, { method: "POST", body }));
    if (!replies.at(-1)) return;
  }
  tell(null);
  if (replies.length > 1) location.assign(`/uploads?${new URLSearchParams(replies.map(({ id }) => ["id", id]))}`);
  else if (next) goTo(next, replies[0]);
  else input.dispatchEvent(new CustomEvent("uploaded", { bubbles: true, detail: replies[0] }));
}

for (const picker of document.querySelectorAll("input[data-upload]")) {
  picker.addEventListener("change", () => {
    upload(picker, [...picker.files]);
    picker.value = "";
  });
}

const drop = document.getElementById("drop");
for (const kind of drop ? ["dragover", "dragleave", "drop"] : []) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    drop.classList.toggle("over", kind === "dragover");
    if (kind === "drop") upload(drop.querySelector("input"), [...event.dataTransfer.files]);
  });
}

document.querySelector("[data-adds-to]")?.addEventListener("uploaded", async ({ currentTarget, detail }) => {
  const run = await send(currentTarget.dataset.addsTo, { add: [detail.id], ask_first: true });
  if (run) goTo("/runs/{id}", run);
});
