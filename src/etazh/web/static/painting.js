// Drawing one view. Stated floors are solid, estimates hollow. Gives what was drawn, topmost last, for clicks to find.

const [INK, PALE, WHITE] = ["#1d2633", "#5d6877", "#fff"];
const [STREETS_FROM, DOTS_UNTIL, NUMBERS_FROM] = [15, 16.4, 16.4];
const style = getComputedStyle(document.documentElement);
const COLOURS = Array.from({ length: 8 }, (_, band) => style.getPropertyValue(`--band${band}`).trim());
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });

function shape(pen, path, fill, stroke, width = 1, dashes = []) {
  Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: width });
  pen.setLineDash(dashes);
  if (fill) pen.fill(path, "evenodd");
  if (stroke) pen.stroke(path);
  pen.setLineDash([]);
}

function circle([x, y], radius) {
  const path = new Path2D();
  path.arc(x, y, radius, 0, 2 * Math.PI);
  return path;
}

function polygon(rings) {
  const path = new Path2D();
  for (const ring of rings) {
    ring.forEach((corner, at) => (at ? path.lineTo(...corner) : path.moveTo(...corner)));
    path.closePath();
  }
  return path;
}

function write(pen, text, [x, y], colour, { font = "11px", halo = "#ffffffe0", align = "center" } = {}) {
  Object.assign(pen, { font: `${font} system-ui, sans-serif`, textAlign: align, textBaseline: "middle", lineJoin: "round" });
  Object.assign(pen, { fillStyle: colour, strokeStyle: halo, lineWidth: 3 });
  if (halo) pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

// A writer that leaves out a label which would cover an earlier one.
function labeller(pen) {
  const taken = [];
  return (text, [x, y], font = "11px") => {
    const half = text.length * 3.3;
    if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 14)) return;
    taken.push({ x, y, half });
    write(pen, text, [x, y], PALE, { font });
  };
}

export function paint(pen, camera, layers, { bands, marks, rivals, picked, lit }) {
  const colourOf = (floors) => COLOURS[bands.filter((low) => low <= floors).length];
  const at = (thing) => camera.pixel(thing.lon, thing.lat);
  const rowsIn = new Map(layers.points.filter((row) => row.building).map((row) => [row.osm_id, row]));
  const marked = new Set(marks.map((mark) => mark.osm_id));
  const [drawn, outlined, label] = [[], new Set(), labeller(pen)];

  for (const building of layers.footprints) {
    const corners = (ring) => Array.from({ length: ring.length / 2 }, (_, n) => camera.pixel(ring[2 * n], ring[2 * n + 1]));
    const [path, row] = [polygon(building.rings.map(corners)), rowsIn.get(building.osm_id)];
    // Rival candidates show their own floors, so that none stands out for being in the list under another row.
    const facts = rivals && marked.has(building.osm_id) ? { floors: building.floors, stated: true } : row;
    const [colour, solid] = [colourOf(facts?.floors), facts && (facts.stated || !facts.floors)];
    if (!facts) shape(pen, path, "#dfe2e7", "#c3c9d2");
    else if (solid) shape(pen, path, colour, colour);
    else shape(pen, path, WHITE, colour, 2, [4, 2]);
    if (building.osm_id === picked) shape(pen, path, "#ff7a0055", "#ff7a00", 3);
    else if (marked.has(building.osm_id)) shape(pen, path, null, INK, 2.5);
    outlined.add(building.osm_id);
    drawn.push({ path, row, building, backing: solid && colour });
  }
  for (const { building, backing } of camera.zoom >= NUMBERS_FROM ? drawn : []) {
    const look = backing ? { font: "600 10px", halo: backing } : { font: "10px" };
    if (building.house) write(pen, building.house.slice(0, 9), at(building), backing ? WHITE : PALE, look);
  }
  for (const street of camera.zoom >= STREETS_FROM ? layers.streets : []) label(street.name, at(street), "italic 11px");

  const roomy = layers.points.length < 150;
  for (const row of layers.points) {
    const [[x, y], colour] = [at(row), colourOf(row.floors)];
    if (row.position === lit) shape(pen, circle([x, y], 17), "#ff7a0033", "#ff7a00", 2);
    if (outlined.has(row.osm_id) && camera.zoom >= DOTS_UNTIL) continue;
    const size = roomy ? 9.5 : 4.5;
    const diamond = [[x, y - size - 2], [x + size + 2, y], [x, y + size + 2], [x - size - 2, y]];
    const path = row.building ? circle([x, y], size) : polygon([diamond]);
    const solid = row.stated || (row.building && !row.floors);
    shape(pen, path, solid ? colour : WHITE, solid ? WHITE : colour, solid ? 1 : 2);
    if (roomy && row.floors) write(pen, row.floors, [x, y + 0.5], solid ? WHITE : INK, { font: "600 11px", halo: false });
    drawn.push({ path, row, building: row.building && row });
  }

  const radiusOf = (group) => 12 + 2.5 * Math.log10(group.count);
  for (const group of layers.groups) {
    const [centre, radius, colour] = [at(group), radiusOf(group), colourOf(group.floors)];
    const [path, stated] = [circle(centre, radius), new Path2D()];
    shape(pen, path, WHITE, `${colour}50`, 4);
    stated.arc(...centre, radius, -Math.PI / 2, (2 * group.stated - 0.5) * Math.PI);
    shape(pen, stated, null, colour, 4);
    write(pen, `×${group.count < 1000 ? group.count : compact.format(group.count)}`, centre, INK, { font: "600 10px", halo: false });
    drawn.push({ path, group });
  }
  const named = new Set();
  for (const group of layers.groups.slice(-14).reverse()) {
    const [x, y] = at(group);
    if (group.name && !named.has(group.name)) label(group.name, [x, y + radiusOf(group) + 10]);
    named.add(group.name);
  }

  for (const mark of marks) {
    const [x, y] = at(mark);
    shape(pen, polygon([[[x, y - 7], [x - 6, y - 19], [x + 6, y - 19]]]), INK, null);
    shape(pen, circle([x, y - 26], 11), INK, WHITE, 1.5);
    write(pen, mark.label, [x, y - 25.5], WHITE, { font: "600 12px", halo: false });
  }
  return drawn;
}

export function paintOverlay(pen, camera, words, { empty, aiming }) {
  const most = 110 * camera.metresPerPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((digit) => digit * power <= most);
  const [x, y] = [camera.width / 2, camera.height / 2];
  shape(pen, new Path2D(`M12 ${camera.height - 16}v5h${metres / camera.metresPerPixel}v-5`), null, PALE, 1.5);
  write(pen, metres < 1000 ? `${metres} ${words.m}` : `${metres / 1000} ${words.km}`, [17, camera.height - 20], PALE, { align: "left" });
  if (empty) write(pen, words.empty, [x, y], PALE, { font: "15px" });
  if (aiming) shape(pen, new Path2D(`M${x - 12} ${y}h24M${x} ${y - 12}v24`), null, "#ff7a00", 2);
}
