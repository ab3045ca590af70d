// The way in: the token, the list of runs, and which run is selected. The address holds the selection.

import { call, token } from "./api.js";
import { $, make, say, sending, when } from "./dom.js";
import * as drafts from "./drafts.js";
import "./figures.js";
import * as run from "./run.js";
import * as start from "./start.js";

const REFUSED = "The server does not accept this token. It makes a new one each time it starts, unless one is set.";
const narrow = matchMedia("(max-width: 52rem)");
const wanted = () => new URLSearchParams(location.search).get("run");
const PAGE = 100, MOST_COUNTED = 1000;
let selected, listed, asked = 0, limit = PAGE;

function enter(given) {
  $("#gate").hidden = Boolean(given);
  if (!given) return $("#token").focus();
  return sending($("#gate"), async () => {
    try {
      token.set(given.split("#token=").pop().trim());
      if (/[^!-~]/.test(token.get())) throw new Error(REFUSED); // no header could carry it
      start.prepare(await call("/about"));
    } catch (error) {
      lock();
      throw error.status === 401 ? new Error(REFUSED) : error;
    }
    $("#app").hidden = false;
    await select();
  });
}

function lock() {
  run.show(null);
  $("#app").hidden = true;
  $("#gate").hidden = false;
  $("#token").select();
  $("#token").focus();
}

async function select() {
  selected = wanted();
  document.title = "Journeyman";
  $("#start").hidden = $("#findings").hidden = Boolean(selected);
  say($("#lost"), "");
  $("#history").open = !narrow.matches;
  if (!selected) start.arrange();
  await Promise.all([run.show(selected), list()]);
}

async function go(id) {
  history.pushState(null, "", id ? `/?run=${encodeURIComponent(id)}` : "/");
  scrollTo(0, 0);
  await select();
  if (!$("main").contains(document.activeElement)) $(id ? "#title" : "#start h1")?.focus();
}

async function list() {
  if ($("#app").hidden) return;
  const turn = ++asked;
  const search = $("#search").value.trim();
  let runs, waiting;
  try {
    runs = await call(`/runs?${new URLSearchParams({ limit, search })}`);
    const areAll = !search && runs.length < limit;
    waiting = areAll ? runs.filter((each) => each.status === "waiting" && !each.is_sleeping) : await call(`/runs?status=waiting&sleeping=false&limit=${MOST_COUNTED}`);
  } catch (error) {
    if (error.status !== 401) say($("#trouble"), error.message);
    return;
  }
  if (turn !== asked) return;
  say($("#trouble"), "");
  run.reconcile(runs);
  say($("#waiting"), waiting.length ? `${waiting.length}${waiting.length === MOST_COUNTED ? "+" : ""} waiting` : "");
  $("#older").hidden = runs.length < limit;
  const now = JSON.stringify([selected, search, runs]);
  if (now === listed) return;
  listed = now;
  const focused = document.activeElement.id;
  const none = make("li", { class: "hint" }, search ? "No run has those words." : "No runs yet.");
  $("#runs").replaceChildren(...(runs.length ? runs.map(entry) : [none]));
  const sources = runs.filter(({ kind, status }) => kind !== "code" && ["waiting", "completed"].includes(status));
  start.offer(sources.map((each) => [each.run_id, joined(each.name.slice(0, 60), each.workspace, each.period, when(1000 * each.created))]));
  if (focused.startsWith("run-")) document.getElementById(focused)?.focus();
}

const joined = (...parts) => parts.filter(Boolean).join(" · ");

function entry(listed) {
  const { run_id: id, name, kind, created, workspace, period, context } = listed;
  const status = listed.is_rejected ? "rejected" : listed.is_sleeping ? "sleeping" : listed.status;
  const wakes = listed.wakes_at && `wakes ${when(1000 * listed.wakes_at)}`;
  const link = { id: `run-${id}`, href: `/?run=${encodeURIComponent(id)}`, "data-run": id, "aria-current": id === selected };
  const subject = make("span", { class: "hint" }, joined(workspace, period, kind === "code" && "code", context));
  const standing = make("small", {}, make("span", { class: "status", "data-status": status }, status), ` ${joined(created && when(1000 * created), wakes)}`);
  return make("li", {}, make("a", link, make("span", {}, name || id), subject, standing));
}

function takeToken() {
  const given = location.hash.match(/^#token=(.*)/)?.[1];
  if (given !== undefined) history.replaceState(null, "", location.pathname + location.search);
  return given;
}

$("#gate").addEventListener("submit", (event) => {
  event.preventDefault();
  enter($("#token").value);
});
$("nav").addEventListener("click", (event) => {
  const link = event.target.closest("[data-run]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.dataset.run);
});
$("#search").addEventListener("input", () => {
  limit = PAGE;
  list();
});
$("#older").addEventListener("click", async () => {
  const shown = $("#runs").children.length;
  limit += PAGE;
  await list();
  $(`#runs li:nth-child(${shown + 1}) a`)?.focus();
});
addEventListener("refused", () => {
  lock();
  say($("#gate [role=alert]"), REFUSED);
});
addEventListener("hashchange", () => location.hash.startsWith("#token=") && enter(takeToken()));
addEventListener("popstate", () => wanted() !== selected && !$("#app").hidden && select());
addEventListener("started", ({ detail }) => go(detail));
addEventListener("again", ({ detail }) => (!detail || start.fill(detail)) && go(""));
$("#lost").addEventListener("click", () => say($("#lost"), ""));
addEventListener("progress", list);
addEventListener("input", drafts.keep);
narrow.addEventListener("change", () => ($("#history").open = !narrow.matches));
setInterval(() => document.hidden || list(), 5000);
enter(takeToken() ?? token.get());
