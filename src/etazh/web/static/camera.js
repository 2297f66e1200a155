// Web Mercator. The world is a unit square, of which the camera sees a part.

export const TILE = 256;
const [FARTHEST, NEAREST, FIT_NEAREST] = [2, 20, 17.3];
const EQUATOR_M = 40075017;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const toX = (lon) => lon / 360 + 0.5;
const toY = (lat) => 0.5 - Math.asinh(Math.tan((lat * Math.PI) / 180)) / (2 * Math.PI);
const toLat = (y) => (Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) * 180) / Math.PI;

export class Camera {
  x = 0.5;
  y = 0.5;
  zoom = FARTHEST;
  width = 1;
  height = 1;

  get scale() {
    return TILE * 2 ** this.zoom;
  }

  get metresPerPixel() {
    return (EQUATOR_M * Math.cos((toLat(this.y) * Math.PI) / 180)) / this.scale;
  }

  pixel(lon, lat) {
    return [(toX(lon) - this.x) * this.scale + this.width / 2, (toY(lat) - this.y) * this.scale + this.height / 2];
  }

  fit([west, south, east, north]) {
    this.x = (toX(west) + toX(east)) / 2;
    this.y = (toY(south) + toY(north)) / 2;
    const room = Math.min(this.width / (toX(east) - toX(west)), this.height / (toY(south) - toY(north)));
    this.zoom = clamp(Math.log2((0.82 * room) / TILE), FARTHEST, FIT_NEAREST);
  }

  pan(right, down) {
    this.x = clamp(this.x + right / this.scale, 0, 1);
    this.y = clamp(this.y + down / this.scale, 0, 1);
  }

  // The point under the pixel stays where it is.
  zoomBy(steps, [x, y] = [this.width / 2, this.height / 2]) {
    this.pan(x - this.width / 2, y - this.height / 2);
    this.zoom = clamp(this.zoom + steps, FARTHEST, NEAREST);
    this.pan(this.width / 2 - x, this.height / 2 - y);
  }

  viewport(margin) {
    const [across, down] = [this.width, this.height].map((side) => (side / 2 + margin) / this.scale);
    const lon = (x) => clamp((x - 0.5) * 360, -180, 180);
    const [south, north] = [toLat(this.y + down), toLat(this.y - down)];
    return { west: lon(this.x - across), south, east: lon(this.x + across), north, zoom: this.zoom };
  }
}
