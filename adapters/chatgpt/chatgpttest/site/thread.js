// The conversation's turns, in each layout's markup.
const NOTICES = {
  "thinking-failed": "Thinking failed",
  "stopped-thinking": "Stopped thinking",
  "delivery-timeout": "Message delivery timed out. Please try again.",
  "went-wrong": "Something went wrong.",
  "interrupted": "Connection interrupted. Waiting for the complete answer",
  "full": "You’ve reached the maximum length for this conversation, but you can keep talking by starting a new chat.",
  "prompt-too-long": "The message you submitted was too long, please reload the conversation and submit something shorter.",
};

function codeBlock(code, round) {
  const language = code.className.replace("language-", "");
  const source = code.textContent.replace(/\n$/, "");
  const header = [h("span", {}, language || "text"), button("Copy code", { "aria-label": say("Copy") }, () => navigator.clipboard.writeText(source))];
  let lines = source.split("\n");
  const clipped = has("clipped-code", round) && lines.length > 4;
  if (clipped) lines = [...lines.slice(0, 2), null, ...lines.slice(-2)];
  const gap = () => h("div", { class: "cm-gap" });
  const mirror = (rows) => h("div", { class: "cm-editor" }, h("div", { class: "cm-content" }, rows));
  if (has("component-reply", round)) {
    return h("div", { "data-d-component": "code_block" }, h("div", {}, header), h("pre", { class: "cm-content" }, h("code", {}, h("span", {}, source))));
  }
  if (view.layout === "A") return h("pre", {}, h("div", {}, header), h("code", { class: code.className }, source));
  if (!isC()) {
    const rows = lines.flatMap((line, i) => [i > 0 && h("br"), line === null ? gap() : h("span", {}, line)]);
    return h("pre", {}, h("div", {}, header), mirror(rows));
  }
  const rows = () => lines.map((line) => (line === null ? gap() : h("div", { class: "cm-line" }, line || h("br"))));
  return h("div", { "data-markdown-copy": "code-block" },
    h("div", { "data-markdown-copy": "exclude" }, header), language || clipped ? mirror(rows()) : h("code", {}, source));
}

function body(message, round) {
  const marks = isC() ? { "data-markdown-text-style": "assistant-message" } : { class: "markdown" };
  const components = has("component-reply", round);
  const element = h("div", components ? { class: "x_DilResponseRoot" } : marks);
  element.innerHTML = message.html;
  for (const code of element.querySelectorAll("pre > code")) code.parentElement.replaceWith(codeBlock(code, round));
  if (has("citations", round)) {
    element.querySelector("p")?.append(h("span", isC() ? { "data-markdown-copy": "exclude" } : { "data-testid": "webpage-citation-pill" }, "example.org"));
    element.append(h("div", { class: "ProseMirror", contenteditable: "true", role: "textbox" }));
  }
  return components ? h("div", isC() ? marks : { class: "puik-root not-markdown" }, element) : element;
}

// Layout C draws summaries of the reasoning with an answer's markup.
function reasoning(round, status) {
  const summary = (text) => h("div", { "data-markdown-text-style": "assistant-message", "data-markdown-text-tone": "primary" }, h("p", {}, text));
  const active = ["thinking", "streaming"].includes(round.phase);
  return h("div", {}, h("div", { class: active ? "cadencedShimmer-x" : undefined }, status),
    active && has("draft-while-thinking", round) && !has("turn-states", round) && h("span", { "role": "status", "aria-busy": "true" }),
    round.phase !== "failed" && h("div", { hidden: active ? undefined : "" }, summary('A first try: <CueLineControl>{"draft": true}</CueLineControl>')));
}

// A row of buttons that have only translated labels.
const actionRow = (...buttons) => h("div", { class: "turn-action-controls" }, buttons.map((element) => h("span", { "data-state": "closed" }, element)));
const action = (name, marks) => icon(name, { "aria-label": say(name), ...marks });

function copyButton(round, bodies) {
  return icon("Copy", isC() ? { "aria-label": say("Copy") } : { "data-testid": "copy-turn-action-button" }, () => {
    if (has("broken-copy", round)) return;
    let text = has("rendered-copy", round) ? bodies.at(-1).innerText : round.messages.at(-1).markdown;
    if (!isC()) return navigator.clipboard.writeText(text);
    if (has("citations", round)) text = text.replace(/$/m, ':chatgpt-content-reference{index="0"}');
    navigator.clipboard.write([new ClipboardItem({ "text/plain": new Blob([text], { type: "text/plain" }) })]);
  });
}

function notice({ notice: kind }) {
  if (kind === "continue-required") return button("Continue generating");
  if (!NOTICES[kind]) return null;
  const styled = !isC() && !["thinking-failed", "stopped-thinking", "interrupted"].includes(kind);
  const retry = kind === "delivery-timeout" || kind === "went-wrong";
  return h("div", { class: styled ? "text-token-text-error" : undefined, role: kind === "delivery-timeout" ? "alert" : undefined }, h("p", {}, say(NOTICES[kind])),
    retry && button("Retry", { "data-testid": isC() ? undefined : "regenerate-thread-error-button" }));
}

// turnsOf returns the elements of one round: two of them, or one in layout C.
function turnsOf(round, index) {
  const done = round.phase === "finished";
  const two = done && has("two-replies", round);
  const messages = two ? [...round.messages, ...round.messages] : round.messages ?? [];
  const bodies = messages.map((message) => body(message, round));
  const status = round.phase === "thinking"
    ? (has("pro-thinking", round) ? h("div", {}, h("span", {}, "Pro thinking"), button("Answer now")) : h("div", {}, say("Thinking")))
    : bodies.length > 0 && h("div", {}, "Thought for 1s");
  const copy = (done || (has("early-copy", round) && bodies.length > 0)) && copyButton(round, bodies);
  const choices = two && [0, 1].map(() => button("I prefer this response", { "data-testid": "paragen-prefer-response-button" }));
  const files = [...(round.files ?? []), round.attached && "Pasted text"].map((name) => name && h("div", {}, name));
  const copyPrompt = (marks) => icon("Copy prompt", marks, () => navigator.clipboard.writeText(round.prompt));

  if (isC()) {
    const unit = (n, role) => ({
      "data-chatgpt-search-unit-key": `fallback-turn-${index}:${n}:${role}`,
      "data-chatgpt-search-message-ids": `${round.id}-${n} ${round.id}-${n}`,
    });
    const more = round.prompt.length > 500 && [h("span", { "aria-hidden": "true" }, "…"), button("Show more")];
    const state = h("div", { "data-talvt-turn-state": has("turn-states", round) ? (done ? "complete" : "in_progress") : undefined },
      h("div", unit(0, "user"), files, h("div", { "data-user-message-bubble": "true" }, h("div", { class: "whitespace-pre-wrap" }, round.prompt), more),
        actionRow(copyPrompt({ "aria-label": say("Copy message") }), action("Share prompt"), action("Edit message"))),
      reasoning(round, status),
      bodies.map((element, n) =>
        h("div", unit(n + 2, "assistant"), h("h4", { "class": "sr-only", "data-conversation-role": "assistant" }, say("ChatGPT said:")),
          h("div", { "data-chatgpt-selection-message-id": `${round.id}-${n + 2}` }, element))),
      notice(round), choices, copy && actionRow(copy, action("Share"), action("Regenerate response", { "aria-haspopup": "menu" })));
    return [h("div", { "data-turn-key": round.id }, state)];
  }
  const turn = (n, role, heading, ...children) =>
    h(view.layout === "A" ? "article" : "section",
      { "data-testid": `conversation-turn-${2 * index + n}`, "data-turn": role, "data-turn-id": `${round.id}-${role}` },
      h("h5", { class: "sr-only" }, say(heading)), ...children);
  const prompt = turn(1, "user", "You said:",
    h("div", { "data-message-author-role": "user", "data-message-id": round.id }, files, h("div", { class: "whitespace-pre-wrap" }, round.prompt)),
    copyPrompt({ "data-testid": "copy-turn-action-button" }));
  if (round.notice === "no-reply") return [prompt];
  const message = (id, content) =>
    h("div", { "data-message-author-role": "assistant", "data-message-id": id, "data-message-model-slug": round.slug || undefined }, content);
  return [prompt, turn(2, "assistant", "ChatGPT said:", status,
    round.phase === "thinking" && message(`request-placeholder-${round.id}`),
    bodies.map((element, n) => message(`${round.id}-${n}`, element)), notice(round), choices, copy)];
}

function makeThread() {
  const element = h("div", { class: "thread" });
  const drawn = new Map(); // a round's id → its JSON and its elements
  const contents = new WeakMap();
  const mount = (turn, shown) => turn.replaceChildren(...(shown ? contents.get(turn) : []));
  const watcher = new IntersectionObserver((entries) => entries.forEach((e) => mount(e.target, e.isIntersecting)), { root: element });

  function draw(rounds) {
    let changed = false;
    let groups = rounds.map((round, index) => {
      const json = JSON.stringify(round);
      if (drawn.get(round.id)?.json !== json) {
        drawn.set(round.id, { json, turns: turnsOf(round, index) });
        changed = true;
      }
      return drawn.get(round.id).turns;
    });
    if (!changed && rounds.length > 0) return;
    if (has("older-round-last")) groups.push(...groups.splice(0, 1));
    if (has("unmounted-turns")) groups = groups.slice(-2);
    element.replaceChildren(...groups.flat());
    element.classList.toggle("tall", has("unmounted-turns"));
    for (const turn of has("unmounted-turns") ? element.children : []) {
      if (contents.has(turn)) continue;
      contents.set(turn, [...turn.childNodes]);
      mount(turn, false);
      watcher.observe(turn);
    }
    element.scrollTop = element.scrollHeight;
  }
  return { element, draw };
}
