// Sorting applies as soon as it is chosen, without its button.
for (const form of document.querySelectorAll("form[data-submit-on-change]")) {
  const select = form.querySelector("select");
  const button = form.querySelector("button");
  let isByKeyboard = false;
  button.hidden = true;
  select.addEventListener("pointerdown", () => (isByKeyboard = false));
  // Arrow keys change the value at every step, so a keyboard gets the button back instead.
  select.addEventListener("keydown", () => (isByKeyboard = true));
  select.addEventListener("change", () => (isByKeyboard ? (button.hidden = false) : form.requestSubmit()));
}
