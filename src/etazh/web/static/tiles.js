// The optional background.

import { TILE } from "./camera.js";

const [DEEPEST, KEPT] = [19, 400];
const images = new Map();

// While the map moves, only the tiles at hand are drawn: `onLoad` is given once it rests.
export function paintTiles(pen, camera, template, onLoad) {
  const zoom = Math.min(DEEPEST, Math.round(camera.zoom));
  const count = 2 ** zoom;
  const size = TILE * 2 ** (camera.zoom - zoom);
  const [left, top] = [camera.x * count - camera.width / 2 / size, camera.y * count - camera.height / 2 / size];
  pen.globalAlpha = 0.6;
  for (let x = Math.max(0, Math.floor(left)); x < Math.min(count, left + camera.width / size); x++) {
    for (let y = Math.max(0, Math.floor(top)); y < Math.min(count, top + camera.height / size); y++) {
      const url = template.replace("{z}", zoom).replace("{x}", x).replace("{y}", y);
      if (onLoad && !images.has(url)) images.set(url, Object.assign(new Image(), { src: url }));
      const image = images.get(url);
      if (image?.naturalWidth) pen.drawImage(image, (x - left) * size, (y - top) * size, size, size);
      else if (onLoad && !image.complete) image.addEventListener("load", onLoad);
    }
  }
  pen.globalAlpha = 1;
  for (const url of [...images.keys()].slice(0, -KEPT)) images.delete(url);
}
