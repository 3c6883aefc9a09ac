/** What a lab's own page gets. The server puts the trial's parameters into `onlooker` before this runs. */
{
  /** @param {object} message */
  const tell = (message) => parent.postMessage(JSON.stringify(message), "*");
  Object.assign(Reflect.get(window, "onlooker"), { answer: (answers = {}) => tell({ answers }) });
  addEventListener("load", () => tell({ ready: true }));
  addEventListener("unhandledrejection", ({ reason }) => tell({ failed: String(reason) }));
  addEventListener(
    "error",
    ({ message, target }) => {
      const file = target instanceof Element && (target.getAttribute("src") || target.getAttribute("href"));
      if (message || file) tell({ failed: message || `${file} did not load.` });
    },
    true,
  );
}
