// What the map's colours mean, and what it leaves out.

import { ALERT, CLEAN, INK, isDoubtful, NO_FIGURE, RAMP, seenShare, TRACK, UNKNOWN } from "./painting.js";
import { runName } from "./names.js";
import { byId, element, figure, length, roundDown, show, swatch } from "./text.js";

const MAX_RUNS_NOTED = 3;
const SCALE_PX = 130;

export function showScale({ pixelM }) {
  const lengthM = roundDown(SCALE_PX * pixelM);
  byId("scale").textContent = length(lengthM);
  byId("scale").style.width = `${lengthM / pixelM}px`;
}

function ranges(limits, factor) {
  const steps = limits.map((limit) => figure(factor * limit));
  return [`under ${steps[0]}`, ...steps.map((low, n) => (steps[n + 1] ? `${low}–${steps[n + 1]}` : `${low} or more`))];
}

export function showLegend({ sheets, limits, coverLimits, alerts, tracks, ofTiles }) {
  const has = (holds) => sheets.some((sheet) => sheet.amount.some((_, n) => holds(sheet, n)));
  const covers = coverLimits && has(({ leaves_m2 }, n) => leaves_m2[n]) && ranges(coverLimits, 100);
  const texts = ranges(limits, ofTiles ? 100 : 1).map((text, n) => (covers ? `${text} (${covers[n]})` : text));
  const entries = [
    [swatch("", CLEAN), "none"],
    has((sheet, n) => sheet.amount[n] === 0 && seenShare(sheet, n, ofTiles) < 1) &&
      [swatch("partly"), "none in the part seen"],
    ...RAMP.map((colour, n) => [swatch("", colour), texts[n]]),
    has((sheet, n) => isDoubtful(sheet, n, coverLimits)) && [swatch("", UNKNOWN), "unidentified plants"],
    has(({ amount, unsure, leaves_m2 }, n) => amount[n] === null && !unsure[n] && !leaves_m2[n]) &&
      [swatch("", NO_FIGURE), "too little seen"],
    [swatch("unseen"), "not seen"],
    sheets.some(({ plants }) => plants?.length) && [swatch("dot", INK), "plant"],
    alerts.some(({ role }) => role !== "suspected") && [swatch("diamond", ALERT), "alert"],
    alerts.some(({ role }) => role === "suspected") && [swatch("diamond"), "suspected"],
    alerts.some(({ radius_m }) => radius_m) && [swatch("line", ALERT), "dashed: around alerts yet to come"],
    tracks.some(({ points }) => points.length > 1) && [swatch("line", TRACK), "recent track"],
  ];
  show(
    byId("legend"),
    element("b", {}, ofTiles ? "Share of the ground, %" : `Plants per m²${covers ? " (or % under their leaves)" : ""}`),
    element("ul", {}, entries.filter(Boolean).map((entry) => element("li", {}, entry))),
  );
}

function whyUnmapped(run) {
  const reason = run.is_imported
    ? `it has no ground placed by GNSS.${run.notes ? `\n${run.notes}` : ""}`
    : "none has arrived. The robot sends one once it has a GNSS fix, odometry and a calibrated camera.";
  return `No map for the run of ${runName(run)}: ${reason}`;
}

export function showNotes({ run_count, unmapped, incomplete }, answer) {
  const gaps = incomplete.map((run) => `Run of ${runName(run)}: ${run.gaps.join(" ")}`);
  const untold = gaps.splice(MAX_RUNS_NOTED).length;
  if (untold) gaps.push(`Other runs that are incomplete: ${untold}.`);
  show(byId("incomplete"), gaps.map((gap) => element("li", {}, gap)));
  const more = unmapped.length - MAX_RUNS_NOTED;
  const notes = [
    !run_count && "No runs in this period, so there is no map.",
    ...unmapped.slice(0, MAX_RUNS_NOTED).map(whyUnmapped),
    more > 0 && `Other runs with no map: ${more}.`,
    answer?.is_coarsened && "Cells are merged in this view. Zoom in for finer ones.",
    answer?.has_older_runs && "The oldest runs here are left out. Choose a shorter period.",
  ];
  show(byId("notes"), notes.filter(Boolean).map((note) => element("li", {}, note)));
}
