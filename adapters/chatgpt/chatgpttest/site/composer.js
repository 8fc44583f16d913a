// The form: editor, attachments, model picker, and Send or Stop.
const LONG_PASTE = 10000;

function makeComposer(submit) {
  let generating = false, reverted = false, drifted = false;
  const picker = makePicker();
  const tray = makeTray(draw), actions = h("span");
  // Layout C lets a message go without a file that is still uploading.
  const waiting = () => tray.items().some((item) => item.state === "busy" && (item.text || !isC()));
  const attributes = has("unknown-layout")
    ? { "data-input": "prompt" }
    : isC()
    ? { "data-composer-markdown": "", "role": "textbox", "aria-label": "Ask ChatGPT" }
    : { "id": "prompt-textarea", "aria-label": "Chat with ChatGPT" };
  const editor = (window.ProseMirror ? realEditor : plainEditor)(attributes, { changed, divert, enter: send });
  const join = (spell) => editor.lines().map((runs) => runs.map(spell).join("")).join("\n");
  const text = () => join((run) => run.text);
  const draftKey = () => "draft:" + location.pathname;

  async function attach(content) {
    const item = { name: say("Pasted text"), text: content };
    await tray.add(item);
    if (!has("reverted-input") || !tray.items().includes(item)) return;
    editor.set(text() + content);
    reverted = true;
    tray.remove(item);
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

  function showRateLimit() {
    const dialog = h("div", { role: "dialog" }, h("h2", {}, say("Too many requests")), button("Got it", {}, () => dialog.remove()));
    document.body.append(dialog);
  }

  function send() {
    if (has("ignored-click") || waiting() || generating) return;
    if (has("rate-limit")) return showRateLimit();
    if (has("refused-request")) return post({}).then(showRateLimit);
    const escaped = (run) => (isC() && !run.literal ? run.text.replace(/[\\`*_<[\]]/g, "\\$&") : run.text);
    const ready = tray.items().filter((item) => item.state === "ready");
    const attachment = ready.flatMap((item) => item.text ?? []).join("\n\n");
    const sent = { text: join(escaped), attachment, files: ready.filter((item) => item.id), model: picker.model() };
    if (has("padded-input")) sent.text = sent.text.replaceAll("\u00a0", " ").replace(/\n$/, "");
    editor.set(has("draft-while-thinking") ? "And another thing" : "");
    sessionStorage.removeItem(draftKey());
    if (has("picker-drifts")) picker.set("Medium");
    tray.clear();
    if (!has("dropped-prompt")) submit(sent);
  }

  // In layout C the one round button is Voice, Send or Stop, and has no text.
  const primary = (name, marks, action) => icon(name, { "class": "bg-composer-primary", "aria-label": say(name), ...marks }, action);

  function stopButton(extra) {
    if (!isC()) return button("Stop", { "data-testid": "stop-button", "aria-label": say("Stop answering"), ...extra });
    const stop = primary("Stop", extra);
    stop.innerHTML = '<svg width="20" height="20"><path d="M4.5 5.75C4.5 5 5 4.5 6 4.5H15V15H4.5Z"/></svg>';
    return stop;
  }

  function sendButton() {
    if (!text() && tray.items().length === 0) return primary("Start Voice", { "data-state": "closed" });
    const disabled = waiting() ? "" : undefined;
    if (has("no-send-button") || has("unknown-layout")) return button("Send", { "data-action": "go", disabled }, send);
    if (isC()) return primary("Send", { type: "submit", disabled }, send);
    return button("Send", { "data-testid": "send-button", "aria-label": say("Send prompt"), disabled }, send);
  }

  function draw() {
    actions.replaceChildren(generating && !(isC() && text()) ? stopButton() : sendButton());
  }

  editor.set(has("restored-draft") ? "Dear Sam, about the party" : sessionStorage.getItem(draftKey()) ?? "");
  if (has("restored-file")) tray.items().push({ name: "cueline-20260901.txt", text: "Minutes of the last meeting", state: "ready" });
  if (has("slow-hydration")) {
    picker.element.hidden = true;
    later(() => (picker.element.hidden = false), 2);
  }
  tray.draw();
  const element = h("form", { "data-chatgpt-composer": isC() && !has("unknown-layout") ? "" : undefined },
    has("hidden-editor") && h("div", { ...attributes, class: "ProseMirror", contenteditable: "true", style: "display:none" }),
    has("stray-stop") && [stopButton({ style: "visibility:hidden" }), button("Stop voice", { "aria-label": "Stop voice mode" })],
    tray.element, editor.element, picker.element, actions);
  return {
    element,
    setGenerating(now) {
      if (generating === now) return;
      generating = now;
      draw();
    },
  };
}
