// The Teach tab: choosing a frame and a label, tapping, and giving the robot the model.

import { complain, confirmed, onPress, say, sentence } from "./actions.js";
import { named, showDoubts } from "./doubts.js";
import { lookAt, paint, watchTaps } from "./easel.js";
import { canUndo, change, isOwn, isSame, isSaved, undo, waitingChanges, watchOutbox } from "./outbox.js";
import { ask, NoAnswer, oneAtATime, query, request, tell } from "./server.js";
import { byId, counted, element, offer, show } from "./text.js";

const TEACHING_TIMEOUT_MS = 90000;
const LIT_MS = 1500;
const ERASER = "";
const chosen = JSON.parse(sessionStorage.getItem("chosen")) ?? { photo: "", label: "crop" };
let field = { labels: [], taps: [], photos: [] };
let verdict = {};
let loaded, wantedPlace, litTimer;

const hasRobot = () => document.body.classList.contains("has-robot");
const percent = (share) => `${Number((100 * share).toFixed(share < 0.1 ? 1 : 0))}%`;
// The page says by itself when the server is out of reach, and asks again once it is back.
const retryLater = (error) => (error instanceof NoAnswer ? (field.revision = null) : complain(error));

function choose(news) {
  sessionStorage.setItem("chosen", JSON.stringify(Object.assign(chosen, news)));
  showControls();
}

function open(photo, place) {
  choose({ photo });
  wantedPlace = place;
  refreshPhoto();
}

const applied = (taps, { name, tap }) =>
  [...taps.filter((other) => !isSame(other, tap)), ...(name === "tap" ? [tap] : [])];
const allTaps = () => waitingChanges().reduce(applied, field.taps);

export const showTeaching = oneAtATime(async () => {
  field = await ask("field");
  if (!field.photos.some(({ key }) => key === chosen.photo)) {
    choose({ photo: field.photos.at(hasRobot() ? -1 : 0)?.key ?? "" });
  }
  if (chosen.label !== ERASER && !field.labels.some(({ label }) => label === chosen.label)) {
    choose({ label: field.labels[0].label });
  }
  showControls();
  refreshPhoto();
}, retryLater);

export function followField(revision) {
  if (revision !== field.revision && !byId("teach").hidden) showTeaching();
}

const refreshPhoto = oneAtATime(async () => {
  const key = chosen.photo;
  if (key !== loaded) {
    loaded = undefined;
    paint({ picture: null, plants: [], lit: null, ring: null });
    byId("photo-note").textContent = key ? "" : "Press Freeze to take a frame.";
    if (!key) return;
    const read = async (answer) => ({
      size: answer.headers.get("X-Size").split("x").map(Number),
      picture: await createImageBitmap(await answer.blob()),
    });
    const photo = await request(`api/photo?${query({ key })}`, read);
    if (key !== chosen.photo) return;
    paint(photo);
    byId("photo").dataset.key = loaded = key;
  }
  if (wantedPlace) lookAt(wantedPlace);
  wantedPlace = undefined;
  refreshColours();
}, retryLater);

const refreshColours = oneAtATime(async () => {
  const key = loaded;
  if (!key) return;
  verdict = await request(`api/plants?${query({ key })}`, (answer) => answer.json(), {}, TEACHING_TIMEOUT_MS);
  if (key === loaded) paint({ plants: verdict.plants });
  showControls();
}, retryLater);

function showControls() {
  const taps = allTaps();
  const index = field.photos.findIndex(({ key }) => key === chosen.photo);
  const perPhoto = {};
  for (const { photo } of taps) perPhoto[photo] = (perPhoto[photo] ?? 0) + 1;
  const title = ({ key, name }, n) =>
    [`${n + 1}/${field.photos.length}`, perPhoto[key] && counted(perPhoto[key], "tap"), !hasRobot() && name]
      .filter(Boolean).join(" · ");
  offer(byId("photos"), field.photos.map((photo, n) => [photo.key, title(photo, n)]), chosen.photo);
  byId("earlier").disabled = index <= 0;
  byId("later").disabled = index + 1 >= field.photos.length;

  const chip = (one) =>
    element("button", { value: one.label, "aria-pressed": one.label === chosen.label },
      named(one), one.taps > 0 && element("small", {}, ` ${one.taps}`));
  show(byId("labels"), field.labels.map(chip), element("button", { "aria-label": "New label" }, "+"));
  byId("erase").setAttribute("aria-pressed", chosen.label === ERASER);
  byId("undo").disabled = !canUndo();
  byId("use").disabled = byId("show-doubts").disabled = !verdict.score;
  byId("verdict").textContent = verdictText(taps.length);

  const roles = new Map(field.labels.map(({ label, role }) => [label, role]));
  const isWaiting = (tap) => waitingChanges().some((one) => isSame(one.tap, tap));
  const marks = taps.filter(({ photo }) => photo === chosen.photo);
  paint({ marks: marks.map((tap) => ({ ...tap, role: roles.get(tap.label) ?? "unknown", isWaiting: isWaiting(tap) })) });
}

function verdictText(count) {
  const { score, obstacle } = verdict;
  const waiting = waitingChanges().length;
  if (waiting) return `Saving ${counted(waiting, "change")}…`;
  const saved = `${counted(count, "tap")} saved.`;
  if (!score) return obstacle ? `${saved} ${sentence(obstacle)}` : saved;
  return `${saved} In a test, ${percent(score.weeds_hit)} of weeds hit, ${percent(score.crop_harmed)} of crop harmed.`;
}

watchTaps((x, y, reach) => {
  const { photo, label } = chosen;
  if (photo !== loaded) return;
  const distance = (tap) => Math.hypot(tap.x - x, tap.y - y);
  const near = allTaps().filter((tap) => tap.photo === photo && distance(tap) <= reach);
  const [nearest] = near.sort((a, b) => distance(a) - distance(b));
  if (label === ERASER) {
    if (nearest) change([{ name: "erase", tap: nearest }]);
    return;
  }
  // A tap right on one of this phone's own marks corrects it.
  const isCorrection = nearest && isOwn(nearest) && distance(nearest) <= reach / 2;
  if (isCorrection && nearest.label === label) return;
  change(isCorrection
    ? [{ name: "erase", tap: nearest }, { name: "tap", tap: { ...nearest, label } }]
    : [{ name: "tap", tap: { photo, x, y, label } }]);
});

watchOutbox((saved, answer) => {
  if (saved) {
    field.taps = applied(field.taps, saved);
    if (saved.tap.photo === loaded) paint({ lit: answer.outline, ring: null });
    clearTimeout(litTimer);
    litTimer = setTimeout(() => paint({ lit: null }), LIT_MS);
    showTeaching();
  }
  showControls();
});

const step = (by) => open(field.photos[field.photos.findIndex(({ key }) => key === chosen.photo) + by].key);
byId("earlier").onclick = () => step(-1);
byId("later").onclick = () => step(1);
byId("photos").onchange = ({ target }) => open(target.value);
byId("photos").onfocus = () => hasRobot() && showTeaching();
byId("erase").onclick = () => choose({ label: chosen.label === ERASER ? field.labels[0].label : ERASER });
byId("undo").onclick = () => open(undo().photo);
byId("labels").onclick = ({ target }) => {
  const button = target.closest("button");
  if (button?.value) choose({ label: button.value });
  else if (button) addLabel().catch(complain);
};

async function addLabel() {
  if (!(await confirmed("naming"))) return;
  const added = await tell("label", { label: byId("name").value, is_crop: byId("is-crop").checked });
  field = await ask("field");
  choose(added);
  refreshColours();
}

onPress(byId("show-doubts"), () => showDoubts(field.labels, (doubt) => open(doubt.photo, doubt)));
onPress(byId("freeze"), async () => {
  const { key } = await tell("freeze");
  field = await ask("field");
  open(key);
});
onPress(byId("use"), async () => {
  const wasArmed = !byId("disarm").hidden;
  say("loading the model");
  await isSaved();
  const { unwatched } = await tell("use-model", {}, TEACHING_TIMEOUT_MS);
  const notes = [
    wasArmed && "The sprayer is disarmed.",
    unwatched.length > 0 && `It cannot watch for ${unwatched.join(", ")}: tap some first.`,
  ].filter(Boolean);
  say(["The robot uses the new model.", ...notes].join(" "), notes.length > 0);
});
onPress(byId("go-back"), async () => {
  const note = byId("disarm").hidden ? "" : " The sprayer is disarmed.";
  await tell("go-back", {}, TEACHING_TIMEOUT_MS);
  say(`The robot uses the model before.${note}`, Boolean(note));
});
