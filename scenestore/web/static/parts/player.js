// Plays a frame's video in the frame's place, from the start of the run that a search found.

import { call } from "./api.js";
import { $, address, h } from "./dom.js";
import { clock } from "./words.js";

const CANNOT_PLAY = "This browser cannot play the video's format. Download it, and open it in a player at";

export function showPlayer({ id, second }) {
  const asked = Number.parseFloat(address.get("from"));
  const from = asked >= 0 ? asked : second;
  const route = `images/${id}/video`;
  const video = h("video", { controls: true, playsInline: true, preload: "none", hidden: true, src: `/api/${route}` });
  const button = h("button", { type: "button" });
  const note = h("span", { class: "faint", role: "status" }, `The frame at ${clock(second)}`);
  // Where the browser's clock begins. Chromium keeps that of a file which does not start at zero.
  let origin = 0;

  function turn(toVideo) {
    [video.hidden, $("#picture").hidden] = [!toVideo, toVideo];
    button.textContent = toVideo ? "Show the frame" : `Play from ${clock(from)}`;
    if (!toVideo) return video.pause();
    if (video.readyState) video.currentTime = origin + from;
    // The error event tells why.
    video.play().catch(() => {});
  }

  async function explain() {
    turn(false);
    button.hidden = true;
    const refusal = await call(route, {}, { headers: { Range: "bytes=0-0" } }).then(() => null, (error) => error.message);
    const download = h("a", { class: "link", href: `/api/${route}`, download: "" }, "Download");
    note.replaceChildren(...(refusal ? [refusal] : [`${CANNOT_PLAY} ${clock(from)}. `, download]));
  }

  video.onerror = explain;
  video.onloadeddata = () => {
    video.onloadeddata = null;
    // A browser that knows only the sound's codec plays that alone.
    if (!video.videoWidth) return explain();
    origin = video.currentTime;
    video.currentTime = origin + from;
  };
  button.onclick = () => turn(video.hidden);
  turn(false);
  $(".stage").append(video);
  $(".stage").after(h("div", { class: "player" }, button, note));
}
