// The player's side panel: the current stroke's numbers, the metrics and where the portrait came from.

import { asText, fill, h, measured, spaced, swatch } from "impasto/dom.js";
import { SERIES_COLORS } from "impasto/timeline.js";

const STROKE_FACTS = ["Region", "x", "y", "Pressure", "Radius", "σx", "σy", "Angle, turns", "Colour", "R G B"];

const toSrgb = (value) => (value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055);

/** A stroke's stored numbers, by name. */
function strokeFacts(painting, step) {
  const { brush, strokes, color_space } = painting.sample;
  const absent = brush === "gaussian" ? ["Pressure", "Radius"] : ["σx", "σy"];
  const names = STROKE_FACTS.filter((name) => !absent.includes(name));
  if (!step) return new Map(names.map((name) => [name, "–"]));
  const stroke = strokes[step - 1], { name, color } = painting.region(step - 1);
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

export class Panel {
  constructor(paintings) {
    this.paintings = paintings;
    const table = paintings.length > 1 ? "table.compared" : "table";
    const { key, source, split, width, height, metadata } = paintings[0].sample;
    const facts = [...Object.entries(metadata), ["Split", split], ["Canvas", `${width} × ${height}`], ["Key", key], ["Source", source]];
    this.stroke = h(`${table}.stroke`);
    this.element = h(
      "aside.panel", {},
      h("section", {}, h("h2", {}, "Stroke"), this.stroke),
      h("section", {}, h("h2", {}, "Metrics"), h(`${table}.metrics`, {}, this.#metrics())),
      h("section", {}, h("h2", {}, "Portrait"),
        h("table.facts", {}, facts.map(([name, value]) => h("tr", {}, h("th", {}, name), h("td", {}, asText(value)))))),
    );
  }

  #metrics() {
    return this.paintings[0].sample.metrics.map((metric) => {
      const values = this.paintings.map(({ sample }) => sample.metrics.find(({ title }) => title === metric.title)?.value);
      const texts = values.map((value) => measured(value, metric));
      const comparable = values.length > 1 && texts[0] !== texts[1] && values.every((value) => value != null);
      const better = comparable && (metric.higher_is_better ? Math.max : Math.min)(...values);
      const cells = texts.map((text, series) => h(values[series] === better ? "td.better" : "td", {}, text));
      return h("tr", { title: metric.meaning }, h("th", {}, metric.title), cells);
    });
  }

  /** `steps` has each painting's own step. */
  show(steps) {
    const columns = this.paintings.map((painting, series) => strokeFacts(painting, steps[series]));
    const names = STROKE_FACTS.filter((name) => columns.some((column) => column.has(name)));
    const heads = this.paintings.map(({ sample }, series) => h("td", {}, swatch(SERIES_COLORS[series]), sample.dataset));
    fill(
      this.stroke,
      heads.length > 1 && h("tr", {}, h("th"), heads),
      names.map((name) => h("tr", {}, h("th", {}, name), columns.map((column) => h("td", {}, column.get(name))))),
    );
  }
}
