// Makes, lists and takes back corrections.

import { call, post } from "./api.js";
import { h, icon } from "./dom.js";
import { toast } from "./frame.js";
import { ago } from "./words.js";

export const correct = async (image, change) => (await post(`images/${image}/corrections`, change)).correction;
export const undo = (id) => call(`corrections/${id}`, {}, { method: "DELETE" });

export function correctionLine({ id, text, made_at }, onUndone, picture, where) {
  const when = h("p", { class: "faint" }, where, where && " · ", h("time", { datetime: made_at, title: made_at }, ago(made_at)));
  const button = h("button", { class: "quiet", "aria-label": `Undo: ${text}`, onclick: () => undo(id).then(() => onUndone(line)) }, "Undo");
  const line = h("li", { class: "line" }, picture, h("div", {}, h("p", {}, text), when), button);
  return line;
}

/** The two buttons that confirm or dismiss a result. Pressing one again takes the verdict back. */
export function verdicts(image, search) {
  let given = null;
  const press = (right) => buttons.forEach((one, place) => one.setAttribute("aria-pressed", right === !place));

  async function takeBack() {
    if (given) await undo(given.id);
    press((given = null));
  }

  async function judge(right) {
    if (given?.right === right) return takeBack();
    given = { right, id: await correct(image, { action: "judge", search_text: search, right }) };
    press(right);
    toast(right ? "Confirmed for this search." : "Dismissed. This search will leave it out.", takeBack);
  }

  const button = (right, name, symbol, label) =>
    h("button", { class: name, title: label, "aria-label": label, "aria-pressed": "false", onclick: () => judge(right) }, icon(symbol));
  const buttons = [button(true, "right", "check", "Confirm this result"), button(false, "wrong", "close", "Dismiss this result")];
  return h("div", { class: "verdicts" }, buttons);
}
