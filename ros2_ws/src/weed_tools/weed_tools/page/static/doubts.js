// The plants that the model is least sure of, grouped by what it takes them for.

import { change, isSaved } from "./outbox.js";
import { query, request } from "./server.js";
import { byId, element, show } from "./text.js";

const SEARCH_TIMEOUT_MS = 120000;

export const named = ({ label, role }) =>
  [element("i", { class: role }), label === "background" ? "soil" : label];

/** `open(doubt)` shows one in its frame. */
export async function showDoubts(offered, open) {
  const dialog = byId("doubting");
  const button = (properties, act, content) => {
    const node = element("button", properties, content);
    node.onclick = act;
    return node;
  };
  const closeUp = (doubt) => {
    const src = `api/close-up?${query({ key: doubt.photo, x: doubt.x, y: doubt.y })}`;
    return button({ class: "close-up" }, () => open(doubt), element("img", { src, alt: "Show it in its frame" }));
  };
  const group = (members) => {
    const tapAll = (label) => change(members.map(({ photo, x, y }) => ({ name: "tap", tap: { photo, x, y, label } })));
    return element("div", { class: "group" },
      element("p", {}, "Taken for ", element("b", {}, named(members[0])), ". Press one to see it."),
      members.map(closeUp),
      element("p", {}, "Or tap them all as:"),
      element("div", { class: "row" }, offered.map((one) => button({ value: one.label }, () => tapAll(one.label), named(one)))));
  };

  show(byId("doubts"), element("p", {}, "Looking through the frames…"));
  dialog.showModal();
  try {
    await isSaved();
    const doubts = await request("api/doubts", (answer) => answer.json(), {}, SEARCH_TIMEOUT_MS);
    const labels = [...new Set(doubts.map(({ label }) => label))];
    const groups = labels.map((label) => group(doubts.filter((doubt) => doubt.label === label)));
    byId("doubts").replaceChildren(...(groups.length ? groups : ["No plant is in doubt."]));
  } catch (error) {
    dialog.close();
    throw error;
  }
}
