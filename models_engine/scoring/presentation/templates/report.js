/** Sorts a question's items, and offers each figure of a lone page for download. The page reads well without it. */

const names = new Intl.Collator(undefined, { numeric: true });

for (const holder of document.querySelectorAll(".report-items")) {
  const [choice, list] = [holder.querySelector("select"), holder.querySelector("ol")];
  if (!choice || !list) continue;
  choice.closest("label")?.removeAttribute("hidden");
  choice.addEventListener("change", () => {
    const key = (item) => item.getAttribute(`data-${choice.value}`) ?? "";
    const size = (item) => (key(item) ? Number(key(item)) : -Number.MAX_VALUE);
    const order = choice.value === "name" ? (a, b) => names.compare(key(a), key(b)) : (a, b) => size(b) - size(a);
    list.append(...[...list.children].sort(order));
  });
}

for (const link of document.querySelectorAll("a[data-own-image]")) {
  link.setAttribute("href", link.closest("figure")?.querySelector("img")?.src ?? "");
  link.removeAttribute("hidden");
}
