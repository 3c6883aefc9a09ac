/** Draws each gridworld of the editor, with its whole walk. */

import { render } from "../player/host/playback.js";

for (const holder of document.querySelectorAll("[data-stimulus]")) {
  render(JSON.parse(holder.getAttribute("data-stimulus") ?? "")).then(({ element, timeline }) => {
    timeline?.draw(timeline.end_ms);
    holder.replaceChildren(element);
  });
}
