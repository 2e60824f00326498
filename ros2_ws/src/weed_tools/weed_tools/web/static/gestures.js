// Dragging, pinching, the wheel and the keys. Distances are CSS pixels from the canvas's corner.

const TAP_PX = 8;
const KEY_PX = 60;
const KEYS = {
  ArrowLeft: [1, 0, 1], ArrowRight: [-1, 0, 1], ArrowUp: [0, 1, 1], ArrowDown: [0, -1, 1],
  "+": [0, 0, 2], "-": [0, 0, 0.5],
};

/** `move(from, to, factor)` brings what is at `from` to `to`, and magnifies it. */
export function watchGestures(canvas, { move, tap }) {
  const fingers = new Map();
  let travelPx = 0;
  const at = (event) => [event.offsetX, event.offsetY];
  const grip = () => {
    const [[x, y], [otherX, otherY] = [x, y]] = fingers.values();
    return [[(x + otherX) / 2, (y + otherY) / 2], Math.hypot(x - otherX, y - otherY) || 1];
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, at(event));
    travelPx = fingers.size > 1 ? Infinity : 0;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const [from, spreadBefore] = grip();
    fingers.set(event.pointerId, at(event));
    const [to, spread] = grip();
    travelPx += Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (travelPx > TAP_PX) move(from, to, spread / spreadBefore);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (fingers.delete(event.pointerId) && travelPx <= TAP_PX) tap(at(event));
  });
  canvas.addEventListener("pointercancel", (event) => fingers.delete(event.pointerId));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    move(at(event), at(event), 2 ** (-event.deltaY / (event.deltaMode ? 10 : 300)));
  }, { passive: false });
  canvas.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS) || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [right, down, factor] = KEYS[event.key];
    const [x, y] = [canvas.clientWidth / 2, canvas.clientHeight / 2];
    move([x, y], [x + KEY_PX * right, y + KEY_PX * down], factor);
  });
}
