const MAX_ZOOM = 16;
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
}

frame.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse" && event.buttons === 1 && ground.contains(event.target)) {
    frame.scrollBy(-event.movementX, -event.movementY);
  }
});
for (const button of all("[data-zoom]")) button.onclick = () => zoomTo(zoom * button.dataset.zoom);
controls.onchange = showChosen;
addEventListener("beforeprint", () => zoomTo(1));
controls.hidden = false;
showChosen();
