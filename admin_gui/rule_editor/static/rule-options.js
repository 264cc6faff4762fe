// The panel's lower sections: which pages a block reads, and how the shop writes numbers and letters.
import { afterTyping, showProblem } from "./rule-requests.js";
import { SelectorBoxes } from "./rule-selectors.js";

const byId = (id) => document.getElementById(id);

export class Options {
  #when = [];
  #boxes;
  #settings = document.querySelectorAll("[data-setting]");

  /** `send(edit, {source, onProblem})` applies an edit. */
  constructor(send) {
    const onProblem = (message) => showProblem(byId("condition-problem"), message);
    const sendCondition = () => {
      const edit = { action: "condition", url: byId("condition-url").value, when: this.#when };
      afterTyping(() => send(edit, { source: "condition", onProblem }));
    };
    this.#boxes = new SelectorBoxes(byId("condition-when"), (selectors) => {
      this.#when = selectors;
      sendCondition();
    });
    byId("condition-url").addEventListener("input", sendCondition);
    byId("remove-block").addEventListener("click", () => send({ action: "remove" }, { onProblem }));
    for (const input of this.#settings) {
      input.addEventListener("change", () => {
        const edit = { action: "setting", key: input.dataset.setting, value: input.value };
        send(edit, { onProblem: (message) => showProblem(byId("setting-problem"), message) });
      });
    }
  }

  show({ block, settings }, isTyping) {
    for (const input of this.#settings) {
      if (input !== document.activeElement) input.value = settings[input.dataset.setting] ?? "";
    }
    for (const id of ["condition-problem", "setting-problem"]) showProblem(byId(id), null);
    byId("condition").hidden = !block;
    if (!block) return;
    const reach = block.peers ? ` and to ${block.fitting_peers} of ${block.peers} with a similar address` : "";
    byId("condition-reach").textContent = `These rules apply to this page${reach}.`;
    if (isTyping) return;
    this.#when = block.when;
    this.#boxes.show(block.when);
    byId("condition-url").value = block.url ?? "";
  }
}
