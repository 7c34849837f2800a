// One sample in the player: its strokes, its stored frames, and its pictures as they are asked for.

import { Brush, placeStrokes } from "impasto/brush.js";
import { spaced, swatch } from "impasto/dom.js";
import { Frames, loadBitmap, pixelsOf } from "impasto/frames.js";

const toSrgb = (value) => (value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055);

export class Painting {
  #bitmaps = {};
  overlays = ["none", "regions", "normals", "attention", "error", "path", "heat"];
  band = "Region"; // what its labels are

  constructor(sample, strokes = placeStrokes(sample)) {
    this.sample = sample;
    this.count = strokes.length;
    this.strokes = strokes;
    this.steps = Array.from({ length: this.count + 1 }, (_, step) => step); // those with a stored frame
    this.frames = null; // until load() has finished
  }

  bitmap(member) {
    return (this.#bitmaps[member] ??= loadBitmap(this.sample.urls[member]));
  }

  async load() {
    const { brush, tip, urls } = this.sample;
    const target = this.bitmap("target").then(pixelsOf);
    const [frames, tipPixels] = await Promise.all([Frames.load(urls.canvases, target), tip && loadBitmap(tip).then(pixelsOf)]);
    this.target = await target;
    this.brush = brush && new Brush(brush, tipPixels);
    this.frames = frames;
  }

  /** Leaves the canvas after `step` strokes on the frames' context, and gives its PSNR. */
  seek(step) {
    return this.frames.seek(step);
  }

  /** SVG path data. */
  outline(step) {
    return this.brush?.outline(this.strokes[step - 1]) ?? "";
  }

  /** A stroke's stored numbers, by name. */
  facts(step) {
    const { brush, strokes, color_space } = this.sample;
    const sizes = brush === "gaussian" ? ["σx", "σy"] : ["Pressure", "Radius"];
    const names = ["Region", "x", "y", ...sizes, "Angle, turns", "Colour", "R G B"];
    if (!step) return new Map(names.map((name) => [name, "–"]));
    const stroke = strokes[step - 1], { name, color } = this.region(step - 1);
    const shown = color_space === "linear" ? stroke.slice(5).map(toSrgb) : stroke.slice(5);
    const hex = `#${shown.map((value) => Math.round(255 * value).toString(16).padStart(2, "0")).join("")}`;
    const values = [
      [swatch(color), spaced(name)],
      ...stroke.slice(0, 5).map((value) => value.toFixed(4)),
      [swatch(hex), hex],
      stroke.slice(5).map((value) => value.toFixed(2)).join(" "),
    ];
    return new Map(names.map((name, index) => [name, values[index]]));
  }

  region(index) {
    return this.sample.regions[this.sample.labels[index]];
  }

  /** The step of the stroke that shows most at a point of the canvas after `step` strokes; 0 if it is bare. */
  strokeAt(x, y, step) {
    let best = 0, most = 0, uncovered = 1;
    for (let index = step - 1; index >= 0 && uncovered > most; index--) {
      const weight = uncovered * this.brush.alpha(this.strokes[index], x, y);
      if (weight > most) [best, most] = [index + 1, weight];
      uncovered -= weight;
    }
    return best;
  }

  /** Runs of consecutive strokes in one region. */
  runs() {
    const runs = [];
    this.sample.labels.forEach((label, index) => {
      if (label !== this.sample.labels[index - 1]) runs.push({ start: index, ...this.region(index) });
      runs.at(-1).end = index + 1;
    });
    return runs;
  }
}
