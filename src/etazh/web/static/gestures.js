// Dragging, pinching, the wheel and the arrow keys.

const TAP_PIXELS = 6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1, "=": 1, "-": -1 };

export function listen(canvas, camera, { moved, tapped, hovered }) {
  const fingers = new Map();
  let travelled = 0;
  const spot = (event) => [event.offsetX, event.offsetY];

  function grip() {
    const [first, second = first] = fingers.values();
    const middle = [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];
    return { middle, spread: Math.hypot(first[0] - second[0], first[1] - second[1]) };
  }

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    travelled = fingers.size ? Infinity : 0;
    fingers.set(event.pointerId, spot(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return hovered(spot(event));
    const before = grip();
    fingers.set(event.pointerId, spot(event));
    const after = grip();
    const shift = before.middle.map((value, axis) => value - after.middle[axis]);
    travelled += Math.hypot(...shift);
    camera.pan(...shift);
    if (before.spread && after.spread) camera.zoomBy(Math.log2(after.spread / before.spread), after.middle);
    moved();
  });
  for (const kind of ["pointerup", "pointercancel"]) canvas.addEventListener(kind, (event) => fingers.delete(event.pointerId));
  canvas.addEventListener("click", (event) => travelled < TAP_PIXELS && tapped(spot(event)));
  canvas.addEventListener("pointerleave", () => hovered(null));
  canvas.addEventListener("dblclick", (event) => {
    camera.zoomBy(1, spot(event));
    moved();
  });
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      camera.zoomBy(Math.max(-1, Math.min(1, -event.deltaY / (event.deltaMode ? 5 : 180))), spot(event));
      moved();
    },
    { passive: false },
  );
  canvas.addEventListener("keydown", (event) => {
    const middle = [camera.width / 2, camera.height / 2];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) camera.pan(...ARROWS[event.key].map((way) => way * (event.shiftKey ? 120 : 16)));
    else if (event.key in ZOOMS) camera.zoomBy(ZOOMS[event.key]);
    else if (event.key === "Enter") tapped(middle);
    else return;
    event.preventDefault();
    moved();
    hovered(middle);
  });
}
