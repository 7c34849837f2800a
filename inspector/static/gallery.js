// The gallery: a page of the dataset's inputs, filtered and sorted as the link says.

import { ask, filtersOf } from "impasto/api.js";
import { asText, fill, glyph, h, iconButton, linkState, measured, setLinkState, spaced, toQuery, whole } from "impasto/dom.js";

const VIEWS = { ok: "Painted", skipped: "Skipped", failed: "Failed", flagged: "Flagged" };
const CHANGE = "change_";
const METADATA = "metadata.";
const TYPING_DELAY = 200; // ms

const option = (value, title) => h("option", { value }, title);
const group = (label, options) => options.length > 0 && h("optgroup", { label }, options);

export class Gallery {
  #request = 0;

  /** `flagButton(key, flagged)` makes the button that flags a sample. */
  constructor(flagButton) {
    this.flagButton = flagButton;
    const select = (label, onchange) => h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) });
    let timer;
    this.views = h("div.segments", { role: "group", "aria-label": "Status" });
    this.search = h("input", {
      type: "search", "aria-label": "Filter", spellcheck: "false", placeholder: "Filter by name, or psnr<25  artist:hals",
      oninput: () => {
        clearTimeout(timer);
        timer = setTimeout(() => this.element.isConnected && this.#change({ search: this.search.value }), TYPING_DELAY);
      },
    });
    this.split = select("Split", (split) => this.#change({ split }));
    this.label = select("Label", (label) => this.#change({ label }));
    this.sort = select("Sort by", (sort) => this.#change({ sort }));
    this.direction = iconButton("rising", "Reverse the order", () => {
      const { sort } = linkState();
      this.#change({ sort: sort.startsWith("-") ? sort.slice(1) : `-${sort}` });
    });
    this.worst = h("button", { onclick: () => this.#change({ view: null, sort: this.#worstOrder() }) }, "Worst first");
    this.results = h("div.results");
    this.pager = h("footer.pager");
    const filters = h("div.filters", {}, this.views, this.search, this.split, this.label, this.sort, this.direction, this.worst);
    this.element = h("main.gallery", {}, filters, this.results, this.pager);
  }

  /** The worst by the metric that is sorted on, or else by PSNR. */
  #worstOrder() {
    const field = (linkState().sort ?? "").replace(/^-/, "");
    if (!Object.hasOwn(this.overview.metrics, field)) return "psnr";
    return this.overview.metrics[field].higher_is_better ? field : `-${field}`;
  }

  async #change(changes) {
    setLinkState({ page: null, ...changes });
    await this.show();
    this.results.scrollTop = 0;
  }

  setOverview(overview) {
    const { splits, regions, metrics, metadata, datasets } = (this.overview = overview);
    const menus = JSON.stringify([splits, metrics, metadata]);
    if (menus !== this.menus) { // refilling would close a menu that is open
      this.menus = menus;
      const metricOptions = (prefix, words) => Object.entries(metrics).map(([name, { title }]) => option(prefix + name, words + title));
      fill(this.split, option("", "All splits"), splits.map((split) => option(split, split)));
      fill(this.label, option("", "Any label"), regions.map(({ name }) => option(name, `With ${spaced(name)}`)));
      fill(
        this.sort, option("", "Dataset order"), option("source", "Source"), option("split", "Split"), option("num_strokes", "Strokes"),
        group("Metrics", metricOptions("", "")),
        datasets.length > 1 && group(`From ${datasets[0].name} to ${datasets[1].name}`, metricOptions(CHANGE, "Δ ")),
        group("Metadata", metadata.map((name) => option(METADATA + name, name))),
        group("Strokes with a label", regions.map(({ name }) => option(name, spaced(name)))),
      );
    }
    this.#showControls();
  }

  #showControls() {
    const { view = "ok", search = "", split = "", label = "", sort = "" } = linkState();
    fill(this.views, Object.entries(VIEWS).map(([name, title]) => h(
      "button", { "aria-pressed": String(name === view), onclick: () => this.#change({ view: name === "ok" ? null : name, label: null }) },
      title, " ", h("span.count", {}, whole(this.overview.counts[name] ?? 0)),
    )));
    if (document.activeElement !== this.search) this.search.value = search;
    this.split.value = split;
    this.label.value = label;
    this.sort.value = sort.replace(/^-/, "");
    fill(this.direction, glyph(sort.startsWith("-") ? "falling" : "rising")).disabled = !sort;
    this.worst.disabled = !this.overview.counts.ok;
    this.worst.ariaPressed = view === "ok" && sort === this.#worstOrder();
  }

  async show() {
    const state = linkState(), filters = filtersOf(state), request = ++this.#request;
    this.#showControls();
    this.element.ariaBusy = true;
    const answer = await ask("inputs", { ...filters, page: state.page }).catch((error) => error);
    if (request !== this.#request) return;
    this.element.ariaBusy = null;
    if (answer instanceof Error) return fill(this.results, h("p.empty.problem", { role: "alert" }, answer.message));

    const { rows, total, page, pages } = answer, { datasets, page_size } = this.overview;
    const cards = () => h(datasets.length > 1 ? "div.cards.compared" : "div.cards", {}, rows.map((row) => this.#card(row, state)));
    fill(
      this.results,
      datasets.flatMap(({ name, problems }) => problems.slice(0, 3).map((problem) => h("p.problem", {}, `${name}: ${problem}.`))),
      !total ? h("p.empty", {}, this.#whyEmpty(filters)) : rows[0].status === "ok" ? cards() : this.#table(rows),
    );
    const first = (page - 1) * page_size;
    const turn = (name, label, to) => iconButton(name, label, () => this.#change({ page: to }), { disabled: to < 1 || to > pages });
    fill(
      this.pager,
      turn("left", "Previous page", page - 1), turn("right", "Next page", page + 1),
      h("span.note", {}, total > 0 && `${whole(first + 1)}–${whole(first + rows.length)} of ${whole(total)}`),
      h("span.spacer"),
      state.view === "flagged" && total > 0 && [
        h("span.note", {}, `Saved in ${this.overview.flags}`), h("a.button", { href: "api/flags" }, glyph("download"), "Exclusion list"),
      ],
      total > 0 && h("a.button", { href: `api/inputs.csv?${toQuery(filters)}` }, glyph("download"), "CSV"),
    );
  }

  #whyEmpty({ view = "ok", search, split, label }) {
    if (search || split || label) return "Nothing matches these filters.";
    if (view === "flagged") return "Nothing is flagged. Press F on a sample to put it on the exclusion list.";
    if (view === "ok" && !this.overview.datasets[0].complete) return "No shard is finished yet. Samples appear here as the job writes them.";
    return { skipped: "No input was skipped.", failed: "No input failed." }[view] ?? "No input was painted.";
  }

  /** The value that the gallery is sorted by, or else the PSNR. */
  #figure(row, sort = "") {
    const { metrics, regions } = this.overview;
    const field = sort.replace(/^-/, "");
    if (field.startsWith(METADATA)) return asText(row.metadata[field.slice(METADATA.length)]);
    if (field === "num_strokes" || regions.some(({ name }) => name === field)) return `${row[field]} strokes`;
    if (field === "split") return row.split;
    const name = [field.replace(CHANGE, ""), "psnr"].find((name) => Object.hasOwn(metrics, name));
    return name && [row, row.partner].filter(Boolean).map((entry) => measured(entry[name], metrics[name])).join(" → ");
  }

  #card(row, state) {
    const picture = (side, key, member) => h("img", {
      src: `api/thumbnails/${side}/${key}/${member}`, alt: member, loading: "lazy",
      onerror: (event) => event.target.replaceWith(h("span.problem", {}, "Unreadable")),
    });
    const partner = this.overview.datasets.length > 1 && (row.partner ? picture(1, row.partner.key, "final") : h("span.note", {}, "Not painted"));
    return h(
      "article.card", {},
      h("a", { href: `#${toQuery({ ...state, sample: row.key })}`, title: row.source },
        h("div.pictures", {}, picture(0, row.key, "target"), picture(0, row.key, "final"), partner),
        h("div.caption", {}, h("span.name", {}, row.name, row.variant > 0 && ` · variant ${row.variant}`), h("span.note", {}, this.#figure(row, state.sort)))),
      this.flagButton(row.key, row.flagged),
    );
  }

  #table(rows) {
    return h(
      "table.unpainted", {},
      h("tr", {}, ["Input", "Reason", "Source"].map((title) => h("th", {}, title))),
      rows.map((row) => h("tr", {}, h("td", {}, row.name), h("td", {}, row.reason), h("td.note", {}, row.source))),
    );
  }
}
