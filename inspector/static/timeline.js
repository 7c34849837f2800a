// The lanes under the player, on one axis: each stroke's region, its size, and the PSNR after it.

import { fill, h, spaced } from "impasto/dom.js";

export const SERIES_COLORS = ["#e8a552", "#6fb7e6"]; // the first dataset, and the second
const MARGIN = 6; // above and below a curve, in pixels

function range(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

function inkOn(color) {
  const [r, g, b] = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return 0.3 * r + 0.59 * g + 0.11 * b > 140 ? "#121110" : "#fff";
}

export class Timeline {
  /** `seek` is called with a share of the way, from 0 to 1. */
  constructor(paintings, seek) {
    this.paintings = paintings;
    this.compared = paintings.length > 1;
    this.lanes = [
      ...paintings.map((painting) => ({
        kind: "band",
        title: this.compared ? painting.sample.dataset : painting.band,
        draw: (...view) => this.#regions(painting, ...view),
      })),
      { kind: "curve", title: "Size", draw: (...view) => this.#sizes(...view) },
      { kind: "curve", title: "PSNR", draw: (...view) => this.#psnr(...view) },
    ].map((lane) => ({ ...lane, canvas: h(`canvas.${lane.kind}`), name: h(`div.${lane.kind}`) }));

    const scrub = (event) => {
      if (event.type === "pointerdown") this.slider.setPointerCapture(event.pointerId);
      else if (!this.slider.hasPointerCapture(event.pointerId)) return;
      const { left, width } = this.slider.getBoundingClientRect();
      seek((event.clientX - left) / width);
    };
    this.slider = h(
      "div.lanes",
      { role: "slider", tabindex: 0, "aria-label": "Strokes painted", "aria-valuemin": 0, onpointerdown: scrub, onpointermove: scrub },
      this.lanes.map((lane) => lane.canvas), h("i.ahead"), h("i.playhead"),
    );
    this.element = h("div.tracks", {}, h("div.names", {}, this.lanes.map((lane) => lane.name)), this.slider);
    this.observer = new ResizeObserver(() => this.draw());
    this.observer.observe(this.slider);
  }

  show(step, count) {
    this.slider.style.setProperty("--progress", `${(100 * step) / count}%`);
    this.slider.setAttribute("aria-valuenow", step);
    this.slider.setAttribute("aria-valuemax", count);
  }

  draw() {
    for (const { canvas, name, title, draw } of this.lanes) {
      const { clientWidth: width, clientHeight: height } = canvas;
      Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
      const context = canvas.getContext("2d");
      context.scale(devicePixelRatio, devicePixelRatio);
      fill(name, h("b", { title }, title), draw(context, width, height));
    }
  }

  #regions(painting, context, width, height) {
    context.font = `500 11px ${getComputedStyle(this.slider).fontFamily}`;
    context.textBaseline = "middle";
    for (const { start, end, name, color } of painting.runs()) {
      const left = (width * start) / painting.count, span = (width * (end - start)) / painting.count;
      context.fillStyle = color;
      context.fillRect(left, 0, span > 3 ? span - 1 : span, height);
      context.fillStyle = inkOn(color);
      if (context.measureText(spaced(name)).width + 12 < span) context.fillText(spaced(name), left + 6, height / 2 + 0.5);
    }
  }

  #sizes(context, width, height) {
    const sizeOf = (stroke) => Math.max(0.25, stroke.size);
    const [low, high] = range(this.paintings.flatMap((painting) => painting.strokes.map(sizeOf)));
    this.paintings.forEach((painting, series) => {
      painting.strokes.forEach((stroke, index) => {
        const share = Math.log(sizeOf(stroke) / low) / (Math.log(high / low) || 1);
        context.fillStyle = this.compared ? SERIES_COLORS[series] : "#d8d2c8";
        context.beginPath();
        context.arc((width * (index + 0.5)) / painting.count, height - MARGIN - share * (height - 2 * MARGIN), 1.3, 0, 2 * Math.PI);
        context.fill();
      });
    });
    return `${low.toFixed(low < 10 ? 1 : 0)}–${high.toFixed(0)} px`;
  }

  #psnr(context, width, height) {
    const curves = this.paintings.map((painting) => painting.frames?.psnr ?? []);
    const [low, high] = range(curves.flat());
    curves.forEach((curve, series) => {
      context.beginPath();
      const { steps, count } = this.paintings[series];
      curve.forEach((psnr, frame) => {
        const share = (psnr - low) / (high - low || 1);
        context.lineTo((width * steps[frame]) / count, height - MARGIN - share * (height - 2 * MARGIN));
      });
      Object.assign(context, { strokeStyle: SERIES_COLORS[series], fillStyle: `${SERIES_COLORS[series]}1c`, lineWidth: 1.5 });
      context.stroke();
      context.lineTo(width, height);
      context.lineTo(0, height);
      context.fill();
    });
    return high >= low && `${low.toFixed(1)}–${high.toFixed(1)} dB`;
  }
}
