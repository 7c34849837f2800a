// A stroke's shape, by the maths of docs/format.md. It serves outlines, picking and the heat map;
// the canvases themselves are the stored ones.

const GAUSSIAN_REACH = Math.sqrt(2 * Math.log(255)); // in σ
const GAUSSIAN_OUTLINE = 2; // in σ
const OUTLINE_POINTS = 48;
const TIP_EDGE = 40; // the level of a tip's pixel, from 0 to 255, that its outline follows

const circle = (radius) =>
  Array.from({ length: OUTLINE_POINTS }, (_, i) => {
    const angle = (2 * Math.PI * i) / OUTLINE_POINTS;
    return [radius * Math.cos(angle), radius * Math.sin(angle)];
  });

/** Along the top of what a tip paints, and back along its bottom. */
function tipContour({ width, height, data }) {
  const top = [], bottom = [];
  const stride = Math.ceil(width / OUTLINE_POINTS);
  for (let left = 0; left < width; left += stride) {
    const right = Math.min(width, left + stride);
    const rows = [];
    for (let row = 0; row < height; row++) {
      for (let column = left; column < right; column++) if (data[4 * (row * width + column)] > TIP_EDGE) rows.push(row);
    }
    if (!rows.length) continue;
    const u = (left + right) / width - 1;
    top.push([u, (2 * rows[0]) / height - 1]);
    bottom.unshift([u, (2 * rows.at(-1) + 2) / height - 1]);
  }
  return top.length > 1 ? [...top, ...bottom] : circle(1);
}

function sampleTip({ width, height, data }, u, v) {
  const x = ((u + 1) * width - 1) / 2, y = ((v + 1) * height - 1) / 2;
  const i = Math.floor(x), j = Math.floor(y), s = x - i, t = y - j;
  const at = (i, j) => (i < 0 || j < 0 || i >= width || j >= height ? 0 : data[4 * (j * width + i)] / 255);
  return (1 - t) * ((1 - s) * at(i, j) + s * at(i + 1, j)) + t * ((1 - s) * at(i, j + 1) + s * at(i + 1, j + 1));
}

/** The eight numbers of each of a sample's strokes as a shape in pixels. */
export function placeStrokes({ brush, strokes, width, height }) {
  const unit = Math.max(width, height);
  const gaussian = brush === "gaussian";
  return strokes.map(([x, y, third, fourth, turns]) => {
    const along = (gaussian ? third : fourth) * unit, across = fourth * unit;
    return {
      x: x * unit, y: y * unit, along, across,
      cos: Math.cos(2 * Math.PI * turns), sin: Math.sin(2 * Math.PI * turns),
      opacity: along && across ? (gaussian ? 1 : third ** 2.5) : 0,
      size: Math.sqrt(along * across),
    };
  });
}

export class Brush {
  /** `tip` is the tip's pixels, for the brush of that name. */
  constructor(name, tip) {
    this.name = name;
    this.tip = tip;
    this.contour = tip ? tipContour(tip) : circle(name === "gaussian" ? GAUSSIAN_OUTLINE : 1);
  }

  /** How far from its centre a stroke can paint, in pixels. */
  reach({ along, across }) {
    return Math.max(along, across) * { round: 1, tip: 1.5, gaussian: GAUSSIAN_REACH }[this.name] + 1;
  }

  alpha(stroke, x, y) {
    if (!stroke.opacity) return 0;
    const dx = x - stroke.x, dy = y - stroke.y;
    if (this.name === "round") return Math.min(1, Math.max(0, stroke.along - Math.hypot(dx, dy) + 0.5)) * stroke.opacity;
    const u = (dx * stroke.cos + dy * stroke.sin) / stroke.along;
    const v = (dy * stroke.cos - dx * stroke.sin) / stroke.across;
    if (this.tip) return sampleTip(this.tip, u, v) * stroke.opacity;
    return u * u + v * v > GAUSSIAN_REACH ** 2 ? 0 : Math.exp(-0.5 * (u * u + v * v));
  }

  /** SVG path data. */
  outline({ x, y, along, across, cos, sin }) {
    const points = this.contour.map(([u, v]) => [x + u * along * cos - v * across * sin, y + u * along * sin + v * across * cos]);
    return `M${points.map((point) => point.map((value) => value.toFixed(1))).join("L")}Z`;
  }
}
