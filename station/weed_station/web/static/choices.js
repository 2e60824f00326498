// The period and the layer that the user has chosen. Days are those of the browser's time zone.

import { kindName, runName } from "./names.js";
import { byId, day, offer } from "./text.js";

const LAYERS = [
  [{ role: "weed" }, "All weeds"],
  [{ role: "suspected" }, "All suspected plants"],
  [{ role: "unknown" }, "Unknown plants"],
  [{ role: "any" }, "Everything but crops"],
].map(([layer, text]) => [JSON.stringify(layer), text]);

// The address keeps the choices, for a reload or a bookmark.
const KEPT = ["period", "day", "layer"];
const kept = new URLSearchParams(location.hash.slice(1));
byId("day").value = kept.get("day") ?? "";

export function rememberChoices() {
  const choices = KEPT.map((id) => [id, byId(id).value]).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(choices)}`);
}

/** `count` days that end with that of `date`. */
function days(date, count) {
  const midnightS = (offset) =>
    new Date(date.getFullYear(), date.getMonth(), date.getDate() + offset) / 1000;
  return { from_s: midnightS(1 - count), to_s: midnightS(1) };
}

export function offerPeriods(now) {
  const isToday = day(now.latest_s) === day(now.now_s);
  const chosen = byId("period").value || kept.get("period");
  offer(byId("period"), [
    ["latest", isToday ? "Today" : `Latest: ${day(now.latest_s)}`],
    ["7", "Last 7 days"],
    ["30", "Last 30 days"],
    ["all", "All time"],
    ["day", "Choose a day…"],
    ...now.runs.map((run) => [`run ${run.run}`, `Run: ${runName(run)}`]),
  ], chosen);
}

export function chosenPeriod(now) {
  const [choice, run] = byId("period").value.split(" ");
  const picked = byId("day");
  picked.hidden = choice !== "day";
  if (run) return { run };
  if (choice === "all") return {};
  if (Number(choice)) return days(new Date(now.now_s * 1000), Number(choice));
  const isPicked = choice === "day" && picked.value && picked.validity.valid;
  return days(new Date(isPicked ? `${picked.value}T12:00` : now.latest_s * 1000), 1);
}

export function offerLayers(totals) {
  const species = totals
    .filter(({ role }) => role === "weed" || role === "suspected")
    .map(({ role, label }) => [JSON.stringify({ role, label }), kindName({ role, label })])
    .sort(([, one], [, other]) => one.localeCompare(other));
  // The choice stays, also in a period that has none of that species.
  const chosen = [...byId("layer").selectedOptions].map(({ value, text }) => [value, text]);
  offer(byId("layer"), [...new Map([...LAYERS, ...species, ...chosen])], byId("layer").value || kept.get("layer"));
}

export const chosenLayer = () => JSON.parse(byId("layer").value || LAYERS[0][0]);
