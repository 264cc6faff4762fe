// The boxes in which a field's selectors are typed: one set for each alternative.
const KINDS = ["xpath", "css", "url_regex"];
const EXTRAS = ["regex", "attr", "format"];

export class SelectorBoxes {
  #list;

  constructor(list, onInput) {
    this.#list = list;
    list.addEventListener("input", () => onInput(this.#typed()));
    // The boxes wrap long selectors, but a line break would become part of a regex.
    list.addEventListener("beforeinput", (event) => event.inputType === "insertLineBreak" && event.preventDefault());
  }

  /** With `hasSpare`, an empty set comes first, for one more alternative. */
  show(selectors, hasSpare = false) {
    const shown = hasSpare || !selectors.length ? [{}, ...selectors] : selectors;
    this.#list.replaceChildren(...shown.map(boxesFor));
  }

  #typed() {
    const selectors = [...this.#list.children].map((boxes) => ({
      [boxes.querySelector("select").value]: box(boxes, "path").value.trim(),
      ...Object.fromEntries(EXTRAS.map((name) => [name, box(boxes, name).value])),
      pick: box(boxes, "pick").checked ? "payable" : "",
    }));
    return selectors.filter(({ pick, ...typed }) => Object.values(typed).some(Boolean));
  }
}

function box(boxes, name) {
  return boxes.querySelector(`[name=${name}]`);
}

function boxesFor(selector) {
  const boxes = document.getElementById("selector-template").content.firstElementChild.cloneNode(true);
  const kind = KINDS.find((name) => selector[name]) ?? KINDS[0];
  boxes.querySelector("select").value = kind;
  box(boxes, "path").value = selector[kind] ?? "";
  for (const name of EXTRAS) box(boxes, name).value = selector[name] ?? "";
  box(boxes, "pick").checked = Boolean(selector.pick);
  boxes.querySelector("details").open = Boolean(selector.attr || selector.format);
  return boxes;
}
