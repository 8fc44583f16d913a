// The model picker: rows in layouts A and B, and a slider in layout C.
const LEVELS = ["Instant", "Medium", "High", "Extra High", "Pro"];
const FAMILIES = ["Latest", "GPT-5.6 Sol"];

function makePicker() {
  // The site keeps the level for all of a person's chats.
  let level = localStorage.level ?? "High";
  let family = FAMILIES[0];
  let menu, drawMenu = () => {};
  const hasSlider = isC() || has("slider-picker");
  const label = (name) => (name === "Pro" ? "5.6 Pro" : say(name));
  const barred = (name) => name === "Pro" && has("model-limit");
  const caption = h("span");
  const element = h("button", {
    "type": "button",
    "aria-haspopup": "menu",
    ...(isC() ? { "data-codex-intelligence-trigger": "true" } : view.layout === "A" ? { "data-testid": "model-switcher-dropdown-button" } : { class: "__composer-pill" }),
  }, isC() && h("span", { "aria-hidden": "true", "class": "unseen" }, say("Thinking effort")), caption);

  function set(name) {
    localStorage.level = level = name;
    caption.textContent = menu && hasSlider ? say("Thinking effort") : label(level);
    drawMenu();
  }

  function close() {
    menu?.remove();
    menu = null;
    set(level);
  }

  function row(title, subtitle, marks, choose) {
    const item = h("div", { role: "menuitemradio", ...marks }, h("div", {}, title), h("div", {}, subtitle));
    item.addEventListener("click", choose);
    return item;
  }

  const levelRows = () => LEVELS.map((name) =>
    row(label(name), "For everyday and Pro work", { "aria-checked": name === level, "aria-disabled": barred(name) },
      () => barred(name) || (set(name), close())));

  // The thumb is hidden from the keyboard, and the row around it takes the keys.
  // The list of model families stays mounted behind it, under inert.
  function sliderViews() {
    const thumb = h("span", { "role": "slider", "aria-hidden": "true", "aria-valuemin": 0, "aria-valuemax": 4 }, "●");
    const status = h("span", { id: "picker-value", role: "status", class: "sr-only" });
    const power = h("div", { "role": "menuitem", "tabindex": -1, "aria-keyshortcuts": "ArrowLeft ArrowRight", "aria-describedby": "picker-value picker-help" }, thumb);
    const toggle = h("div", { "role": "menuitem", "data-model-picker-view-toggle": "true" });
    const simple = h("div", {}, toggle, status, power);
    const list = h("div", { "inert": "", "aria-hidden": "true" }, FAMILIES.map((name) =>
      row(name, "Leaving on December 23", { "aria-checked": name === family }, () => (report(name), (family = name), close()))));
    toggle.addEventListener("click", () => {
      [simple.inert, list.inert, list.ariaHidden] = [true, false, "false"];
    });
    power.addEventListener("keydown", (event) => {
      const name = LEVELS[LEVELS.indexOf(level) + ({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0)];
      if (name && !barred(name)) set(name);
    });
    drawMenu = () => {
      const step = LEVELS.indexOf(level);
      thumb.setAttribute("aria-valuenow", step);
      toggle.textContent = family;
      status.textContent = label(level) + (has("translated") ? `、5 件中 ${step + 1} 件目。` : `, ${step + 1} of 5.`);
    };
    return [simple, list];
  }

  // Menus of this kind open when the pointer goes down, not on a click event.
  element.addEventListener("pointerdown", () => {
    if (menu) return close();
    document.body.append(menu = h("div", { role: "menu" }, hasSlider ? sliderViews() : levelRows()));
    set(level);
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && close());
  set(level);
  // Layout B has another pill, which is a switch.
  const think = view.layout === "B" && button("Think", { "class": "__composer-pill", "aria-pressed": "false" });
  return { element: h("span", {}, think, element), set, model: () => level };
}
