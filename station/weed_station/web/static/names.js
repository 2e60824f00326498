// What kinds of plant, runs and places are called.

import { element, moment } from "./text.js";

export function kindName({ label, role }) {
  if (role === "unknown") return "Unknown plants";
  return (label ?? "Not named yet") + ({ suspected: " (suspected)", crop: " (crop)" }[role] ?? "");
}

export const runName = (run) =>
  [moment(run.start_s), run.robot, run.is_imported && "imported"].filter(Boolean).join(", ");

export function geoLink({ latitude, longitude }) {
  const degrees = [latitude.toFixed(6), longitude.toFixed(6)];
  return element("a", { href: `geo:${degrees}` }, degrees.join(", "));
}
