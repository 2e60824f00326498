// The tabs, and the round of asking that keeps them current.

import { sleep } from "./actions.js";
import { showFiles } from "./files.js";
import { showRobot, streamPictures } from "./live.js";
import { ask } from "./server.js";
import { followField, showTeaching } from "./teach.js";
import { byId } from "./text.js";

const TABS = ["live", "teach", "files"];
const FOCUSING_MS = 300;
const USUAL_MS = 1000;
let tab;

function showTab() {
  const hasRobot = document.body.classList.contains("has-robot");
  const offered = TABS.slice(hasRobot ? 0 : 1);
  tab = offered.find((name) => location.hash === `#${name}`) ?? offered[0];
  for (const name of TABS) {
    byId(name).hidden = name !== tab;
    document.querySelector(`nav [href="#${name}"]`).setAttribute("aria-current", name === tab);
  }
  ({ teach: showTeaching, files: showFiles })[tab]?.();
}

function showState(state) {
  document.body.classList.toggle("has-robot", Boolean(state.robot));
  byId("logout").hidden = !state.has_login;
  if (state.robot) showRobot(state.robot);
  if (!tab) {
    showTab();
    addEventListener("hashchange", showTab);
    document.body.setAttribute("aria-busy", false);
  }
  followField(state.revision);
}

streamPictures(() => tab === "live" && !document.hidden);
for (;;) {
  if (!document.hidden) {
    const trouble = await ask("state").then(showState, (error) => error.message);
    Object.assign(byId("unreachable"), { textContent: trouble ?? "", hidden: !trouble });
    document.body.classList.toggle("lost", Boolean(trouble) && tab === "live");
  }
  await sleep(tab === "live" ? FOCUSING_MS : USUAL_MS);
}
