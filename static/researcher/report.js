/** Plays, beside each item of the report, the evidence that people and models were given. */

import { render, stage } from "../player/host/playback.js";

for (const holder of document.querySelectorAll(".report-stimulus[data-url]")) {
  const url = holder.getAttribute("data-url") ?? "";
  fetch(url)
    .then((reply) => reply.json())
    .then((evidence) => render(evidence, { mediaUrl: url }))
    .then((rendering) => holder.replaceChildren(stage(rendering, { alreadyWatched: true }).element))
    .catch(() => holder.replaceChildren("The stimulus could not be loaded."));
}
