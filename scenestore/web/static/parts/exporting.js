// The dialog that exports a list of results.

import { post } from "./api.js";
import { $, $$, link } from "./dom.js";
import { count } from "./words.js";

const MOST = 1000;

/** `chosen` are the parameters that name the list, which has `total` photos. */
export function openExport(chosen, total) {
  const dialog = $("#exporting");
  const form = $("#sidecars");
  $("h2", dialog).textContent = `Export ${total > MOST ? "the best " : ""}${count(Math.min(total, MOST), "photo")}`;
  for (const one of $$("[data-format]", dialog)) one.href = link("/api/export", { ...chosen, format: one.dataset.format });
  dialog.showModal();
  if (!form) return;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const output = $("output", form);
    output.textContent = "Writing…";
    try {
      const { written, kept } = await post("export/sidecars", { folder: form.folder.value, beside: form.beside.checked }, chosen);
      output.textContent = `Wrote ${count(written.length, "sidecar")}.${kept.length ? ` Left ${count(kept.length, "existing file")} alone.` : ""}`;
    } catch (error) {
      output.textContent = error.message;
    }
  };
}
