/** Plays an item of the report on request, as the evidence that people and models were given. */

import { render, stage } from "../player/host/playback.js";

for (const button of document.querySelectorAll(".report-stimulus button[data-url]")) {
  const [holder, url] = [button.parentElement, button.getAttribute("data-url") ?? ""];
  button.addEventListener("click", () =>
    fetch(url)
      .then((reply) => reply.json())
      .then((evidence) => render(evidence, { mediaUrl: url }))
      .then((rendering) => holder?.replaceChildren(stage(rendering, { alreadyWatched: true }).element))
      .catch(() => holder?.replaceChildren("The stimulus could not be loaded.")),
  );
}
