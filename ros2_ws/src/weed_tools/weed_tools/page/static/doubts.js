// The plants that the model is least sure of, grouped by what it takes them for.

import { change, isSaved } from "./outbox.js";
import { query, request } from "./server.js";
import { byId, counted, element, show } from "./text.js";

const SEARCH_TIMEOUT_MS = 120000;

/** `open(doubt)` shows one in its frame. */
export async function showDoubts(open) {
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
    const [{ label, role }] = members;
    const isGuess = role !== "unknown";
    const agree = () => change(members.map(({ photo, x, y }) => ({ name: "tap", tap: { photo, x, y, label } })));
    const title = isGuess ? ["Taken for ", element("b", {}, label)] : ["Not decided"];
    return element("div", { class: "group" },
      element("p", {}, element("i", { class: role }), title, ". Press one to tap it."),
      members.map(closeUp),
      isGuess && button({ class: "agree" }, agree, `Right: save ${counted(members.length, "tap")}`));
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
