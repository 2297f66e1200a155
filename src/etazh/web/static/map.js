// The map of a page, and the small maps of a row's candidates.

import { Camera } from "./camera.js";
import { listen } from "./gestures.js";
import { paint, paintOverlay } from "./painting.js";
import { call, tell } from "./requests.js";
import { paintTiles } from "./tiles.js";

const RUSSIA = [28, 42, 140, 70];
const [REST_MS, MARGIN, REACH] = [90, 60, 5];

class View {
  camera = new Camera();
  layers = { rows: null, groups: [], points: [], footprints: [], streets: [] };
  drawn = [];

  // `start` places the camera, once the canvas has a size.
  constructor(canvas, about, marks, start) {
    Object.assign(this, { canvas, about, marks, pen: canvas.getContext("2d") });
    new ResizeObserver(() => {
      Object.assign(this.camera, { width: canvas.clientWidth, height: canvas.clientHeight });
      Object.assign(canvas, { width: canvas.clientWidth * devicePixelRatio, height: canvas.clientHeight * devicePixelRatio });
      start?.(this.camera);
      start = null;
      this.moved(0);
    }).observe(canvas);
  }

  moved(rest = REST_MS) {
    this.canvas.ariaBusy = "true";
    this.loading?.abort();
    clearTimeout(this.waiting);
    this.waiting = setTimeout(() => this.load(), rest);
    this.redraw();
  }

  async load() {
    this.loading = new AbortController();
    const query = `${new URLSearchParams(this.camera.viewport(MARGIN))}&${this.about.filters}`;
    const layers = await call(`${this.about.api}/map?${query}`, { signal: this.loading.signal });
    if (!layers) return;
    this.layers = layers;
    this.canvas.ariaBusy = "false";
    this.draw();
  }

  redraw = () => {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  };

  draw() {
    const { pen, camera, canvas, about, layers } = this;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.fillStyle = "#f7f7f4";
    pen.fillRect(0, 0, camera.width, camera.height);
    if (about.tiles) paintTiles(pen, camera, about.tiles, canvas.ariaBusy === "false" ? this.redraw : null);
    const { marks, picked, lit } = this;
    this.drawn = paint(pen, camera, layers, { bands: about.bands, rivals: about.marks.filter((mark) => mark.osm_id).length > 1, marks, picked, lit });
    const empty = layers.rows === 0 && !layers.footprints.length;
    if (canvas.id) paintOverlay(pen, camera, about.words, { empty, aiming: canvas.matches(":focus-visible") });
    pen.resetTransform();
  }

  // What lies at a pixel, else within reach of it.
  find(spot, wanted) {
    const things = this.drawn.filter(wanted);
    this.pen.lineWidth = 2 * REACH;
    return (
      things.findLast(({ path }) => this.pen.isPointInPath(path, ...spot, "evenodd")) ??
      things.findLast(({ path }) => this.pen.isPointInStroke(path, ...spot))
    );
  }
}

function describe({ group, row, building }, words) {
  if (group) return [group.name, `${words.rows}: ${group.count}`].filter(Boolean).join(" · ");
  if (row?.count > 1 && !row.building) return [row.settlement, `${words.rows}: ${row.count}`].filter(Boolean).join(" · ");
  const floors = row ? row.floors && `${row.stated ? "" : "≈"}${row.floors}` : building.floors;
  const more = [row?.count > 1 && `${words.rows}: ${row.count}`, row?.point_error_m && `±${row.point_error_m} ${words.m}`];
  return [row?.address ?? building.house ?? building.osm_id, `${words.floors}: ${floors ?? "—"}`, ...more].filter(Boolean).join(" · ");
}

function setUp(canvas) {
  const about = { ...canvas.dataset };
  for (const name of ["box", "marks", "bands", "words"]) about[name] = JSON.parse(about[name]);
  const [picking, tip] = [about.job === "pick", document.querySelector(".tip")];
  // The table's map stays where it was left, across its pages and visits to rows.
  const memory = `map ${about.api} ${about.filters} ${about.box}`;
  const fit = (camera) => camera.fit(about.box ?? RUSSIA);
  const view = new View(canvas, about, about.marks, (camera) => {
    fit(camera);
    if (about.job === "open") Object.assign(camera, JSON.parse(sessionStorage.getItem(memory)));
  });
  const { camera } = view;
  const clickable = (thing) => thing.group || (picking ? thing.building?.osm_id : thing.row);

  function moved() {
    if (about.job === "open") sessionStorage.setItem(memory, JSON.stringify(camera, ["x", "y", "zoom"]));
    view.moved();
  }

  function tapped(spot) {
    const thing = view.find(spot, clickable);
    if (thing?.group) {
      camera.pan(spot[0] - camera.width / 2, spot[1] - camera.height / 2);
      camera.zoomBy(2);
      moved();
    } else if (thing && picking) {
      pick(thing.building.osm_id);
    } else if (thing) {
      const { count, position, lat, lon } = thing.row;
      const query = new URLSearchParams(about.filters);
      query.set("point", `${lat},${lon}`);
      location.assign(count > 1 ? `?${query}` : `${location.pathname}/${position}`);
    }
  }

  function pick(osmId) {
    view.picked = osmId;
    view.redraw();
    document.dispatchEvent(new CustomEvent("picked", { detail: osmId }));
  }

  async function findAddress(event) {
    event.preventDefault();
    const found = await call(`${about.api}/find?${new URLSearchParams(new FormData(event.target))}`);
    if (!found) return;
    tell(found.length ? null : event.target.dataset.nothing, true);
    if (!found.length) return;
    const [lons, lats] = [found.map(({ lon }) => lon), found.map(({ lat }) => lat)];
    camera.fit([Math.min(...lons), Math.min(...lats), Math.max(...lons), Math.max(...lats)]);
    view.marks = [...about.marks, ...found.map((place) => ({ ...place, label: "?" }))];
    moved();
    if (found.length === 1 && found[0].osm_id) pick(found[0].osm_id);
    else canvas.focus();
  }

  function hovered(spot) {
    const thing = spot && view.find(spot, () => true);
    canvas.classList.toggle("pointing", Boolean(thing && clickable(thing)));
    tip.hidden = !thing;
    if (thing) tip.textContent = describe(thing, about.words);
    view.lit = thing?.row?.position;
    view.redraw();
  }

  listen(canvas, camera, { moved, tapped, hovered });
  document.getElementById("find")?.addEventListener("submit", findAddress);
  for (const kind of ["focus", "blur"]) canvas.addEventListener(kind, view.redraw);
  document.querySelector(".zoom").addEventListener("click", ({ target }) => {
    if (target.dataset.zoom === "0") fit(camera);
    else camera.zoomBy(Number(target.dataset.zoom ?? 0));
    moved();
  });
  document.querySelector(".rows")?.addEventListener("pointerover", ({ target }) => {
    view.lit = Number(target.closest("tr")?.dataset.position);
    view.redraw();
  });
  for (const small of document.querySelectorAll("canvas[data-mark]")) {
    const mark = about.marks.find(({ label }) => label === small.dataset.mark);
    new View(small, about, [mark], (near) => near.fit([mark.lon, mark.lat, mark.lon, mark.lat]));
  }
}

const canvas = document.getElementById("map");
if (canvas) setUp(canvas);
