/** The timeline of decision points. The form does all that it does, so it only adds shortcuts. */

const frame = /** @type {HTMLImageElement} */ (document.getElementById("frame"));

/** @param {string | null} time */
function showFrame(time) {
  if (!time) return;
  frame.src = frame.getAttribute("data-frames") + encodeURIComponent(time);
  document.getElementById("frame-time")?.replaceChildren(time);
}

for (const mark of document.querySelectorAll("[data-toggles]")) {
  const box = /** @type {HTMLInputElement} */ (document.getElementById(mark.getAttribute("data-toggles") ?? ""));
  mark.classList.toggle("ticked", box.checked);
  mark.addEventListener("click", () => box.click());
  box.addEventListener("change", () => {
    mark.classList.toggle("ticked", box.checked);
    showFrame(mark.getAttribute("data-at"));
  });
}

for (const field of document.querySelectorAll("input")) {
  if (!field.name.startsWith("time_")) continue;
  for (const event of ["focus", "change"]) field.addEventListener(event, () => showFrame(field.value));
}
