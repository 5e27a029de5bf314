// Every correction and verdict, newest first.

import { get, thumbnail } from "../parts/api.js";
import { describe } from "../parts/cards.js";
import { correctionLine } from "../parts/corrections.js";
import { $, h } from "../parts/dom.js";
import { feed } from "../parts/feed.js";
import { fail, toast } from "../parts/frame.js";
import { fileName } from "../parts/words.js";

const list = $("#corrections");

function showState() {
  list.hidden = !list.children.length;
  $("#none").hidden = !list.hidden;
}

function onUndone(line) {
  const neighbour = line.nextElementSibling ?? line.previousElementSibling;
  line.remove();
  corrections.offset -= 1;
  if (neighbour) $("button", neighbour).focus();
  toast("Undone.");
  showState();
}

function line(correction) {
  const [href, name] = [`/photos/${correction.image}`, fileName(correction.path)];
  const image = h("img", { class: "thumb", src: thumbnail(correction.image), alt: name, loading: "lazy", "data-id": correction.image });
  image.onerror = () => image.replaceWith(h("span", { class: "thumb" }));
  return correctionLine(correction, onUndone, h("a", { href, tabindex: -1 }, image), h("a", { class: "link", href }, name));
}

const corrections = feed({
  button: $("#more"),
  size: 50,
  read: async (offset, limit) => (await get("corrections", { offset, limit })).corrections,
  add(found) {
    const lines = found.map(line);
    list.append(...lines);
    describe(lines.map((one) => $("img", one)));
    showState();
  },
});
corrections.next().catch(fail);
