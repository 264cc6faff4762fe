// A stored page in its sandbox, with a cursor that the mouse or the keyboard moves over its elements.
// The frame is as large as its content and takes no events: the box around it scrolls and listens.
const SMALLEST_SCALE = 0.62;
const SCROLL_MARGIN = 60;

export const textOf = (element) => element.innerText.replace(/\s+/g, " ").trim();
export const indexOf = (element) => Number(element.dataset.n);

export class Stage {
  #view;
  #frame;
  #status;
  #zoom;
  #scale = 1;
  #aimed = null;
  #stops = null;
  #url = null;
  #loading = null;

  constructor(root, onPick, zoom = 1) {
    this.#view = root.querySelector(".stage-view");
    this.#frame = root.querySelector("iframe");
    this.#status = root.querySelector(".stage-status");
    this.#zoom = zoom;
    const pick = () => this.#aimed && onPick(this.#aimed);
    this.#view.addEventListener("pointermove", (event) => this.#aim(this.#elementAt(event)));
    this.#view.addEventListener("pointerleave", () => this.#view.matches(":focus-visible") || this.#aim(null));
    this.#view.addEventListener("click", (event) => {
      this.#aim(this.#elementAt(event));
      pick();
    });
    this.#view.addEventListener("keydown", (event) => {
      const act = {
        ArrowDown: () => this.#step(1),
        ArrowUp: () => this.#step(-1),
        ArrowLeft: () => this.#go(this.#aimed?.parentElement.closest("[data-n]")),
        ArrowRight: () => this.#go(this.#aimed && [...this.#aimed.querySelectorAll("[data-n]")].find(isShown)),
        Enter: pick,
      }[event.key];
      if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      act();
    });
    new ResizeObserver(() => this.#fit()).observe(this.#view);
  }

  get #page() {
    return this.#frame.contentDocument;
  }

  /** Resolves once the page is shown. */
  load(url) {
    if (url === this.#url) return this.#loading;
    this.#url = url;
    this.#loading = new Promise((resolve) => {
      this.#frame.onload = () => {
        if (this.#page?.URL === "about:blank") return;
        this.#aimed = this.#stops = null;
        this.#fit();
        this.reveal(this.#page?.querySelector("h1"));
        this.#view.dataset.ready = "";
        resolve();
      };
    });
    this.#frame.contentWindow.location.replace(url);
    return this.#loading;
  }

  element(index) {
    return this.#page?.querySelector(`[data-n="${index}"]`);
  }

  /** Outlines what the rules read, by element index. */
  mark(read, active) {
    const states = new Map([...read.map((index) => [index, ""]), ...active.map((index) => [index, "active"])]);
    for (const element of this.#page?.querySelectorAll("[data-n]") ?? []) {
      const state = states.get(indexOf(element));
      if (state === undefined) delete element.dataset.read;
      else element.dataset.read = state;
    }
  }

  showHidden(isShown) {
    this.#page?.documentElement.classList.toggle("all", isShown);
    this.#stops = null;
    this.#fit();
  }

  /** Moves the cursor to the first element with this text. */
  find(text) {
    const wanted = text.trim().toLowerCase();
    const has = (element) => element.textContent.replace(/\s+/g, " ").toLowerCase().includes(wanted);
    this.#aim(null);
    if (!wanted) return;
    const found = this.#allStops().find((stop) => has(stop) && ![...stop.children].some(has));
    if (found) this.#go(found);
    else this.#status.textContent = "Not on the page";
  }

  focus() {
    this.#view.focus();
  }

  /** Scrolls the box, and never the admin's page around it. */
  reveal(element) {
    if (!element || !isShown(element)) return;
    const box = element.getBoundingClientRect();
    const view = this.#view;
    const [top, left] = [box.top * this.#scale, box.left * this.#scale];
    if (top < view.scrollTop || top > view.scrollTop + view.clientHeight - SCROLL_MARGIN) {
      view.scrollTop = top - view.clientHeight / 4;
    }
    if (left < view.scrollLeft || left > view.scrollLeft + view.clientWidth - SCROLL_MARGIN) {
      view.scrollLeft = left - view.clientWidth / 4;
    }
  }

  #fit() {
    const body = this.#page?.body;
    const room = this.#view.clientWidth;
    if (!body || !room) return;
    const { style } = this.#frame;
    style.width = `${room / this.#zoom}px`;
    const width = Math.max(body.scrollWidth, room / this.#zoom);
    style.width = `${width}px`;
    this.#scale = Math.max(room / width, SMALLEST_SCALE);
    const height = body.offsetHeight;
    Object.assign(style, { height: `${height}px`, transform: `scale(${this.#scale})` });
    Object.assign(this.#frame.parentElement.style, {
      width: `${Math.floor(width * this.#scale)}px`,
      height: `${height * this.#scale}px`,
    });
  }

  #elementAt({ clientX, clientY }) {
    const { left, top } = this.#frame.getBoundingClientRect();
    const hit = this.#page?.elementFromPoint((clientX - left) / this.#scale, (clientY - top) / this.#scale);
    return hit?.closest("[data-n]") ?? null;
  }

  #aim(element) {
    if (element === this.#aimed) return;
    if (this.#aimed) delete this.#aimed.dataset.aimed;
    this.#aimed = element;
    if (element) element.dataset.aimed = "";
    const isPicture = element?.classList.contains("picture");
    this.#status.textContent = element ? `${isPicture ? "Picture " : ""}${textOf(element).slice(0, 120)}` : "";
  }

  #go(element) {
    if (!element) return;
    this.#aim(element);
    this.reveal(element);
  }

  #step(direction) {
    const stops = this.#allStops();
    const here = this.#aimed && indexOf(this.#aimed);
    const top = this.#view.scrollTop / this.#scale;
    if (here === null) this.#go(stops.find((stop) => stop.getBoundingClientRect().top >= top));
    else if (direction > 0) this.#go(stops.find((stop) => indexOf(stop) > here));
    else this.#go(stops.findLast((stop) => indexOf(stop) < here));
  }

  /** The pictures, and the elements with text of their own. */
  #allStops() {
    const hasText = (node) => node.nodeType === Node.TEXT_NODE && node.data.trim();
    this.#stops ??= [...(this.#page?.querySelectorAll("[data-n]") ?? [])].filter(
      (element) => (element.classList.contains("picture") || [...element.childNodes].some(hasText)) && isShown(element),
    );
    return this.#stops;
  }
}

function isShown(element) {
  return element.getClientRects().length > 0;
}
