// Keeps the shopping list in this browser. The server prices whatever list its address names:
// /list?item=12&quantity=2&item=15&quantity=1
const KEY = "nakup-list";
const headerLink = document.querySelector("[data-list-link]");
const mostItems = Number(headerLink.dataset.mostItems);

function parse(query) {
  const parameters = new URLSearchParams(query);
  const quantities = parameters.getAll("quantity");
  const items = parameters.getAll("item").map((id, i) => [id, Number(quantities[i] || 1)]);
  return new Map(items.filter(([id, quantity]) => /^\d+$/.test(id) && quantity > 0));
}

function write(items) {
  return [...items].map(([id, quantity]) => `item=${id}&quantity=${quantity}`).join("&");
}

function addressOf(items) {
  return headerLink.pathname + (items.size ? `?${write(items)}` : "");
}

function load() {
  return parse(localStorage.getItem(KEY) ?? "");
}

function save(items) {
  localStorage.setItem(KEY, write(items));
  showState();
}

function showState() {
  const items = load();
  const count = headerLink.querySelector(".count");
  headerLink.href = addressOf(items);
  count.textContent = items.size;
  count.hidden = items.size === 0;
  for (const button of document.querySelectorAll("button[data-list-item]")) {
    button.setAttribute("aria-pressed", items.has(button.dataset.listItem));
    button.hidden = false;
  }
}

function toggle(id) {
  const items = load();
  if (items.delete(id)) return save(items);
  // The list's own page says that it is full.
  if (items.size >= mostItems) return location.assign(addressOf(items));
  save(items.set(id, 1));
}

function keepEdits(page) {
  // The server's reading has merged products under their new ids.
  const priced = parse(page.dataset.list);
  save(priced);
  if (!new URLSearchParams(location.search).has("q")) history.replaceState(null, "", addressOf(priced));
  page.querySelector("[data-other-list]").hidden = true;
  for (const link of page.querySelectorAll("a[data-edit]")) {
    link.addEventListener("click", () => save(parse(link.search)));
  }
  page.querySelector("form[data-edit]")?.addEventListener("submit", ({ target }) => {
    save(parse(new FormData(target)));
  });
}

function openListPage(page) {
  const named = parse(location.search);
  if (write(named) === write(load()) || load().size === 0) return keepEdits(page);
  if (named.size === 0) return location.replace(addressOf(load()));
  // A link from a friend must not overwrite the list that is kept here.
  const notice = page.querySelector("[data-other-list]");
  notice.hidden = false;
  notice.querySelector("button").addEventListener("click", () => keepEdits(page));
}

// Where storage is forbidden this throws, and the plain links stay.
showState();
document.querySelectorAll("[data-without-list]").forEach((link) => link.remove());
document.querySelectorAll("[data-list]").forEach(openListPage);
for (const button of document.querySelectorAll("button[data-list-item]")) {
  button.addEventListener("click", () => toggle(button.dataset.listItem));
}
addEventListener("storage", showState);
addEventListener("pageshow", showState);
