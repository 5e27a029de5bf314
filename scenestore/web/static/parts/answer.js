// Asks a question, and shows the answer with how it was reached.

import { get, latest } from "./api.js";
import { h, show } from "./dom.js";
import { percent, relationName } from "./words.js";

const PATIENCE_MS = 4000;
const SLOW = "Still working. The first answer from the pixels downloads and prepares a model, which can take some minutes.";
const request = latest((parameters) => get("ask", parameters));

export function facts(evidence) {
  const chip = (fact) => h("span", { class: "chip" }, fact.subject, h("small", {}, relationName(fact.relation)), fact.object);
  const chips = h("div", { class: "chips" }, evidence.facts.map(chip));
  return evidence.facts.length > 0 && h("details", {}, h("summary", {}, "The facts behind this"), chips);
}

/** Returns the answer, or nothing if the question was refused. */
export async function ask(place, question, image) {
  const working = h("p", { class: "faint busy" }, "Working on it…");
  show(place, working);
  setTimeout(() => (working.textContent = image ? SLOW : "Still working…"), PATIENCE_MS);
  try {
    const reply = await request({ q: question, image });
    const { answer, sure, confidence, method, evidence } = reply;
    const source = method === "model" ? "From the pixels" : "From the graph";
    const verdict = h(
      "p",
      { class: "verdict" },
      h("b", {}, sure ? answer : "Cannot tell"),
      !sure && answer && h("span", { class: "faint" }, `Best guess: ${answer}`),
      h("span", { class: ["tag", !sure && "warn"] }, `${source} · ${percent(confidence)}`),
    );
    show(place, verdict, h("p", { class: "faint" }, evidence.text), facts(evidence));
    return reply;
  } catch (error) {
    show(place, h("p", { class: "faint" }, error.message));
  }
}
