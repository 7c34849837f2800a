// Random access to the stored canvases. A browser can only play an APNG from its start, so the file
// is split into its frames' patches, and a full copy of the canvas is kept every few frames.

const KEYFRAME_BYTES = 96e6;
const KEYFRAME_INTERVAL = 24; // at least
const SIGNATURE_BYTES = 8;
const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  for (let bit = 0; bit < 8; bit++) byte = byte & 1 ? 0xedb88320 ^ (byte >>> 1) : byte >>> 1;
  return byte;
});

export function context2d(width, height) {
  return Object.assign(document.createElement("canvas"), { width, height }).getContext("2d", { willReadFrequently: true });
}

export async function download(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

// Stored values are data, such as labels, which colour management would change.
const decode = (blob) => createImageBitmap(blob, { colorSpaceConversion: "none" });

export const loadBitmap = async (url) => decode(await (await download(url)).blob());

export function pixelsOf(bitmap) {
  const context = context2d(bitmap.width, bitmap.height);
  context.drawImage(bitmap, 0, 0);
  return context.getImageData(0, 0, bitmap.width, bitmap.height);
}

function chunk(type, data) {
  const bytes = new Uint8Array(data.length + 12);
  const view = new DataView(bytes.buffer);
  view.setUint32(0, data.length);
  bytes.set([...type].map((letter) => letter.charCodeAt(0)), 4);
  bytes.set(data, 8);
  let crc = -1;
  for (let i = 4; i < data.length + 8; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  view.setUint32(data.length + 8, ~crc);
  return bytes;
}

/** Each frame's place, and its pixels as the parts of a plain PNG file. */
function split(buffer) {
  const bytes = new Uint8Array(buffer);
  const view = new DataView(buffer);
  const patches = [];
  let header, colorKey = new Uint8Array();
  for (let at = SIGNATURE_BYTES; at < bytes.length; at += view.getUint32(at) + 12) {
    const type = String.fromCharCode(...bytes.subarray(at + 4, at + 8));
    const data = bytes.subarray(at + 8, at + 8 + view.getUint32(at));
    if (type === "IHDR") header = data.slice();
    if (type === "tRNS") colorKey = chunk(type, data); // the colour that leaves a pixel as it was
    if (type === "fcTL") {
      header.set(data.subarray(4, 12)); // the patch's own width and height
      const parts = [bytes.subarray(0, SIGNATURE_BYTES), chunk("IHDR", header), colorKey];
      patches.push({ x: view.getUint32(at + 20), y: view.getUint32(at + 24), parts });
    }
    if (type === "IDAT" || type === "fdAT") patches.at(-1).parts.push(chunk("IDAT", data.subarray(type === "fdAT" ? 4 : 0)));
  }
  return patches;
}

export class Frames {
  static async load(url, target) {
    const end = chunk("IEND", []);
    const patches = split(await (await download(url)).arrayBuffer());
    const decoded = patches.map(async ({ x, y, parts }) => ({ x, y, bitmap: await decode(new Blob([...parts, end])) }));
    return new Frames(await Promise.all(decoded), await target);
  }

  /** Plays the patches once, for the keyframes and for each frame's PSNR against the `target` pixels. */
  constructor(patches, target) {
    const { width, height, data: wanted } = target;
    this.patches = patches;
    this.context = context2d(width, height);
    this.interval = Math.max(KEYFRAME_INTERVAL, Math.ceil((patches.length * wanted.length) / KEYFRAME_BYTES));
    this.keyframes = [];
    const errors = new Int32Array(width * height);
    let total = 0;
    this.psnr = patches.map(({ x, y, bitmap }, step) => {
      this.context.drawImage(bitmap, x, y);
      if (step % this.interval === 0) this.keyframes.push(this.pixels());
      const { data, width: columns, height: rows } = this.context.getImageData(x, y, bitmap.width, bitmap.height);
      for (let row = 0, i = 0; row < rows; row++) {
        for (let pixel = (y + row) * width + x, last = pixel + columns; pixel < last; pixel++, i += 4) {
          const j = 4 * pixel;
          const r = data[i] - wanted[j], g = data[i + 1] - wanted[j + 1], b = data[i + 2] - wanted[j + 2];
          const error = r * r + g * g + b * b;
          total += error - errors[pixel];
          errors[pixel] = error;
        }
      }
      return Math.min(100, 10 * Math.log10((255 ** 2 * 3 * errors.length) / total));
    });
    this.step = patches.length - 1;
  }

  pixels() {
    return this.context.getImageData(0, 0, this.context.canvas.width, this.context.canvas.height);
  }

  /** Leaves frame `step` on this.context's canvas. */
  seek(step) {
    const keyframe = Math.floor(step / this.interval);
    if (step < this.step || keyframe * this.interval > this.step + 1) {
      this.context.putImageData(this.keyframes[keyframe], 0, 0);
      this.step = keyframe * this.interval;
    }
    while (this.step < step) {
      const { x, y, bitmap } = this.patches[++this.step];
      this.context.drawImage(bitmap, x, y);
    }
  }

  close() {
    for (const { bitmap } of this.patches) bitmap.close();
  }
}
