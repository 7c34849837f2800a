// A sketch-paint sample in the player: vector strokes, of which a stored frame may add several.

import { spaced, swatch } from "impasto/dom.js";
import { context2d } from "impasto/frames.js";
import { Painting } from "impasto/painting.js";

const REACH = 4; // pixels; a thinner line is picked as if it were this wide

function place(record) {
  const [x, y] = record.d.slice(1).split(/[ A-Z]/, 2).map(Number);
  return { ...record, x, y, size: record.length, path: new Path2D(record.d) };
}

export class Artwork extends Painting {
  overlays = ["none", "sketch", "clusters", "error", "path", "heat"];
  band = "Stage";

  constructor(sample) {
    super(sample, sample.strokes.map(place));
    this.steps = sample.steps;
    const layer = (index) => sample.labels[index] * 2 ** 32 + this.strokes[index].depth;
    this.bottomUp = this.strokes.map((_, index) => index).sort((a, b) => layer(a) - layer(b));
    this.scratch = context2d(sample.width, sample.height);
  }

  /** Draws the strokes in their depth order. `colorOf(index)` gives a colour, or nothing to leave one out. */
  draw(context, colorOf) {
    for (const index of this.bottomUp) {
      const color = colorOf(index), { path, width, cap, join, miter, fill_rule } = this.strokes[index];
      if (!color) continue;
      Object.assign(context, { fillStyle: color, strokeStyle: color });
      if (!width) context.fill(path, fill_rule);
      else Object.assign(context, { lineWidth: width, lineCap: cap, lineJoin: join, miterLimit: miter }).stroke(path);
    }
  }

  /** Between two stored frames, the later one shows through the strokes that have been drawn since the earlier. */
  seek(step) {
    const { frames, steps, scratch } = this;
    const frame = steps.findLastIndex((stored) => stored <= step);
    if (steps[frame] === step) return frames.seek(frame);
    scratch.reset();
    this.draw(scratch, (index) => {
      if (index < steps[frame] || index >= steps[frame + 1]) return null;
      scratch.globalCompositeOperation = index < step ? "source-over" : "destination-out";
      return "#000";
    });
    frames.seek(frame + 1);
    scratch.globalCompositeOperation = "source-in";
    scratch.drawImage(frames.context.canvas, 0, 0);
    const psnr = frames.seek(frame);
    frames.context.drawImage(scratch.canvas, 0, 0);
    return psnr;
  }

  outline(step) {
    return this.strokes[step - 1].d;
  }

  strokeAt(x, y, step) {
    const { scratch, sample } = this;
    const holds = ({ path, width, fill_rule }) =>
      width ? Object.assign(scratch, { lineWidth: Math.max(width, REACH) }).isPointInStroke(path, x, y) : scratch.isPointInPath(path, x, y, fill_rule);
    const hits = this.bottomUp.filter((index) => holds(this.strokes[index]));
    // Paint shows only where it will show in the end; until then the sketch does.
    const top = hits.at(-1) < step ? hits.at(-1) : hits.findLast((index) => index < step && !sample.labels[index]);
    return (top ?? -1) + 1;
  }

  facts(step) {
    const stroke = this.strokes[step - 1];
    const facts = {
      Stage: () => [swatch(this.region(step - 1).color), stroke.stage],
      Cluster: () => stroke.cluster,
      ...(this.strokes[0].region != null && { Region: () => spaced(this.sample.region_names[stroke.region]) }),
      Start: () => `${stroke.x.toFixed(1)}, ${stroke.y.toFixed(1)}`,
      Length: () => `${stroke.size.toFixed(1)} px`,
      Pen: () => (stroke.width ? `${stroke.width.toFixed(1)} px` : "filled"),
      Colour: () => [swatch(stroke.color), stroke.color],
    };
    return new Map(Object.entries(facts).map(([name, value]) => [name, stroke ? value() : "–"]));
  }
}
