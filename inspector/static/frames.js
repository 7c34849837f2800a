// Random access to the stored canvases. A browser can only play an APNG from its start, so the file is
// taken apart into its frames' patches, and a full copy of the canvas is kept every few frames.

const KEYFRAME_BYTES = 96e6;
const KEYFRAME_INTERVAL = 12; // at least
const SIGNATURE_BYTES = 8;
const UP = 2; // the one PNG filter that shards/filters.py writes

export function context2d(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height }).getContext("2d", { willReadFrequently: true });
}

async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

// Stored values are data, such as labels, which colour management would change.
export const loadBitmap = async (url) => createImageBitmap(await (await download(url)).blob(), { colorSpaceConversion: "none" });

export function pixelsOf(bitmap) {
  const context = context2d(bitmap.width, bitmap.height);
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

/** Each frame's box and deflated rows, and the colour that leaves a pixel as it was. */
function split(buffer) {
  const view = new DataView(buffer);
  const patches = [];
  let clear = -1;
  for (let chunk = SIGNATURE_BYTES; chunk < buffer.byteLength; chunk += view.getUint32(chunk) + 12) {
    const type = String.fromCharCode(...new Uint8Array(buffer, chunk + 4, 4));
    const data = new Uint8Array(buffer, chunk + 8, view.getUint32(chunk));
    if (type === "tRNS") clear = data[1] | (data[3] << 8) | (data[5] << 16);
    if (type === "fcTL") {
      const [width, height, x, y] = [12, 16, 20, 24].map((offset) => view.getUint32(chunk + offset));
      patches.push({ x, y, width, height });
    }
    if (type === "IDAT" || type === "fdAT") patches.at(-1).deflated = data.subarray(type === "fdAT" ? 4 : 0);
  }
  return { patches, clear };
}

/** Decoding here takes a third of the time of handing each patch to the browser as a picture. */
async function decode({ x, y, width, height, deflated }) {
  const { readable, writable } = new DecompressionStream("deflate");
  const writer = writable.getWriter(), reader = readable.getReader();
  writer.write(deflated);
  writer.close();
  const rows = new Uint8Array(height * (1 + 3 * width));
  for (let filled = 0; filled < rows.length; ) {
    const { value } = await reader.read();
    rows.set(value, filled);
    filled += value.length;
  }
  return { x, y, width, height, rows: unfilter(rows, 1 + 3 * width) };
}

function unfilter(rows, stride) {
  for (let start = 0; start < rows.length; start += stride) {
    if (rows[start] !== UP) throw new Error("These canvases were not written by this version of Impasto.");
    if (start) for (let i = start + 1; i < start + stride; i++) rows[i] += rows[i - stride];
  }
  return rows;
}

/** Lays a patch on `canvas`, whose pixels are 32-bit numbers with red in the lowest byte. */
function paint(canvas, canvasWidth, { x, y, width, height, rows }, clear) {
  for (let row = 0, i = 1; row < height; row++, i++) {
    for (let pixel = (y + row) * canvasWidth + x, last = pixel + width; pixel < last; pixel++, i += 3) {
      const color = rows[i] | (rows[i + 1] << 8) | (rows[i + 2] << 16);
      if (color !== clear) canvas[pixel] = color | 0xff000000;
    }
  }
}

/** Stores the squared error of each pixel in a patch's box. Returns the change in their sum. */
function updateErrors(errors, { data }, { data: wanted, width: canvasWidth }, { x, y, width, height }) {
  let change = 0;
  for (let row = y; row < y + height; row++) {
    for (let pixel = row * canvasWidth + x, last = pixel + width; pixel < last; pixel++) {
      const i = 4 * pixel;
      const r = data[i] - wanted[i], g = data[i + 1] - wanted[i + 1], b = data[i + 2] - wanted[i + 2];
      const error = r * r + g * g + b * b;
      change += error - errors[pixel];
      errors[pixel] = error;
    }
  }
  return change;
}

export class Frames {
  /** `target` is a promise of the target's pixels. */
  static async load(url, target) {
    const patched = async () => {
      const { patches, clear } = split(await (await download(url)).arrayBuffer());
      return [await Promise.all(patches.map(decode)), clear];
    };
    const [[patches, clear], pixels] = await Promise.all([patched(), target]);
    return new Frames(patches, clear, pixels);
  }

  /** Plays the patches once, for the keyframes and for each frame's PSNR. */
  constructor(patches, clear, target) {
    const { width, height } = target;
    Object.assign(this, { patches, clear, context: context2d(width, height), image: new ImageData(width, height) });
    this.canvas = new Int32Array(this.image.data.buffer);
    this.interval = Math.max(KEYFRAME_INTERVAL, Math.ceil((patches.length * target.data.length) / KEYFRAME_BYTES));
    this.keyframes = [];
    const errors = new Int32Array(width * height);
    let total = 0;
    this.psnr = patches.map((patch, step) => {
      paint(this.canvas, width, patch, clear);
      if (step % this.interval === 0) this.keyframes.push(this.canvas.slice());
      total += updateErrors(errors, this.image, target, patch);
      return Math.min(100, 10 * Math.log10((255 ** 2 * 3 * errors.length) / total));
    });
    this.step = patches.length - 1;
  }

  /** Leaves frame `step` in this.image, and on this.context's canvas. Gives its PSNR. */
  seek(step) {
    const keyframe = Math.floor(step / this.interval);
    if (step < this.step || keyframe * this.interval > this.step) {
      this.canvas.set(this.keyframes[keyframe]);
      this.step = keyframe * this.interval;
    }
    while (this.step < step) paint(this.canvas, this.image.width, this.patches[++this.step], this.clear);
    this.context.putImageData(this.image, 0, 0);
    return this.psnr[step];
  }
}
