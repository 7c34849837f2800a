// One sample in the player: its strokes, its stored frames, and its pictures as they are asked for.

import { Brush, placeStrokes } from "impasto/brush.js";
import { Frames, loadBitmap, pixelsOf } from "impasto/frames.js";

export class Painting {
  #bitmaps = {};

  constructor(sample) {
    this.sample = sample;
    this.count = sample.strokes.length;
    this.strokes = placeStrokes(sample);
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
    this.brush = new Brush(brush, tipPixels);
    this.frames = frames;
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
