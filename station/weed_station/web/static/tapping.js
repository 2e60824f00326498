// What lies under a finger, and its figures.

import { describeAlert } from "./counts.js";
import { cellBox, isTelling } from "./painting.js";
import { geoLink, kindName, runName } from "./names.js";
import { counted, element, figure, length, measure, quiet } from "./text.js";

const [MARKER_PX, PLANT_PX] = [14, 8];

function nearest(things, pixelsOf, [x, y], reachPx) {
  let best;
  for (const thing of things) {
    const [left, top] = pixelsOf(thing);
    const distancePx = Math.hypot(left - x, top - y);
    if (distancePx <= reachPx) [best, reachPx] = [thing, distancePx];
  }
  return best;
}

function degreesOn({ origin, degrees_per_m: [north, east] }, x, y) {
  const longitude = ((origin.longitude + x * east + 540) % 360) - 180;
  return { latitude: origin.latitude + y * north, longitude };
}

export const tappedAlert = (alert) => ({ ...alert, lines: describeAlert(alert) });

/** Has `lines` to show, and a position or else a `sheet` and its `cell`. */
export function findTapped(view, { sheets, alerts, robots, ofTiles }, point) {
  const marker = nearest([...alerts, ...robots], (one) => view.toPixels(one), point, MARKER_PX);
  if (marker?.count) return tappedAlert(marker);
  if (marker) return { ...marker, lines: [heading(marker.name), geoLink(marker)] };
  const hits = sheets.map((sheet) => {
    const frame = view.frameOf(sheet);
    const cell = sheet.amount.findIndex((_, n) => {
      const [left, top, width, height] = cellBox(sheet, n, frame);
      const [x, y] = [point[0] - left, point[1] - top];
      return x >= 0 && x < width && y >= 0 && y < height;
    });
    return { sheet, cell, frame };
  }).filter(({ cell }) => cell >= 0);
  const hit = hits.findLast(({ sheet, cell }) => isTelling(sheet, cell)) ?? hits.at(-1);
  if (!hit) return undefined;

  const { sheet, frame: [left, top, right, down] } = hit;
  const pixelsOf = ([x, y]) => [left + x * right, top + y * down];
  const plant = nearest(sheet.plants ?? [], pixelsOf, point, PLANT_PX);
  if (!plant) return { ...hit, lines: describeCell(hit, ofTiles) };
  const [x, y, label, role, score] = plant;
  const position = degreesOn(sheet, x, y);
  const lines = [heading(kindName({ label, role })), quiet(`Score ${measure(score, "%", 100)}`)];
  return { ...position, lines: [...lines, geoLink(position)] };
}

/** The same ground, in sheets that have just arrived. */
export function tapAgain(view, { sheets, ofTiles, tapped: { sheet, cell } }) {
  const bare = sheets.map((one) => ({ ...one, plants: null }));
  const point = view.toPixels(middleOf(sheet, cell));
  return findTapped(view, { sheets: bare, alerts: [], robots: [], ofTiles }, point);
}

function middleOf(sheet, cell) {
  const half = sheet.cell_m[cell] / 2;
  return degreesOn(sheet, sheet.x_m[cell] + half, sheet.y_m[cell] + half);
}

const heading = (text) => element("p", {}, element("b", {}, text));

function describeCell({ sheet, cell }, ofTiles) {
  const [amount, count, seen, unsure, size, leaves] =
    ["amount", "count", "seen", "unsure", "cell_m", "leaves_m2"].map((name) => sheet[name][cell]);
  const noun = ofTiles ? "tile" : "plant";
  const density = ofTiles ? measure(amount, "% of the ground", 100) : measure(amount, "per m²");
  const unknown = (unsure || leaves) && !count ? "Not known: unidentified plants" : "Too little seen for a figure";
  let found = `${counted(count, noun)} on ${measure(seen, "m²")}`;
  if (ofTiles) found = `${figure(count)} of ${sheet.is_map_imported ? measure(seen, "m²") : counted(seen, noun)}`;
  return [
    heading(amount === null ? unknown : `${unsure ? "At least " : ""}${density}`),
    element("p", {}, `${found} seen`),
    unsure > 0 && element("p", {}, `${counted(unsure, `more ${noun}`)} not identified`),
    leaves > 0 && element("p", {}, `Weeds cover at least ${measure(Math.min(leaves / seen, 1), "%", 100)}`),
    quiet(`Cell of ${length(size)} × ${length(size)} · ${runName(sheet)}`),
    geoLink(middleOf(sheet, cell)),
  ];
}
