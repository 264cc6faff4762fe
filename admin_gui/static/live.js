// Keeps the parts of a page that are marked data-live up to date, without moving the reader's place.
const parts = () => [...document.querySelectorAll("[data-live]")];

async function refresh() {
  const response = await fetch(location.href);
  if (!response.ok || response.redirected) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of parts()) {
    const next = fresh.getElementById(part.id);
    if (!next || part.querySelector(":focus-visible, :active")) continue;
    for (const fold of next.querySelectorAll("details[id]")) fold.open = document.getElementById(fold.id)?.open ?? fold.open;
    if (!part.isEqualNode(next)) part.replaceWith(next);
  }
}

// The attribute's value is the number of seconds between two looks.
function schedule() {
  const seconds = Math.min(...parts().map((part) => Number(part.dataset.live)));
  if (!Number.isFinite(seconds)) return;
  setTimeout(async () => {
    // While the server is away, the page stays as it is.
    if (!document.hidden) await refresh().catch(() => {});
    schedule();
  }, seconds * 1000);
}

schedule();
