// The alerts, and their events as they are raised. Its address may hold alert, to show one's events, and q, to add.

import { call, get, post } from "../parts/api.js";
import { addCards, card } from "../parts/cards.js";
import { $, $$, address, fill, h, icon, link, show } from "../parts/dom.js";
import { onActivity, toast } from "../parts/frame.js";
import { ago, count, percent, shorten } from "../parts/words.js";

const PAGE = 36;
const MOST_EVENTS = 1000;
const LIKELY = 0.5;
const LONGEST_NAME = 120;

const [form, list] = [$("#adding"), $("#events")];
const chosen = address.get("alert");
let [alerts, updating] = [[], null];
let [drawn, wanted, cards] = ["", PAGE, new Map()];

function confirmRemoval(alert) {
  const dialog = $("#removing");
  $("p", dialog).textContent = `“${shorten(alert.name, LONGEST_NAME)}” goes, with its ${count(alert.events, "event")}.`;
  dialog.returnValue = "";
  dialog.onclose = async () => {
    if (dialog.returnValue !== "remove") return;
    await call(`alerts/${alert.id}`, {}, { method: "DELETE" });
    toast("Removed.");
    form.query.focus();
    await update();
  };
  dialog.showModal();
}

function line(alert) {
  const name = shorten(alert.name, LONGEST_NAME);
  const notes = [
    count(alert.events, "event"),
    alert.min_score !== LIKELY && `from ${percent(alert.min_score)}`,
    alert.lasting > 0 && `video lasting ${alert.lasting} s`,
  ];
  const href = link("/alerts", { alert: alert.id !== chosen ? alert.id : null });
  const about = h(
    "div",
    {},
    h("a", { href, title: alert.query, "aria-current": alert.id === chosen && "true" }, name),
    alert.reading !== alert.name && h("p", { class: "faint" }, alert.reading),
    h("p", { class: "faint" }, notes.filter(Boolean).join(" · ")),
  );
  const state = alert.error ? h("span", { class: "tag bad" }, "Stopped") : alert.checking_old && h("span", { class: "tag going" }, "Checking");
  const remove = h("button", { class: "quiet round", "aria-label": `Remove: ${name}`, onclick: () => confirmRemoval(alert) }, icon("close"));
  return h("li", {}, h("div", { class: "line" }, about, state, remove), alert.error && h("p", { class: "notice bad" }, alert.error));
}

function showAlerts({ is_set, failure }) {
  show($("#alerts"), alerts.map(line));
  const waiting = alerts.reduce((sum, alert) => sum + alert.undelivered, 0);
  const usual = is_set ? "Events are sent to the webhook." : "To have events sent on, set SCENESTORE_WEBHOOK.";
  $("#webhook").className = failure ? "notice bad" : "faint";
  show($("#webhook"), alerts.length > 0 && (failure ? `${failure} ${count(waiting, "event waits", "events wait")}.` : usual));

  const shown = alerts.filter((alert) => !chosen || alert.id === chosen);
  const total = shown.reduce((sum, alert) => sum + alert.events, 0);
  $(".results-heading").hidden = !total && !chosen;
  $("#summary").textContent = count(total, "event");
  const all = h("a", { href: "/alerts", "aria-label": "Show the events of all alerts" }, icon("close"));
  fill($("#reading"), chosen && h("span", { class: "chip part" }, shorten(shown[0].name, LONGEST_NAME), all));
  $("#more").hidden = total <= wanted || wanted >= MOST_EVENTS;
  $("#none").hidden = total > 0;
  $("#none h2").textContent = alerts.length ? "Nothing yet" : "No alerts yet";
  $("#none p").textContent = alerts.length
    ? "When a new photo or clip matches, it appears here with its evidence."
    : "Add any search, such as “is anyone in danger?” or “a person without a helmet”.";
}

function eventCard(event) {
  const alert = alerts.find((one) => one.id === event.alert_id);
  const item = card({ ...event, id: event.image }, alert && !alert.cypher ? alert.query : null);
  const when = h("time", { datetime: event.made_at, title: new Date(event.made_at).toLocaleString() });
  $(".frame", item).after(h("p", { class: "raised" }, h("b", { title: event.alert }, event.alert), when));
  return item;
}

/** Cards that have not changed stay, and so keep their pictures and the focus. */
function showEvents(events) {
  const before = cards;
  const keys = events.map((event) => JSON.stringify({ ...event, delivery: null }));
  cards = new Map(keys.map((key, place) => [key, before.get(key) ?? eventCard(events[place])]));
  before.forEach((item, key) => cards.has(key) || item.remove());
  addCards(list, keys.filter((key) => !before.has(key)).map((key) => cards.get(key)));
  [...cards.values()].forEach((item, place) => list.children[place] !== item && list.children[place].before(item));
}

async function refresh() {
  const found = await get("alerts");
  if (chosen && !found.alerts.some((alert) => alert.id === chosen)) return location.replace("/alerts");
  const state = JSON.stringify([found, wanted]);
  alerts = found.alerts;
  if (state !== drawn) {
    showAlerts(found.webhook);
    showEvents((await get("events", { alert: chosen, limit: wanted })).events);
  }
  drawn = state;
  for (const when of $$("time", list)) when.textContent = ago(when.dateTime);
}

/** One at a time, so that a slow answer never undoes a later one. */
function update() {
  const own = (updating = Promise.allSettled([updating]).then(refresh));
  return own.finally(() => own === updating && (updating = null));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { query, name, percent: least, lasting, old } = form.elements;
  const options = { name: name.value, min_score: least.value / 100, lasting: Number(lasting.value), old: old.checked };
  $("button", form).classList.add("busy");
  try {
    const added = await post("alerts", { query: query.value, ...options });
    show($("#refusal"));
    form.reset();
    query.value = "";
    history.replaceState(null, "", link("/alerts", { alert: chosen }));
    toast(`Watching for: ${shorten(added.reading, LONGEST_NAME)}`);
    await update();
  } catch (error) {
    show($("#refusal"), error.message);
  } finally {
    $("button", form).classList.remove("busy");
  }
};
$("#more").onclick = () => {
  wanted = Math.min(wanted + PAGE, MOST_EVENTS);
  return update();
};

onActivity(() => updating ?? update());
