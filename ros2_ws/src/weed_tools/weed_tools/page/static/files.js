// The Files tab.

import { complain, confirmed, onPress, say } from "./actions.js";
import { forgetSteps, isSaved } from "./outbox.js";
import { ask, oneAtATime, query, request, tell } from "./server.js";
import { byId, element, offer } from "./text.js";

const MAKING_TIMEOUT_MS = 600000;
const KEPT_MS = 60000;

export const showFiles = oneAtATime(async () => {
  const runs = await ask("runs");
  offer(byId("runs"), runs.map(({ key, name }) => [key, name]));
  byId("run-files").hidden = !runs.length;
}, complain);

// Not a plain link, which would save an error message under the file's name.
async function download(file) {
  const { value: run, selectedOptions: [option] } = byId("runs");
  say("making the file");
  await isSaved();
  const content = await request(`download/${file}?${query({ run })}`, (answer) => answer.blob(), {}, MAKING_TIMEOUT_MS);
  const href = URL.createObjectURL(content);
  element("a", { href, download: file.replace(/^run/, () => option.text) }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
  say("");
}

for (const button of document.querySelectorAll("[data-file]")) {
  onPress(button, () => download(button.dataset.file));
}
onPress(byId("new-field"), async () => {
  if (!(await confirmed("leaving-field"))) return;
  await isSaved();
  say(`the earlier taps are in ${(await tell("new-field")).kept_in}`);
  forgetSteps();
});
