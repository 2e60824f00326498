// The Live tab: the picture, the figures, the robot's health and its controls.

import { complain, confirmed, isPressed, onPress, say, sentence, sleep } from "./actions.js";
import { query, request, tell } from "./server.js";
import { byId, element, figure, show } from "./text.js";

const OLD_MS = 1500;
const PICTURE_TIMEOUT_MS = 4000;
const IDLE_MS = 100;
// The sharpest picture so far fills the bar, and is slowly forgotten as the ground changes.
const PEAK_FADING = 0.997;
const COUNTED = { weed: "weeds", crop: "crop", suspected: "suspected", unknown: "unknown" };
const camera = byId("camera");
let robot;
let peak = 0.1;
let shownMs = -Infinity;

/** One request at a time, each for the newest picture, so that none queue on slow Wi-Fi. */
export async function streamPictures(isWatched) {
  const read = async (response) =>
    response.status === 200 && [response.headers, await createImageBitmap(await response.blob())];
  let after = 0;
  setInterval(showNote, OLD_MS / 3);
  for (;;) {
    const isMagnified = isPressed(byId("magnify"));
    const url = `api/picture?${query({ after, is_full_size: isMagnified })}`;
    const answer = isWatched() && (await request(url, read, {}, PICTURE_TIMEOUT_MS).catch(() => {}));
    if (!answer) {
      await sleep(IDLE_MS);
      continue;
    }
    const [headers, picture] = answer;
    after = headers.get("X-Arrival");
    Object.assign(camera, { width: picture.width, height: picture.height });
    camera.getContext("bitmaprenderer").transferFromImageBitmap(picture);
    camera.classList.toggle("magnified", isMagnified);
    camera.dataset.stamp = headers.get("X-Stamp");
    shownMs = performance.now();
    showNote();
  }
}

function showNote() {
  byId("picture-note").textContent = performance.now() - shownMs > OLD_MS ? "No live picture" : "";
}

export function showRobot(state) {
  robot = state;
  showFigures();
  showAids(robot.quality);
  showProblems();
  const { sprayer, model, run, previous_model: previous } = robot;
  byId("pause").textContent = robot.is_paused ? "Resume" : "Pause";
  byId("pause").classList.toggle("main", robot.is_paused);
  byId("arm").hidden = sprayer?.armed !== 0;
  // A sprayer that is silent may well be armed.
  byId("disarm").hidden = !sprayer || sprayer.armed === 0;
  const condition = !sprayer?.armed ? "Sprayer silent" : sprayer.dry_run ? "Dry run" : "Sprayer armed";
  byId("disarm").textContent = `${condition}: disarm`;
  byId("go-back").disabled = !previous;
  const rate = robot.rate_hz !== null && `${Math.round(robot.rate_hz)} frames a second`;
  const facts = [run && `Run ${run}`, model && `model ${model}`, rate, sprayer?.armed === 0 && "sprayer disarmed"];
  byId("running").textContent = facts.filter(Boolean).join(" · ");
}

function showFigures() {
  const one = (value, ...name) => element("p", {}, element("b", {}, value ?? "–"), ...name);
  const counts = Object.entries(COUNTED)
    .filter(([role]) => role !== "suspected" || robot.counts.suspected)
    .map(([role, name]) => {
      const count = robot.counts[role];
      return one(count === null ? null : figure(count), element("i", { class: role }), name);
    });
  show(byId("figures"), one(robot.speed_m_s?.toFixed(1), "m/s"), counts);
}

function showAids(quality) {
  const has = (defect) => quality.defects.includes(defect);
  if (quality) peak = Math.max(quality.sharpness, peak * PEAK_FADING);
  byId("focus").value = quality ? quality.sharpness / peak : 0;
  byId("light").value = quality?.brightness ?? 0;
  const sharpness = quality && Math.round(100 * quality.sharpness);
  byId("focus-word").textContent = !quality ? "–" : has("blurred") ? "Blurred" : sharpness;
  const light = () => (has("overexposed") ? "Too bright" : has("shadowed") ? "Shadows" : "Good");
  byId("light-word").textContent = quality ? light() : "–";
}

function showProblems() {
  const item = (kind, title, remedy, detail) =>
    element("li", { class: kind }, element("b", {}, title), remedy && element("span", {}, remedy),
      detail && element("small", {}, sentence(detail)));
  const items = robot.problems.map((problem) =>
    item(problem.is_severe ? "" : "stopped", problem.title, problem.remedy, problem.detail));
  if (robot.is_paused) items.unshift(item("stopped", "Paused", "Nothing is mapped or sprayed until you resume."));
  byId("problem-count").textContent = items.length || "";
  show(byId("alarms"), items.length ? items : item("fine", "All is well"));
}

byId("magnify").onclick = ({ target }) => target.setAttribute("aria-pressed", !isPressed(target));
// Never held back by an earlier press that is still on its way.
byId("disarm").onclick = () => tell("disarm").then(() => say("the sprayer is disarmed"), complain);
onPress(byId("pause"), () => tell("pause", { is_paused: !robot.is_paused }));
onPress(byId("new-run"), async () => (await confirmed("ending-run")) && tell("new-run"));
onPress(byId("arm"), async () => {
  const ticket = await tell("ask-to-arm");
  if (await confirmed("arming")) await tell("arm", ticket);
});
