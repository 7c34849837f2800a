// The player's side panel: the current stroke's numbers, the metrics and where the portrait came from.

import { asText, fill, h, measured, swatch } from "impasto/dom.js";
import { SERIES_COLORS } from "impasto/timeline.js";

const STROKE_FACTS = [
  "Stage", "Cluster", "Region", "Start", "Length", "Pen", "x", "y", "Pressure", "Radius", "σx", "σy", "Angle, turns", "Colour", "R G B",
];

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
      h("section", {}, h("h2", {}, "Picture"),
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
    const columns = this.paintings.map((painting, series) => painting.facts(steps[series]));
    const names = STROKE_FACTS.filter((name) => columns.some((column) => column.has(name)));
    const heads = this.paintings.map(({ sample }, series) => h("td", {}, swatch(SERIES_COLORS[series]), sample.dataset));
    fill(
      this.stroke,
      heads.length > 1 && h("tr", {}, h("th"), heads),
      names.map((name) => h("tr", {}, h("th", {}, name), columns.map((column) => h("td", {}, column.get(name))))),
    );
  }
}
