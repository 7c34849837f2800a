// The inspector's page. The link holds all the state: with a sample in it the player shows, else the gallery.

import { ask, filtersOf } from "impasto/api.js";
import { fill, glyph, h, iconButton, isForOthers, linkState, setLinkState, toQuery, whole } from "impasto/dom.js";
import { Gallery } from "impasto/gallery.js";
import { Player } from "impasto/player.js";

const POLL_INTERVAL = 2000; // ms
const TOAST_TIME = 4000;
const EXPORTS = { png: "Picture", gif: "Time-lapse", mp4: "Video", svg: "Vector strokes", html: "Player", json: "Painting file" };

const bar = h("header.bar");
const status = h("span.status", { role: "status" });
const gallery = new Gallery(flagButton);
let overview, player, shortcuts = {}, visit = 0, galleryScroll = 0;

function toast(message) {
  const element = h("div.toast", { role: "status" }, message);
  document.querySelector(".toast")?.remove();
  document.body.append(element);
  setTimeout(() => element.remove(), TOAST_TIME);
}

function flagButton(key, flagged) {
  const toggle = async () => {
    try {
      button.ariaPressed = (await ask(`flags/${key}`, {}, button.ariaPressed === "true" ? "DELETE" : "PUT")).flagged;
      await refresh();
    } catch (error) {
      toast(error.message);
    }
  };
  const button = iconButton("flag", "Flag", toggle, { title: "Flag for the exclusion list (F)", "aria-pressed": String(flagged) });
  return button;
}

async function copyLink() {
  setLinkState(player.state);
  await navigator.clipboard.writeText(location.href);
  toast("Copied a link to this stroke.");
}

function exportMenu(key) {
  const links = overview.formats.map((format) =>
    h("a", { href: `api/exports/0/${key}/${format}`, download: "" }, EXPORTS[format], h("span.note", {}, `.${format}`)));
  return h("details.menu", {}, h("summary.button", {}, glyph("download"), "Export"), h("div", {}, links));
}

function present(view, ...header) {
  if (gallery.element.isConnected) galleryScroll = gallery.results.scrollTop;
  fill(bar, h("a.wordmark", { href: "#" }, "Impasto"), ...header);
  fill(document.body, bar, view);
  gallery.results.scrollTop = galleryScroll;
}

const datasetNames = () => overview.datasets.map(({ name }) => name).join(" and ");

async function showPlayer(state, thisVisit) {
  const key = state.sample;
  const answer = await ask(`portraits/${encodeURIComponent(key)}`, filtersOf(state)).catch((error) => ({ samples: [{ error: error.message }] }));
  if (thisVisit !== visit) return;
  const { name, samples, flagged, place } = answer;
  if (samples.some((sample) => !sample.error)) {
    // The player reports late, by which time the link may already be another sample's.
    player = new Player(samples, state, (changes) => thisVisit === visit && linkState().sample === key && setLinkState(changes));
  }
  const page = place ? Math.ceil(place.position / overview.page_size) : state.page;
  const back = h("a.crumb", { href: `#${toQuery({ ...filtersOf(state), page: page > 1 ? page : null })}` }, datasetNames());
  const turn = (icon, label, to) => iconButton(icon, label, () => {
    location.hash = toQuery({ ...filtersOf(state), sample: to, overlay: player?.state.overlay });
  }, { disabled: !to });
  const previous = turn("left", "Previous sample ( [ )", place?.previous), next = turn("right", "Next sample ( ] )", place?.next);
  const flag = name && flagButton(key, flagged);
  shortcuts = { Escape: back, "[": previous, "]": next, f: flag, F: flag };
  present(
    player?.element ?? h("main", {}, h("p.empty.problem", { role: "alert" }, samples[0].error)),
    back, h("span.crumb.current", {}, name ?? key), h("span.spacer"),
    h("div.actions", {},
      place && [h("span.note", {}, `${whole(place.position)} of ${whole(place.total)}`), previous, next], flag,
      player && iconButton("link", "Copy link", copyLink), !samples[0].error && exportMenu(key)),
  );
}

async function route() {
  const state = linkState();
  visit++;
  player?.close();
  player = null;
  shortcuts = {};
  if (state.sample) return showPlayer(state, visit);
  present(gallery.element, h("span.crumb.current", {}, datasetNames()), h("span.spacer"), status);
  await gallery.show();
}

/** Asks for the counts, and redraws what a running job has changed. */
async function refresh() {
  const before = overview;
  overview = await ask("overview");
  const { datasets } = overview;
  const summary = ({ name, settings: { brush, recipe, order } }) =>
    `${datasets.length > 1 ? `${name}: ` : ""}${brush ? `${brush} brush, ${recipe} recipe` : `sketch and paint, ${order} order`}`;
  const running = datasets.some(({ complete }) => !complete);
  status.className = running ? "status running" : "status";
  status.textContent = [running && "Job not finished", ...datasets.map(summary)].filter(Boolean).join(" · ");
  if (JSON.stringify(before) === JSON.stringify(overview)) return;
  gallery.setOverview(overview);
  const rows = ({ datasets, counts }) => JSON.stringify([datasets, counts.skipped, counts.failed]);
  if (!before) await route();
  else if (gallery.element.isConnected && rows(before) !== rows(overview)) await gallery.show();
}

async function poll() {
  try {
    if (!overview || !document.hidden) await refresh();
  } catch (error) {
    fill(status, h("span.problem", {}, error.message));
    if (!overview) present(h("main", {}, h("p.empty.problem", { role: "alert" }, error.message)));
  }
  setTimeout(poll, POLL_INTERVAL);
}

addEventListener("hashchange", () => overview && route());
addEventListener("keydown", (event) => isForOthers(event) || shortcuts[event.key]?.click());
addEventListener("click", (event) => event.target.closest("summary") || document.querySelector(".menu")?.removeAttribute("open"));
poll();
