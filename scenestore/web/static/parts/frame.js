// What every page has: the store's activity in the bar, messages, and the key that leads to the search.

import { get } from "./api.js";
import { $, fill, h, isPlain, isTyping, show } from "./dom.js";
import { count } from "./words.js";

const POLL_MS = 2000;
const TOAST_MS = 7000;
const listeners = [];
let toastTimer;
let serverTrouble = null;

/** Calls `listener` with each answer of /api/activity. */
export const onActivity = (listener) => listeners.push(listener);

export function toast(text, undo) {
  const close = () => fill($("#toast"));
  fill($("#toast"), text, undo && h("button", { onclick: () => (close(), undo()) }, "Undo"));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(close, TOAST_MS);
}

/** For a failure that leaves the page with nothing to show. Any other that is not caught becomes a toast. */
export const fail = (error) => show($("#trouble"), error.message);

function describe({ ingesting, uploads, photos, found, done }) {
  if (ingesting) return done ? `Ingesting ${done.toLocaleString("en")} of ${Math.max(found, done).toLocaleString("en")}` : "Getting ready";
  return uploads ? `Ingesting ${count(uploads, "upload")}` : count(photos, "photo");
}

function setServerTrouble(text) {
  if (text !== serverTrouble) show($("#trouble"), (serverTrouble = text));
}

async function follow() {
  try {
    if (document.hidden && $("#activity").textContent) return;
    const activity = await get("activity");
    $("#activity").textContent = describe(activity);
    $("#activity").classList.toggle("busy", activity.ingesting || activity.uploads > 0);
    setServerTrouble(activity.error);
    listeners.forEach((listener) => listener(activity));
  } catch (error) {
    setServerTrouble(error.message);
  } finally {
    setTimeout(follow, POLL_MS);
  }
}

addEventListener("unhandledrejection", (event) => toast(event.reason.message));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || isTyping(event) || !isPlain(event) || $("dialog[open]")) return;
  event.preventDefault();
  const box = $("[role=search] input");
  box ? (box.focus(), box.select()) : location.assign("/");
});
// A page's own module listens only once it has loaded.
addEventListener("DOMContentLoaded", follow);
