// Drawing the map. Unseen ground is left clear, so that the hatching behind the canvas shows.

export const CLEAN = "#fffdf5";
export const NO_FIGURE = "#8f98a3";
export const UNKNOWN = "#4f9aa8";
export const INK = "#20261f";
export const ALERT = "#5b1a9e";
export const TRACK = "#1552c4";
// From pale to dark, so that the order shows in sunlight and to the colour-blind.
export const RAMP = ["#ffe98a", "#fdb94d", "#f57a2c", "#d62b1f", "#7a0020"];
const STATE_COLOURS = { healthy: "#23701b", alarm: "#b3200a" };
const LEAST_CELL_PX = 2;
const TRACK_STEPS = 10;
const WHOLLY_SEEN = 0.9;
const [LEAST_MARKER_PX, MARKER_PX, MARKER_M] = [4, 7, 0.3];

/** Whether what grows in a cell is mostly not identified. */
export const isDoubtful = (sheet, n, coverLimits) =>
  sheet.unsure[n] > sheet.count[n] || (!coverLimits && !sheet.count[n] && sheet.leaves_m2[n] > 0);

/** The share of a cell that was seen. The radio's tiles do not tell. */
export function seenShare(sheet, n, ofTiles) {
  const share = ofTiles && !sheet.is_map_imported ? 1 : sheet.seen[n] / sheet.cell_m[n] ** 2;
  return share < WHOLLY_SEEN ? share : 1;
}

/** Whether it hides what older runs found. A sliver with nothing on it does not. */
export const isTelling = (sheet, n) =>
  sheet.amount[n] !== null || sheet.unsure[n] + sheet.count[n] + sheet.leaves_m2[n] > 0;

/** Left, top, width and height, in whole pixels so that no seams show. */
export function cellBox(sheet, n, [left, top, right, down]) {
  const [x, y, size] = [sheet.x_m[n], sheet.y_m[n], sheet.cell_m[n]];
  const [west, north] = [Math.round(left + x * right), Math.round(top + (y + size) * down)];
  const [east, south] = [Math.round(left + (x + size) * right), Math.round(top + y * down)];
  return [west, north, Math.max(east - west, LEAST_CELL_PX), Math.max(south - north, LEAST_CELL_PX)];
}

export function paint(view, { sheets, limits, coverLimits, alerts, tracks, robots, tapped, ofTiles }) {
  const { canvas } = view;
  const ratio = window.devicePixelRatio;
  [canvas.width, canvas.height] = [view.width, view.height].map((px) => Math.round(px * ratio));
  const pen = canvas.getContext("2d");
  // Two plants in a cell of 1.0001 m² still read as two a square metre.
  const step = (value, steps) => (value && steps ? steps.filter((low) => low <= value * 1.001).length : -1);

  for (const telling of [false, true]) {
    for (const sheet of sheets) {
      const frame = view.frameOf(sheet).map((px) => px * ratio);
      let colour;
      const fill = (wanted, ...box) => {
        if (wanted !== colour) pen.fillStyle = colour = wanted;
        pen.fillRect(...box);
      };
      sheet.amount.forEach((amount, n) => {
        if (isTelling(sheet, n) !== telling) return;
        const [left, top, width, height] = cellBox(sheet, n, frame);
        const shade = RAMP[Math.max(step(amount, limits), step(sheet.leaves_m2[n] / sheet.seen[n], coverLimits))];
        const doubt = isDoubtful(sheet, n, coverLimits) && UNKNOWN;
        // The hatching shows through a clean cell that was only partly seen.
        const share = amount === 0 ? seenShare(sheet, n, ofTiles) : 1;
        pen.globalAlpha = share < 1 ? 0.7 * share : 1;
        fill(shade || doubt || (amount === 0 ? CLEAN : NO_FIGURE), left, top, width, height);
        if (shade && doubt) fill(doubt, left, top, width / 2, height);
      });
      pen.globalAlpha = 1;
      if (telling && sheet.plants) paintPlants(pen, sheet.plants, frame, ratio);
    }
  }
  pen.scale(ratio, ratio);
  pen.lineJoin = "round";
  for (const track of tracks) paintTrack(pen, view, track);
  for (const alert of [...alerts].reverse()) paintAlert(pen, view, alert);
  for (const robot of robots) paintRobot(pen, view, robot);
  if (tapped) {
    pen.beginPath();
    if (tapped.sheet) pen.rect(...cellBox(tapped.sheet, tapped.cell, view.frameOf(tapped.sheet)));
    else pen.arc(...view.toPixels(tapped), 14, 0, 2 * Math.PI);
    outline(pen, INK, 2);
  }
}

function outline(pen, colour, widthPx) {
  for (const [strokeStyle, lineWidth] of [["#fff", widthPx + 2], [colour, widthPx]]) {
    Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }
}

function paintPlants(pen, plants, [left, top, right, down], ratio) {
  const radius = Math.min(Math.max(0.03 * right, 1.5 * ratio), 5 * ratio);
  Object.assign(pen, { fillStyle: INK, strokeStyle: "#fff", lineWidth: ratio });
  for (const [x, y] of plants) {
    pen.beginPath();
    pen.arc(left + x * right, top + y * down, radius, 0, 2 * Math.PI);
    pen.stroke();
    pen.fill();
  }
}

/** Short and fading, since a robot's rows would otherwise hide the cells under them. */
function paintTrack(pen, view, { points }) {
  Object.assign(pen, { strokeStyle: TRACK, lineWidth: 1.5 });
  points.slice(1, TRACK_STEPS + 1).forEach((earlier, n) => {
    const ends = [earlier, points[n]];
    if (ends.some(({ latitude }) => latitude === null) || earlier.session !== points[n].session) return;
    pen.beginPath();
    for (const end of ends) pen.lineTo(...view.toPixels(end));
    Object.assign(pen, { globalAlpha: 1 - n / TRACK_STEPS }).stroke();
  });
  pen.globalAlpha = 1;
}

/** Small in a wide view, so that the cells show between them. */
function paintAlert(pen, view, alert) {
  const [x, y] = view.toPixels(alert);
  pen.beginPath();
  if (alert.radius_m) {
    pen.arc(x, y, Math.max(alert.radius_m / view.pixelM, MARKER_PX), 0, 2 * Math.PI);
    pen.setLineDash([8, 6]);
    outline(pen, ALERT, 2);
    pen.setLineDash([]);
    return;
  }
  const size = Math.min(Math.max(MARKER_M / view.pixelM, LEAST_MARKER_PX), MARKER_PX);
  for (const [right, down] of [[0, -1], [1, 0], [0, 1], [-1, 0]]) pen.lineTo(x + right * size, y + down * size);
  pen.closePath();
  if (alert.role !== "suspected") Object.assign(pen, { fillStyle: ALERT }).fill();
  outline(pen, ALERT, size / 3);
}

function paintRobot(pen, view, robot) {
  const [x, y] = view.toPixels(robot);
  const colour = STATE_COLOURS[robot.state] ?? "#555c66";
  pen.beginPath();
  pen.arc(x, y, 7, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: "#fff" }).fill();
  outline(pen, colour, 5);
  const name = robot.name.length > 20 ? `${robot.name.slice(0, 19)}…` : robot.name;
  pen.font = "650 14px system-ui, sans-serif";
  const width = pen.measureText(name).width + 10;
  const left = x > view.width / 2 ? x - 13 - width : x + 13;
  Object.assign(pen, { fillStyle: colour }).fillRect(left, y - 10, width, 20);
  Object.assign(pen, { fillStyle: "#fff" }).fillText(name, left + 5, y + 5);
}
