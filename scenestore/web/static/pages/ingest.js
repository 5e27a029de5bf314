// Uploads, and the live state of ingests and workers.

import { call, get } from "../parts/api.js";
import { $, fill, h } from "../parts/dom.js";
import { onActivity } from "../parts/frame.js";
import { ago, count, duration } from "../parts/words.js";

const TONES = { running: "going", working: "going", loading: "going", done: "good", idle: "good", failed: "bad", lost: "bad", refusing: "bad" };
const input = $("#drop input");
const sending = { total: 0, done: 0, refused: 0, turn: Promise.resolve(), isStored: false };
const lines = new Map();

const state = (name) => h("span", { class: ["tag", TONES[name] ?? "warn"] }, name);
const failure = ({ path, reason }) => h("li", {}, h("p", {}, path), h("p", { class: "faint" }, reason));

function showSending() {
  const { total, done, refused, isStored } = sending;
  const sent = `${count(done - refused, "photo")} uploaded${refused ? `, ${refused} refused` : ""}.`;
  const next = done === refused ? "" : isStored ? [" ", h("a", { class: "link", href: "/" }, "Search them")] : " Ingesting… The first time, the models take some minutes to get ready.";
  $("#sending").hidden = false;
  Object.assign($("#sending progress"), { max: total, value: done, hidden: done === total });
  fill($("#sending > p"), done < total ? `Uploading ${done + 1} of ${total}…` : [sent, next]);
}

async function send(file) {
  try {
    const most = input.dataset.megabytes;
    if (file.size > most * 1e6) throw new Error(`It is past the limit of ${most} MB. Ingest its folder instead.`);
    await call(`uploads/${encodeURIComponent(file.name)}`, {}, { method: "PUT", body: file });
  } catch (error) {
    sending.refused += 1;
    $("#sending ul").append(failure({ path: file.name, reason: error.message }));
  }
  Object.assign(sending, { done: sending.done + 1, isStored: false });
  showSending();
}

function upload(file) {
  sending.total += 1;
  sending.turn = sending.turn.then(() => send(file));
  showSending();
}

/** Uploads a dropped file, or all that is not hidden in a dropped folder. */
function take(entry) {
  if (entry.isFile) return entry.file(upload);
  const reader = entry.createReader();
  const readOn = () =>
    reader.readEntries((entries) => {
      entries.filter((one) => !one.name.startsWith(".")).forEach(take);
      if (entries.length) readOn();
    });
  readOn();
}

function runLine(run, wasOpen) {
  const done = run.added + run.unchanged + run.skipped + run.failed;
  const counts = ["added", "unchanged", "skipped"].filter((name) => run[name]).map((name) => `${run[name].toLocaleString("en")} ${name}`);
  const isRunning = run.state === "running";
  const rate = run.added / ((new Date(run.updated) - new Date(run.started)) / 1000);
  const left = isRunning && rate > 0 && run.found > done && `about ${duration((run.found - done) / rate)} left`;
  const said = [counts.join(", ") || (isRunning ? "Getting ready" : "Nothing added"), left, isRunning ? "" : ago(run.updated)].filter(Boolean);
  const more = run.failed - run.failures.length;
  const failures = h("ul", { class: "list failures" }, run.failures.map(failure), more > 0 && h("li", { class: "faint" }, `And ${more} more, which the command lists.`));
  return h(
    "li",
    {},
    h("div", { class: "line" }, h("div", {}, h("p", {}, run.root), h("p", { class: "faint" }, said.join(" · "))), state(run.state)),
    isRunning && h("progress", { max: Math.max(run.found, done, 1), value: done, "aria-label": "Files done" }),
    run.failed > 0 && h("details", { open: wasOpen }, h("summary", {}, `${count(run.failed, "file")} failed`), failures),
  );
}

/** A line that says the same stays, with its focus and its open list. */
function showRuns(runs) {
  const list = $("#runs ul");
  runs.forEach((run, place) => {
    const old = lines.get(run.id);
    const line = runLine(run, (old && $("details", old)?.open) ?? place === 0);
    if (old?.textContent === line.textContent) return;
    if (old) old.replaceWith(line);
    else list.insertBefore(line, list.children[place] ?? null);
    lines.set(run.id, line);
  });
  $("#runs").hidden = !runs.length;
}

function workerLine({ name, device, state: now, seen, photos, refusal }) {
  const said = [device, count(photos, "photo"), `seen ${ago(seen)}`].filter(Boolean).join(" · ");
  return h("li", { class: "line" }, h("div", {}, h("p", {}, name), h("p", { class: "faint" }, said), refusal && h("p", { class: "faint" }, refusal)), state(now));
}

onActivity(async ({ uploads }) => {
  if (sending.total && sending.isStored !== !uploads) {
    sending.isStored = !uploads;
    showSending();
  }
  const { runs, workers } = await get("ingests");
  showRuns(runs);
  fill($("#workers ul"), workers.map(workerLine));
  $("#workers").hidden = !workers.length;
});

input.onchange = () => {
  [...input.files].forEach(upload);
  input.value = "";
};
// The whole page takes a drop: beside the zone, the browser would leave the page to show the file.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    $("#drop").classList.toggle("over", name === "dragover");
  });
}
addEventListener("drop", ({ dataTransfer }) => {
  for (const item of [...dataTransfer.items].filter(({ kind }) => kind === "file")) {
    const entry = item.webkitGetAsEntry();
    if (entry) take(entry);
    else upload(item.getAsFile());
  }
});
addEventListener("beforeunload", (event) => sending.done < sending.total && event.preventDefault());
