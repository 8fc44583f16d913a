// The form: editor, attachment, model picker, and Send or Stop.
const MODELS = ["Instant", "Medium", "High", "Extra High", "Pro"];
const LONG_PASTE = 10000;

function makePicker() {
  let model = "High";
  let menu;
  const element = h("button", isC()
    ? { "type": "button", "data-codex-intelligence-trigger": "" }
    : view.layout === "A"
    ? { "type": "button", "data-testid": "model-switcher-dropdown-button" }
    : { type: "button", class: "__composer-pill" });
  const label = (name) => (name === "Pro" ? "5.6 Pro" : name);
  const barred = (name) => name === "Pro" && has("model-limit");
  const set = (name) => (element.textContent = label(model = name));
  const close = () => menu?.remove();
  const row = (name) => {
    const item = h("div", { "role": "menuitemradio", "aria-checked": name === model, "aria-disabled": barred(name) },
      h("div", {}, label(name)), h("div", {}, "For everyday and Pro work"));
    item.addEventListener("click", () => barred(name) || (set(name), close()));
    return item;
  };
  const slider = () => {
    const thumb = h("span", { "role": "slider", "tabindex": 0, "aria-valuemin": 0, "aria-valuemax": 4 }, "●");
    const move = (step) => {
      const name = MODELS[MODELS.indexOf(model) + step];
      if (name && !barred(name)) set(name);
      thumb.setAttribute("aria-valuenow", MODELS.indexOf(model));
    };
    thumb.addEventListener("keydown", (event) => move({ ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0));
    move(0);
    return thumb;
  };
  // Menus of this kind open when the pointer goes down, not on a click event.
  element.addEventListener("pointerdown", () => {
    close();
    document.body.append(menu = h("div", { role: "menu" }, has("slider-picker") ? slider() : MODELS.map(row)));
  });
  document.addEventListener("keydown", (event) => event.key === "Escape" && close());
  set(model);
  return { element, set, model: () => model };
}

function makeComposer(submit) {
  let attachment = "", uploading = false, generating = false, reverted = false, drifted = false;
  const picker = makePicker();
  const tray = h("div"), actions = h("span");
  const attributes = has("unknown-layout")
    ? { "data-input": "prompt" }
    : isC()
    ? { "data-composer-markdown": "", "role": "textbox", "aria-label": "Ask ChatGPT" }
    : { "id": "prompt-textarea", "aria-label": "Chat with ChatGPT" };
  const editor = (window.ProseMirror ? realEditor : plainEditor)(attributes, { changed, divert, enter: send });
  const join = (spell) => editor.lines().map((runs) => runs.map(spell).join("")).join("\n");
  const text = () => join((run) => run.text);
  const draftKey = () => "draft:" + location.pathname;

  function attach(content) {
    attachment = content;
    uploading = true;
    later(() => {
      uploading = false;
      if (has("reverted-input")) {
        editor.set(text() + attachment);
        attachment = "";
        reverted = true;
      }
      draw();
    });
    draw();
  }

  function divert(pasted) {
    if (pasted.length <= LONG_PASTE || reverted) return false;
    attach(pasted);
    return true;
  }

  function changed(pasted) {
    const typed = text();
    if (has("paste-only") && !pasted) editor.set("");
    else if (has("truncated-input") && typed.length > 40) editor.set(typed.slice(0, 40));
    else if (has("rewritten-input") && typed.includes("__")) editor.set(typed.replaceAll("__", ""));
    else if (has("padded-input") && typed) editor.set(typed.replaceAll("  ", " \u00a0") + "\n");
    else if ((has("attached-input") || has("reverted-input")) && divert(typed)) editor.set("");
    if (has("picker-drifts") && !drifted) picker.set("Medium");
    drifted = true;
    sessionStorage.setItem(draftKey(), text());
    draw();
  }

  function send() {
    if (has("ignored-click") || uploading || generating) return;
    if (has("rate-limit")) {
      const dialog = h("div", { role: "dialog" }, h("h2", {}, say("Too many requests")), button("Got it", {}, () => dialog.remove()));
      return document.body.append(dialog);
    }
    const escaped = (run) => (isC() && !run.literal ? run.text.replace(/[\\`*_<[\]]/g, "\\$&") : run.text);
    const sent = { text: join(escaped), attachment, model: picker.model() };
    if (has("padded-input")) sent.text = sent.text.replaceAll("\u00a0", " ").replace(/\n$/, "");
    editor.set("");
    attachment = "";
    sessionStorage.removeItem(draftKey());
    if (has("picker-drifts")) picker.set("Medium");
    draw();
    if (!has("dropped-prompt")) submit(sent);
  }

  const stopButton = (extra) =>
    button("Stop", isC() ? { "aria-label": say("Stop"), ...extra } : { "data-testid": "stop-button", "aria-label": say("Stop answering"), ...extra });

  function sendButton() {
    if (!text() && !attachment) return button("Voice", { "aria-label": "Start voice mode" });
    const disabled = uploading ? "" : undefined;
    if (has("no-send-button") || has("unknown-layout")) return button("Send", { "data-action": "go", disabled }, send);
    const marks = isC() ? { "type": "submit", "aria-label": say("Send") } : { "data-testid": "send-button", "aria-label": say("Send prompt") };
    return button("Send", { ...marks, disabled }, send);
  }

  function draw() {
    const chip = { "aria-label": "Open pasted text attachment. Too long to show in text field" };
    tray.replaceChildren(...(attachment ? [button("Pasted text", chip)] : []));
    actions.replaceChildren(generating ? stopButton() : sendButton());
  }

  editor.set(has("restored-draft") ? "Dear Sam, about the party" : sessionStorage.getItem(draftKey()) ?? "");
  if (has("restored-file")) attachment = "Minutes of the last meeting";
  if (has("slow-hydration")) {
    picker.element.hidden = true;
    later(() => (picker.element.hidden = false), 2);
  }
  draw();
  const element = h("form", { "data-chatgpt-composer": isC() && !has("unknown-layout") ? "" : undefined },
    has("hidden-editor") && h("div", { ...attributes, class: "ProseMirror", contenteditable: "true", style: "display:none" }),
    has("stray-stop") && [stopButton({ style: "visibility:hidden" }), button("Stop voice", { "aria-label": "Stop voice mode" })],
    tray, editor.element, picker.element, actions);
  return {
    element,
    setGenerating(now) {
      if (generating === now) return;
      generating = now;
      draw();
    },
  };
}
