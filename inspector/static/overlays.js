// What can be laid over a canvas. An overlay's prepare(painting) gives a function that draws it for a
// step, on a context whose units are the canvas's pixels.

import { h, spaced, swatch } from "impasto/dom.js";
import { context2d, pixelsOf } from "impasto/frames.js";

const GLOW = ["#05040c", "#3b1260", "#9c2a63", "#e9622c", "#f8c24a", "#fffbd8"]; // little to much
const TIME = ["#3b3f9e", "#2a8fbd", "#3fc79a", "#d9e157", "#fb9b3c", "#f5483f"]; // early to late
const FULL_ERROR = 64; // of 255
const HEAT_MAP_SIDE = 384;
const GOLDEN_ANGLE = 137.5; // between the hues of consecutive clusters

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** 256 RGBA pixels through the colours, each readable as one 32-bit number. */
function ramp(colors) {
  const context = context2d(256, 1);
  const gradient = context.createLinearGradient(0, 0, 256, 0);
  colors.forEach((color, index) => gradient.addColorStop(index / (colors.length - 1), color));
  context.fillStyle = gradient;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

const [glow, time] = [GLOW, TIME].map(ramp);
const pack = (channels) => new Uint32Array(Uint8Array.from(channels).buffer)[0];
const unpack = (pixel) => `rgb(${new Uint8Array(Uint32Array.of(pixel).buffer, 0, 3).join()})`;

const scale = (low, colors, high) => () => [
  low, h("i.ramp", { style: { background: `linear-gradient(90deg, ${colors.join()})` } }), high,
];

/** A picture whose pixel i is colorOf(i), on `context` if one is given. */
function picture(width, height, colorOf, context = context2d(width, height)) {
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < pixels.length; i++) pixels[i] = colorOf(i);
  context.putImageData(image, 0, 0);
  return context.canvas;
}

const still = ({ sample }, image, opacity) => (context) => {
  context.globalAlpha = opacity;
  context.drawImage(image, 0, 0, sample.width, sample.height);
};

async function regions(painting) {
  const { width, height, data } = pixelsOf(await painting.bitmap("regions"));
  const [fills, edges] = [130, 255].map((alpha) => painting.sample.regions.map(({ color }) => pack([...rgb(color), alpha])));
  const label = (i) => data[4 * i];
  const isEdge = (i) => (i % width > 0 && label(i - 1) !== label(i)) || (i >= width && label(i - width) !== label(i));
  return still(painting, picture(width, height, (i) => (isEdge(i) ? edges : fills)[label(i)]), 1);
}

async function attention(painting) {
  const { width, height, data } = pixelsOf(await painting.bitmap("attention"));
  return still(painting, picture(width, height, (i) => glow[data[4 * i]]), 0.75);
}

function error({ frames, target: { width, height, data: wanted } }) {
  const scratch = context2d(width, height);
  return (context) => {
    const { data } = frames.context.getImageData(0, 0, width, height);
    const difference = (j) => Math.abs(data[j] - wanted[j]);
    const level = (j) => ((difference(j) + difference(j + 1) + difference(j + 2)) * 85) / FULL_ERROR;
    context.drawImage(picture(width, height, (i) => glow[Math.min(255, level(4 * i) | 0)], scratch), 0, 0);
  };
}

function path({ sample, strokes, count }) {
  const pen = Math.max(sample.width, sample.height) / 512;
  const colors = strokes.map((_, index) => unpack(time[Math.floor((255 * index) / count)]));
  return (context, step) => {
    context.fillStyle = "#12111099";
    context.fillRect(0, 0, sample.width, sample.height);
    context.lineWidth = 0.8 * pen;
    strokes.slice(0, step).forEach(({ x, y }, index) => {
      const from = strokes[Math.max(0, index - 1)];
      context.strokeStyle = context.fillStyle = colors[index];
      context.globalAlpha = 0.4 + 0.6 * 0.93 ** (step - 1 - index); // the latest moves stand out
      context.beginPath();
      context.moveTo(from.x, from.y);
      context.lineTo(x, y);
      context.stroke();
      context.globalAlpha = 1;
      context.beginPath();
      context.arc(x, y, 2 * pen, 0, 2 * Math.PI);
      context.fill();
    });
  };
}

/** A sketch-paint sample's strokes in other colours. */
function recolored(artwork, colorOf) {
  const context = context2d(artwork.sample.width, artwork.sample.height);
  artwork.draw(context, colorOf);
  return context.canvas;
}

/** The clusters of the stage that is being drawn. */
function clusters(artwork) {
  const { labels } = artwork.sample;
  const hue = (index) => `hsl(${artwork.strokes[index].cluster * GOLDEN_ANGLE} 70% 52%)`;
  const stages = [0, 1].map((stage) => still(artwork, recolored(artwork, (index) => labels[index] === stage && hue(index)), 0.85));
  return (context, step) => stages[labels[Math.max(0, step - 1)]](context);
}

/** The painting again, with each stroke's place in the order as its colour. */
function heat(painting) {
  const { sample, strokes, brush, count } = painting;
  if (!brush) return still(painting, recolored(painting, (index) => unpack(time[Math.floor((255 * index) / count)])), 0.85);
  const cell = Math.max(1, Math.max(sample.width, sample.height) / HEAT_MAP_SIDE);
  const width = Math.round(sample.width / cell) || 1, height = Math.round(sample.height / cell) || 1;
  const when = new Float32Array(width * height), covered = new Float32Array(width * height);
  strokes.forEach((stroke, index) => {
    const reach = brush.reach(stroke);
    const span = (centre, limit) => [Math.max(0, Math.floor((centre - reach) / cell)), Math.min(limit, (centre + reach) / cell)];
    const [left, right] = span(stroke.x, width), [top, bottom] = span(stroke.y, height);
    for (let row = top; row < bottom; row++) {
      for (let column = left, i = row * width + left; column < right; column++, i++) {
        const alpha = brush.alpha(stroke, (column + 0.5) * cell, (row + 0.5) * cell);
        when[i] += alpha * (index / count - when[i]);
        covered[i] += alpha * (1 - covered[i]);
      }
    }
  });
  const colorOf = (i) => (covered[i] > 0.01 ? time[Math.floor((255 * when[i]) / covered[i])] : 0);
  return still(painting, picture(width, height, colorOf), 0.85);
}

const regionKey = ({ sample }) =>
  sample.regions.filter((_, label) => sample.labels.includes(label)).map(({ name, color }) => h("span", {}, swatch(color), spaced(name)));

export const OVERLAYS = {
  none: { title: "Paint", prepare: () => null, legend: () => "Click a spot to jump to the stroke that painted it" },
  sketch: {
    title: "Sketch",
    prepare: async (painting) => still(painting, await painting.bitmap("sketch"), 0.75),
    legend: () => "The finished sketch",
  },
  clusters: { title: "Clusters", prepare: clusters, legend: () => "A hue for each cluster of this stage" },
  regions: { title: "Regions", prepare: regions, legend: regionKey },
  normals: {
    title: "Normals",
    prepare: async (painting) => still(painting, await painting.bitmap("normals"), 0.85),
    legend: () => "Red faces right, green up, blue the viewer",
  },
  attention: { title: "Attention", prepare: attention, legend: scale("least", GLOW, "most") },
  error: { title: "Error", prepare: error, legend: scale("exact", GLOW, `${FULL_ERROR} levels off`) },
  path: { title: "Path", prepare: path, legend: scale("first stroke", TIME, "last") },
  heat: { title: "Heat map", prepare: heat, legend: scale("painted first", TIME, "last") },
};
