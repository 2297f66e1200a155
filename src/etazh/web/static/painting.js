// Drawing one view. Stated floors are solid, estimates hollow. Gives what was drawn, topmost last, for clicks to find.

const [INK, PALE, WHITE, ORANGE] = ["#1d2633", "#5d6877", "#fff", "#ff7a00"];
const CIRCLES_UNTIL = 6; // points in view
const [STREET_NAMES_FROM, DOTS_UNTIL, NUMBERS_FROM] = [15, 16.4, 16.4];
const style = getComputedStyle(document.documentElement);
const COLOURS = Array.from({ length: 8 }, (_, band) => style.getPropertyValue(`--band${band}`).trim());
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 2 });
const times = (count) => `×${count < 1000 ? count : compact.format(count)}`;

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

function polyline(corners) {
  const path = new Path2D();
  corners.forEach((corner) => path.lineTo(...corner));
  return path;
}

function polygon(rings) {
  const path = new Path2D();
  for (const ring of rings) {
    const closed = polyline(ring);
    closed.closePath();
    path.addPath(closed);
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

// One drawing of the layers. `drawn` collects the shapes, and `outlined` the buildings that have a footprint.
class Painter {
  drawn = [];
  outlined = new Set();

  constructor(pen, camera, layers, look) {
    Object.assign(this, { pen, camera, layers, look, label: labeller(pen) });
  }

  at = (thing) => this.camera.pixel(thing.lon, thing.lat);
  corners = (flat) => Array.from({ length: flat.length / 2 }, (_, n) => this.camera.pixel(flat[2 * n], flat[2 * n + 1]));
  colourOf = (floors) => COLOURS[this.look.bands.filter((low) => low <= floors).length];

  streets() {
    const path = new Path2D();
    for (const { line } of this.layers.streets) path.addPath(polyline(this.corners(line)));
    const width = Math.min(14, Math.max(1, 7 / this.camera.metresPerPixel));
    Object.assign(this.pen, { lineCap: "round", lineJoin: "round" });
    shape(this.pen, path, null, "#d9d3c2", width + 1.5);
    shape(this.pen, path, null, "#fffbe9", width);
    this.pen.lineCap = "butt";
  }

  // Each name once, by the middle of its longest way that has a corner in view.
  streetNames() {
    const { width, height, zoom } = this.camera;
    const named = new Set();
    for (const street of zoom >= STREET_NAMES_FROM ? this.layers.streets : []) {
      const spots = [this.at(street), ...this.corners(street.line)];
      const spot = spots.find(([x, y]) => x > 50 && x < width - 50 && y > 15 && y < height - 15);
      if (!spot || named.has(street.name)) continue;
      named.add(street.name);
      this.label(street.name, spot, "italic 11px");
    }
  }

  footprints() {
    const { pen, look } = this;
    const rowsIn = new Map(this.layers.points.filter((row) => row.building).map((row) => [row.osm_id, row]));
    const marked = new Set(look.marks.map((mark) => mark.osm_id));
    for (const building of this.layers.footprints) {
      const [path, row] = [polygon(building.rings.map(this.corners)), rowsIn.get(building.osm_id)];
      // Rival candidates show their own floors, so that none stands out for being in the list under another row.
      const facts = look.rivals && marked.has(building.osm_id) ? { floors: building.floors, stated: true } : row;
      const [colour, solid] = [this.colourOf(facts?.floors), facts && (facts.stated || !facts.floors)];
      if (!facts) shape(pen, path, "#dfe2e7", "#c3c9d2");
      else if (solid) shape(pen, path, colour, colour);
      else shape(pen, path, WHITE, colour, 2, [4, 2]);
      if (building.osm_id === look.picked) shape(pen, path, `${ORANGE}55`, ORANGE, 3);
      else if (marked.has(building.osm_id)) shape(pen, path, null, INK, 2.5);
      this.outlined.add(building.osm_id);
      this.drawn.push({ path, row, building, backing: solid && colour });
    }
    for (const { building, backing } of this.camera.zoom >= NUMBERS_FROM ? this.drawn : []) {
      const style = backing ? { font: "600 10px", halo: backing } : { font: "10px" };
      if (building.house) write(pen, building.house.slice(0, 9), this.at(building), backing ? WHITE : PALE, style);
    }
  }

  // The circle that holds the house four times in five.
  errorCircle(thing) {
    const radius = thing.point_error_m / this.camera.metresPerPixel;
    if (radius) shape(this.pen, circle(this.at(thing), radius), `${ORANGE}12`, ORANGE, 1, [5, 4]);
  }

  // A house is a circle, a town's centre a square, and any other point a diamond.
  points() {
    const { pen, layers, look } = this;
    const roomy = layers.points.length < 150;
    const few = layers.points.length < CIRCLES_UNTIL && !layers.groups.length && !look.marks.length;
    for (const row of layers.points) if (few || row.position === look.lit) this.errorCircle(row);
    for (const row of layers.points) {
      const [x, y] = this.at(row);
      if (row.position === look.lit) shape(pen, circle([x, y], 17), `${ORANGE}33`, ORANGE, 2);
      if (this.outlined.has(row.osm_id) && this.camera.zoom >= DOTS_UNTIL) continue;
      const ofManyHouses = row.count > 1 && !row.building;
      const [size, floors] = [roomy || ofManyHouses ? 9.5 : 4.5, ofManyHouses ? null : row.floors];
      const sides = row.town ? [[-1, -1], [1, -1], [1, 1], [-1, 1]] : [[0, -1.2], [1.2, 0], [0, 1.2], [-1.2, 0]];
      const path = row.building ? circle([x, y], size) : polygon([sides.map(([right, down]) => [x + right * size, y + down * size])]);
      const [colour, solid] = [this.colourOf(floors), !ofManyHouses && (row.stated || (row.building && !floors))];
      shape(pen, path, solid ? colour : WHITE, solid ? WHITE : colour, solid ? 1 : 2);
      if (roomy && floors) write(pen, floors, [x, y + 0.5], solid ? WHITE : INK, { font: "600 11px", halo: false });
      if (row.count > 1 && (roomy || ofManyHouses)) write(pen, times(row.count), [x + size + 4, y], INK, { font: "600 11px", align: "left" });
      this.drawn.push({ path, row, building: row.building && row });
    }
  }

  groups() {
    const { pen, layers } = this;
    const radiusOf = (group) => 12 + 2.5 * Math.log10(group.count);
    for (const group of layers.groups) {
      const [centre, radius, colour] = [this.at(group), radiusOf(group), this.colourOf(group.floors)];
      const [path, stated] = [circle(centre, radius), new Path2D()];
      shape(pen, path, WHITE, `${colour}50`, 4);
      stated.arc(...centre, radius, -Math.PI / 2, (2 * group.stated - 0.5) * Math.PI);
      shape(pen, stated, null, colour, 4);
      write(pen, times(group.count), centre, INK, { font: "600 10px", halo: false });
      this.drawn.push({ path, group });
    }
    const named = new Set();
    for (const group of layers.groups.slice(-14).reverse()) {
      const [x, y] = this.at(group);
      if (group.name && !named.has(group.name)) this.label(group.name, [x, y + radiusOf(group) + 10]);
      named.add(group.name);
    }
  }

  marks() {
    for (const mark of this.look.marks) {
      const [x, y] = this.at(mark);
      this.errorCircle(mark);
      shape(this.pen, polygon([[[x, y - 7], [x - 6, y - 19], [x + 6, y - 19]]]), INK, null);
      shape(this.pen, circle([x, y - 26], 11), INK, WHITE, 1.5);
      write(this.pen, mark.label, [x, y - 25.5], WHITE, { font: "600 12px", halo: false });
    }
  }
}

export function paint(pen, camera, layers, look) {
  const painter = new Painter(pen, camera, layers, look);
  painter.streets();
  painter.footprints();
  painter.streetNames();
  painter.groups();
  painter.points();
  painter.marks();
  return painter.drawn;
}

export function paintOverlay(pen, camera, words, { empty, aiming }) {
  const most = 110 * camera.metresPerPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((digit) => digit * power <= most);
  const [x, y] = [camera.width / 2, camera.height / 2];
  shape(pen, new Path2D(`M12 ${camera.height - 16}v5h${metres / camera.metresPerPixel}v-5`), null, PALE, 1.5);
  write(pen, metres < 1000 ? `${metres} ${words.m}` : `${metres / 1000} ${words.km}`, [17, camera.height - 20], PALE, { align: "left" });
  if (empty) write(pen, words.empty, [x, y], PALE, { font: "15px" });
  if (aiming) shape(pen, new Path2D(`M${x - 12} ${y}h24M${x} ${y - 12}v24`), null, ORANGE, 2);
}
