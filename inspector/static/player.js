// The player: a target and one or two canvases, with a timeline. It needs no server, so an exported
// HTML file holds the same one.

import { Artwork } from "impasto/artwork.js";
import { fill, glyph, h, iconButton, isForOthers, swatch, whole } from "impasto/dom.js";
import { OVERLAYS } from "impasto/overlays.js";
import { Painting } from "impasto/painting.js";
import { Panel } from "impasto/panel.js";
import { SERIES_COLORS, Timeline } from "impasto/timeline.js";

const STROKES_PER_SECOND = 40;
const LONGEST_PLAY = 20; // seconds at normal speed
const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 4, 16];
const LINK_DELAY = 150; // ms of quiet before the link is updated; browsers limit how often it may change
const hints = (band, overlays) => [["Space", "play"], ["← →", "step"], ["⇧", "by ten"], ["↑ ↓", band.toLowerCase()], [`1–${overlays}`, "overlay"]];

const brokenPicture = (message) => h("div.picture.broken", { role: "alert" }, h("p.problem", {}, message));

/** One picture on the stage, with the current stroke outlined on it. */
class Pane {
  constructor(painting, member, caption, onpick) {
    const { width, height, urls } = painting.sample;
    this.painting = painting;
    this.poster = h("img", { src: urls[member], alt: member === "target" ? "Target" : "Canvas", draggable: "false" });
    this.overlay = h("canvas.overlay", { hidden: "" });
    this.outlines = [h("path"), h("path")];
    this.readout = h("span.note");
    const onclick = (event) => {
      const box = this.picture.getBoundingClientRect();
      const pixel = (offset, share) => Math.floor(offset * share) + 0.5;
      if (painting.frames) onpick(pixel(event.clientX - box.left, width / box.width), pixel(event.clientY - box.top, height / box.height));
    };
    const outline = h("svg.outline", { viewBox: `0 0 ${width} ${height}` }, this.outlines);
    this.picture = h("div.picture", { onclick }, this.poster, this.overlay, outline);
    const style = { "--aspect": width / height };
    this.element = h(`figure.pane.${member}`, { style }, this.picture, h("figcaption", {}, h("span", {}, caption), this.readout));
  }

  outline(step) {
    for (const path of this.outlines) path.setAttribute("d", step ? this.painting.outline(step) : "");
  }

  show(step) {
    const { frames, count, sample } = this.painting;
    this.poster.hidden = step < count; // final.png stands in while the frames load
    if (!frames) return;
    if (this.poster.parentNode) this.poster.replaceWith(Object.assign(frames.context.canvas, { className: "paint" }));
    const psnr = this.painting.seek(step);
    this.outline(step);
    this.readout.textContent = `${whole(step)} of ${whole(count)} · ${psnr.toFixed(1)} dB`;
    this.overlay.hidden = !this.drawOverlay;
    if (!this.drawOverlay) return;
    const scale = (this.picture.clientWidth * devicePixelRatio) / sample.width;
    Object.assign(this.overlay, { width: Math.round(sample.width * scale), height: Math.round(sample.height * scale) });
    const context = this.overlay.getContext("2d");
    context.scale(scale, scale);
    this.drawOverlay(context, step);
  }
}

export class Player {
  #closed = new AbortController();

  /** `samples` are as the server describes them, or {error}; at least one is sound. `onstate` hears of each new state. */
  constructor(samples, { stroke, overlay }, onstate) {
    this.onstate = onstate;
    this.paintings = samples.filter((sample) => !sample.error).map((sample) => new (sample.steps ? Artwork : Painting)(sample));
    this.overlays = this.paintings[0].overlays.filter((name) => this.paintings.every(({ overlays }) => overlays.includes(name)));
    // Two paintings advance by the same share, so the longer one sets the steps.
    this.longest = this.paintings.reduce((first, second) => (second.count > first.count ? second : first));
    this.count = this.longest.count;
    this.#build(samples);
    this.seek(/^\d+$/.test(stroke) ? Number(stroke) : this.count);
    this.overlay = this.overlays.includes(overlay) ? overlay : "none";
    this.#showOverlayChoice();
    addEventListener("keydown", (event) => this.#key(event), this.#closed);
    addEventListener("resize", () => this.#draw(), this.#closed);
    this.ready = this.#load();
  }

  #build(samples) {
    const [first] = this.paintings;
    const jump = (painting, step) => step && this.jump(Math.round((step * this.count) / painting.count));
    this.target = new Pane(first, "target", "Target", (x, y) => jump(first, first.strokeAt(x, y, first.count)));
    this.panes = this.paintings.map((painting, series) => {
      const { dataset, brush, recipe } = painting.sample;
      const caption = samples.length > 1 ? [swatch(SERIES_COLORS[series]), ` ${dataset}`] : ["Canvas"];
      // On bare canvas there is no stroke yet, so look ahead to the one that will paint it.
      const strokeAt = (x, y) => painting.strokeAt(x, y, this.#stepOf(painting)) || painting.strokeAt(x, y, painting.count);
      const detail = h("span.note", {}, ["", brush, recipe].filter((part) => part != null).join(" · "));
      return new Pane(painting, "final", [...caption, detail], (x, y) => jump(painting, strokeAt(x, y)));
    });
    const sound = this.panes.values();
    const panes = samples.map(({ error }) => (error ? h("figure.pane", {}, brokenPicture(error), h("figcaption")) : sound.next().value.element));

    this.choices = this.overlays.map((name) => h("button", { value: name, onclick: () => this.setOverlay(name) }, OVERLAYS[name].title));
    this.legend = h("div.legend");
    this.panel = new Panel(this.paintings);
    this.timeline = new Timeline(this.paintings, (share) => this.jump(Math.round(share * this.count)));
    this.toggle = iconButton("play", "Play", () => (this.playing ? this.pause() : this.play()));
    this.toggle.classList.add("play", "solid");
    this.counter = h("output");
    this.speed = h("select", { "aria-label": "Speed", onchange: () => this.speed.blur() },
      SPEEDS.map((speed) => h("option", { value: speed, selected: speed === 1 }, `${speed}×`)));
    const transport = h(
      "div.transport", {},
      iconButton("start", "Blank canvas", () => this.jump(0)),
      iconButton("left", "Previous stroke", () => this.jump(this.step - 1)),
      this.toggle,
      iconButton("right", "Next stroke", () => this.jump(this.step + 1)),
      iconButton("end", "Finished painting", () => this.jump(this.count)),
      this.counter, this.speed, h("span.spacer"),
      h("span.keys", {}, hints(this.longest.band, this.overlays.length).map(([key, action]) => [h("kbd", {}, key), action])),
    );
    this.element = h(
      "main.player", { "aria-busy": "true" },
      h("section.stage", {},
        h("div.tools", {}, h("div.segments", { role: "group", "aria-label": "Overlay" }, this.choices), this.legend),
        h("div.panes", { style: { "--panes": panes.length + 1 } }, this.target.element, panes)),
      this.panel.element,
      h("section.timeline", {}, transport, this.timeline.element),
    );
  }

  async #load() {
    await Promise.all(this.panes.map((pane) => pane.painting.load().catch((error) => pane.picture.replaceWith(brokenPicture(error.message)))));
    if (this.#closed.signal.aborted) return;
    this.timeline.draw();
    await this.setOverlay(this.overlay);
    this.element.removeAttribute("aria-busy");
  }

  close() {
    this.pause();
    this.#closed.abort();
    this.timeline.observer.disconnect();
  }

  get state() {
    return { stroke: this.step, overlay: this.overlay === "none" ? null : this.overlay };
  }

  #stepOf(painting) {
    return Math.round((this.step * painting.count) / this.count);
  }

  seek(step) {
    this.step = Math.min(this.count, Math.max(0, step));
    this.#draw();
  }

  jump(step) {
    this.pause();
    this.seek(step);
  }

  #draw() {
    if (this.#closed.signal.aborted) return;
    const steps = this.paintings.map((painting) => this.#stepOf(painting));
    this.panes.forEach((pane, series) => pane.show(steps[series]));
    this.target.outline(steps[0]);
    this.panel.show(steps);
    this.timeline.show(this.step, this.count);
    fill(this.counter, h("b", {}, whole(this.step)), ` / ${whole(this.count)}`);
    clearTimeout(this.linkTimer);
    this.linkTimer = setTimeout(() => this.#closed.signal.aborted || this.onstate(this.state), LINK_DELAY);
  }

  play() {
    this.pause();
    let position = this.step < this.count ? this.step : 0;
    let before;
    const rate = Math.max(STROKES_PER_SECOND, this.count / LONGEST_PLAY);
    const advance = (now) => {
      position += (Math.min(now - (before ?? now), 100) / 1000) * rate * this.speed.value;
      before = now;
      if (Math.floor(position) !== this.step) this.seek(Math.floor(position));
      if (this.step < this.count) this.playing = requestAnimationFrame(advance);
      else this.pause();
    };
    this.playing = requestAnimationFrame(advance);
    this.#showToggle("pause", "Pause");
  }

  pause() {
    if (!this.playing) return;
    this.playing = cancelAnimationFrame(this.playing);
    this.#showToggle("play", "Play");
  }

  #showToggle(name, label) {
    Object.assign(fill(this.toggle, glyph(name)), { title: label, ariaLabel: label });
  }

  #showOverlayChoice() {
    for (const choice of this.choices) choice.ariaPressed = choice.value === this.overlay;
    fill(this.legend, OVERLAYS[this.overlay].legend(this.paintings[0]));
  }

  async setOverlay(name) {
    this.overlay = name;
    this.#showOverlayChoice();
    const prepare = async ({ painting }) => painting.frames && OVERLAYS[name].prepare(painting);
    const results = await Promise.allSettled(this.panes.map(prepare));
    if (this.overlay !== name) return;
    results.forEach(({ value, reason }, series) => {
      this.panes[series].drawOverlay = value;
      if (reason) fill(this.legend, h("span.problem", { role: "alert" }, reason.message));
    });
    this.#draw();
  }

  #key(event) {
    // Space presses a button that was reached by keyboard; after a click it should still play.
    if (isForOthers(event) || (event.key === " " && event.target.matches?.("button:focus-visible, summary"))) return;
    const stride = event.shiftKey ? 10 : 1;
    const ends = this.longest.runs().map((run) => run.end);
    const overlay = this.overlays[event.key - 1];
    const action = {
      " ": () => this.toggle.click(),
      ArrowLeft: () => this.jump(this.step - stride),
      ArrowRight: () => this.jump(this.step + stride),
      ArrowUp: () => this.jump(ends.findLast((end) => end < this.step) ?? 0),
      ArrowDown: () => this.jump(ends.find((end) => end > this.step) ?? this.count),
      Home: () => this.jump(0),
      End: () => this.jump(this.count),
    }[event.key] ?? (overlay && (() => this.setOverlay(overlay)));
    if (!action) return;
    event.preventDefault();
    action();
  }
}

// A clicked button gives up the focus, which would otherwise take Space away from the player.
addEventListener("click", (event) => event.detail && event.target.closest?.("button")?.blur(), true);
