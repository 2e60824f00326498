// The frame that is being taught, with its colours and taps. Places are in the photo's own pixels.

import { watchGestures } from "./gestures.js";
import { byId } from "./text.js";

const MAX_ZOOM = 16;
const MARK_PX = 7;
const canvas = byId("photo");
const colourOf = (role) => getComputedStyle(document.body).getPropertyValue(`--${role}`);
let scene = {};
let zoom = 1;
let middle = [0, 0];
let isDue = false;

const halves = () => [canvas.clientWidth / 2, canvas.clientHeight / 2];
const scale = () => zoom * Math.min(...halves().map((half, axis) => (2 * half) / scene.size[axis]));
const toPhoto = (point) => point.map((px, axis) => middle[axis] + (px - halves()[axis]) / scale());

/** Any of: picture, size, plants, marks, and `lit`, the outline of the last tap. */
export function paint(news = {}) {
  if (news.size) [zoom, middle] = [1, news.size.map((side) => side / 2)];
  scene = { ...scene, ...news };
  if (!isDue) requestAnimationFrame(draw);
  isDue = true;
}

export function lookAt({ x, y }) {
  [zoom, middle] = [3, [x, y]];
  paint({ ring: { x, y } });
}

/** `onTap(x, y, reach)` also gets how far a fingertip reaches. */
export function watchTaps(onTap) {
  const tap = (point) => {
    const place = scene.picture && toPhoto(point).map(Math.floor);
    if (place?.every((px, axis) => px >= 0 && px < scene.size[axis])) onTap(...place, (2 * MARK_PX) / scale());
  };
  watchGestures(canvas, { move, tap });
}

function move(from, to, factor) {
  if (!scene.picture) return;
  const held = toPhoto(from);
  zoom = Math.min(MAX_ZOOM, Math.max(1, zoom * factor));
  middle = held.map((px, axis) => px - (to[axis] - halves()[axis]) / scale());
  paint();
}

function pathOf(outline) {
  const path = new Path2D();
  for (const corners of outline) {
    path.moveTo(corners[0], corners[1]);
    for (let n = 2; n < corners.length; n += 2) path.lineTo(corners[n], corners[n + 1]);
    path.closePath();
  }
  return path;
}

function draw() {
  isDue = false;
  const [across, down] = halves().map((half) => half * devicePixelRatio);
  Object.assign(canvas, { width: 2 * across, height: 2 * down });
  if (!scene.picture || !across) return;
  middle = middle.map((px, axis) => {
    const margin = Math.min(halves()[axis] / scale(), scene.size[axis] / 2);
    return Math.min(scene.size[axis] - margin, Math.max(margin, px));
  });
  const pen = canvas.getContext("2d");
  const factor = scale() * devicePixelRatio;
  pen.setTransform(factor, 0, 0, factor, across - factor * middle[0], down - factor * middle[1]);
  pen.drawImage(scene.picture, 0, 0, ...scene.size);
  pen.lineJoin = "round";

  const trace = (path, colour, widthPx, opacity) => {
    Object.assign(pen, { globalAlpha: opacity, fillStyle: colour }).fill(path);
    Object.assign(pen, { globalAlpha: 1, strokeStyle: "#000", lineWidth: (widthPx + 1.5) / scale() }).stroke(path);
    Object.assign(pen, { strokeStyle: colour, lineWidth: widthPx / scale() }).stroke(path);
  };
  const circle = ({ x, y }, radiusPx) => {
    const path = new Path2D();
    path.arc(x, y, radiusPx / scale(), 0, 2 * Math.PI);
    return path;
  };
  for (const { role, outline } of scene.plants ?? []) {
    trace(pathOf(outline), colourOf(role), 2, role === "unknown" ? 0 : 0.4);
  }
  if (scene.lit) trace(pathOf(scene.lit), "#ff0", 3, 0.3);
  if (scene.ring) trace(circle(scene.ring, 4 * MARK_PX), "#ff0", 3, 0);
  for (const mark of scene.marks ?? []) {
    trace(circle(mark, MARK_PX), "#000", 2, 0);
    trace(circle(mark, MARK_PX - 2), colourOf(mark.role), 1, mark.isWaiting ? 0 : 1);
  }
}

new ResizeObserver(() => paint()).observe(canvas);
// For a gloved hand, which cannot pinch.
byId("enlarge").onclick = () => move(halves(), halves(), zoom < 4 ? 2 : 1 / zoom);
