const MAX_ZOOM = 16;
// As report.css has them.
const PRINT_PX = { width: 640, height: 440, row: 22 }, DIGIT_PX = 6.5, LINE_PX = 12;
const all = (selector) => document.querySelectorAll(selector);
const [controls, species, frame, ground, scale] =
  ["controls", "species", "window", "ground", "scale"].map((id) => document.getElementById(id));
let zoom = 1;

function showChosen() {
  for (const part of all("[data-layer]")) {
    part.classList.toggle("off", Number(part.dataset.layer) !== species.selectedIndex);
  }
  for (const box of all("[data-shows]")) {
    for (const part of all(box.dataset.shows)) part.classList.toggle("off", !box.checked);
  }
}

// A number takes the nearest free place around its pin. Zooming in makes room for the rest.
function placeNumbers(widthPx) {
  for (const row of all("div.pins")) {
    const heightPx = widthPx / parseFloat(row.style.aspectRatio);
    const pins = [...row.children].map((pin) => ({
      pin,
      x: (parseFloat(pin.style.left) / 100) * widthPx,
      y: (parseFloat(pin.style.top) / 100) * heightPx,
    }));
    const taken = pins.map(({ x, y }) => [x - 3, y - 3, x + 3, y + 3]);
    for (const { pin, x, y } of pins) {
      const width = DIGIT_PX * pin.textContent.length + 2;
      const place = [
        [5, -LINE_PX / 2], [-5 - width, -LINE_PX / 2], [-width / 2, -5 - LINE_PX], [-width / 2, 5],
        [3, -3 - LINE_PX], [3, 3], [-3 - width, -3 - LINE_PX], [-3 - width, 3],
      ].find(([dx, dy]) => {
        const box = [x + dx, y + dy, x + dx + width, y + dy + LINE_PX];
        const isFree = box[0] >= 0 && box[1] >= 0 && box[2] <= widthPx && box[3] <= heightPx &&
          taken.every((o) => box[2] <= o[0] || o[2] <= box[0] || box[3] <= o[1] || o[3] <= box[1]);
        return isFree && taken.push(box);
      });
      pin.classList.toggle("crowded", !place);
      pin.firstChild.style.translate = (place ?? [5, -LINE_PX / 2]).map((n) => `${n}px`).join(" ");
    }
  }
}

// The ground grows inside a frame that scrolls, so the browser does the panning.
function zoomTo(wanted) {
  const { clientWidth, clientHeight, offsetHeight, scrollLeft, scrollTop } = frame;
  const factor = Math.min(Math.max(wanted, 1), MAX_ZOOM) / zoom;
  zoom *= factor;
  frame.style.height = zoom > 1 ? `${offsetHeight}px` : "";
  ground.style.width = `${100 * zoom}%`;
  frame.scrollLeft = (scrollLeft + clientWidth / 2) * factor - clientWidth / 2;
  frame.scrollTop = (scrollTop + clientHeight / 2) * factor - clientHeight / 2;

  const shownM = scale.dataset.mapM / zoom;
  const power = 10 ** Math.floor(Math.log10(shownM / 3));
  const barM = power * [5, 2, 1].find((step) => step === 1 || step * power <= shownM / 3);
  // A scroll bar takes some of the frame's width.
  scale.style.width = `${(100 * barM * frame.clientWidth) / (shownM * frame.offsetWidth)}%`;
  scale.textContent = barM < 1 ? `${+(100 * barM).toPrecision(1)} cm` : `${barM} m`;
  placeNumbers(ground.clientWidth);
}

frame.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse" && event.buttons === 1 && ground.contains(event.target)) {
    frame.scrollBy(-event.movementX, -event.movementY);
  }
});
for (const button of all("[data-zoom]")) button.onclick = () => zoomTo(zoom * button.dataset.zoom);
controls.onchange = showChosen;
addEventListener("beforeprint", () => {
  zoomTo(1);
  const style = frame.parentElement.style;
  const [aspect, rows] = ["--aspect", "--rows"].map((name) => style.getPropertyValue(name));
  placeNumbers(Math.min(PRINT_PX.width, (PRINT_PX.height - rows * PRINT_PX.row) * aspect));
});
for (const event of ["resize", "afterprint"]) {
  addEventListener(event, () => placeNumbers(ground.clientWidth));
}
controls.hidden = false;
showChosen();
placeNumbers(ground.clientWidth);
