// Reading the model picker's menu. The caller presses the mouse and the keys.

// The menu keeps its other view mounted, under inert.
const reachable = (e) => visible(e) && !e.closest("[inert]") && !e.parentElement.closest("[aria-hidden=true]");

function centre(element) {
  if (!element) return null;
  element.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

const menuParts = (selector) => all(selector).filter((e) => !within(e, findLayout().turn));
const pickerPoint = () => centre(controls(findLayout(), "picker")[0]);
const rowPoint = (index) => centre(menuParts(common.model_row)[index]);
const listPoint = () => centre(menuParts(common.model_list).find(reachable));

// The slider's thumb has its value, and a row around it may take its keys.
function findSlider() {
  for (const thumb of menuParts(common.model_slider)) {
    const control = thumb.closest("[aria-keyshortcuts], [data-reasoning-slider]") ?? thumb;
    if (reachable(control)) return { thumb, control };
  }
}

function focusSlider() {
  const slider = findSlider();
  slider?.thumb.focus();
  slider?.control.focus();
}

// While the menu is open its button may read "Thinking effort" at every level.
// The level is in the slider's description, such as "5.6 Pro, 5 of 5."
function levelOf({ thumb, control }) {
  const described = document.getElementById(control.getAttribute("aria-describedby")?.split(" ")[0]);
  const heading = menuParts(common.model_list).find(reachable);
  const text = thumb.getAttribute("aria-valuetext") || described?.textContent || heading?.innerText || pickerLabel(findLayout());
  return oneLine(text.split(/[,，、،]/)[0]);
}

function menu() {
  const slider = findSlider();
  const number = (name) => Math.round(Number(slider.thumb.getAttribute(name))) || 0;
  const rows = menuParts(common.model_row).map((row) => ({
    label: row.innerText.trim().split("\n")[0], // A subtitle may follow.
    shown: reachable(row),
    enabled: enabled(row),
    checked: row.getAttribute("aria-checked") === "true",
  }));
  const min = slider && number("aria-valuemin");
  return {
    rows,
    hasList: menuParts(common.model_list).some(reachable),
    slider: slider && { step: number("aria-valuenow") - min, steps: number("aria-valuemax") - min + 1, label: levelOf(slider) },
  };
}
