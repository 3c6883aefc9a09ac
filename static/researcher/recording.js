/** A recording's page: stepping through its frames, and dragging out masks. */

import { html } from "../player/drawing/dom.js";

const moment = /** @type {HTMLInputElement} */ (document.getElementById("moment"));
const videoTime = /** @type {HTMLInputElement} */ (document.getElementById("id_video_time"));
const masks = /** @type {HTMLTextAreaElement} */ (document.getElementById("id_masks"));
const picture = /** @type {HTMLElement} */ (document.getElementById("maskable"));

function clock() {
  const time_s = Number(moment.value);
  return `${Math.floor(time_s / 60)}:${(time_s % 60).toFixed(1).padStart(4, "0")}`;
}

const showClock = () => document.querySelector("output[for=moment]")?.replaceChildren(clock());

showClock();
moment.addEventListener("input", showClock);
moment.addEventListener("change", () => {
  for (const image of document.querySelectorAll("[data-frames]")) {
    image.setAttribute("src", image.getAttribute("data-frames") + moment.value);
  }
});
document.getElementById("take-moment")?.addEventListener("click", () => (videoTime.value = clock()));

/** In per cent of the picture. @param {PointerEvent} event */
function place({ clientX, clientY }) {
  const { left, top, width, height } = picture.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((share) => 100 * Math.min(Math.max(share, 0), 1));
}

picture.addEventListener("pointerdown", (down) => {
  const [x0, y0] = place(down);
  const box = picture.appendChild(html("div", { class: "mask" }));
  const dragging = new AbortController();
  let sides = [x0, y0, 0, 0];

  /** @param {PointerEvent} event */
  function stretch(event) {
    const [x1, y1] = place(event);
    sides = [Math.min(x0, x1), Math.min(y0, y1), Math.abs(x1 - x0), Math.abs(y1 - y0)];
    const [left, top, width, height] = sides.map((side) => `${side}%`);
    Object.assign(box.style, { left, top, width, height });
  }

  function finish() {
    dragging.abort();
    if (Math.min(sides[2], sides[3]) < 0.5) box.remove();
    else masks.value = `${masks.value.trim()}\n${sides.map((side) => side.toFixed(1)).join(", ")}`.trim();
  }

  picture.setPointerCapture(down.pointerId);
  picture.addEventListener("pointermove", stretch, { signal: dragging.signal });
  picture.addEventListener("lostpointercapture", finish, { signal: dragging.signal });
});
