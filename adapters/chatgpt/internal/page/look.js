// Observing the page. Nothing here changes it. The scripts of this folder run
// together in one function, with `selectors` and `turnID` in scope.
const { common, phrases } = selectors;
const memory = (window[Symbol.for("cueline")] ??= { openings: new Map(), scrolled: new WeakSet() });

const within = (element, selector) => !!selector && !!element.closest(selector);
const all = (selector, root = document) =>
  selector ? [...root.querySelectorAll(selector)].filter((e) => !within(e, common.inactive)) : [];
const allIn = (roots, selector) =>
  selector ? roots.flatMap((root) => [...(root.matches(selector) ? [root] : []), ...all(selector, root)]) : [];
const outermost = (elements) => elements.filter((e) => !elements.some((other) => other !== e && other.contains(e)));
const precedes = (a, b) => !!(a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING);
const visible = (e) => e.checkVisibility({ visibilityProperty: true, opacityProperty: true }) && e.getBoundingClientRect().width > 0;
const enabled = (e) => !e.disabled && e.getAttribute("aria-disabled") !== "true" && !e.hasAttribute("data-disabled");
const controls = (layout, part) => all(layout[part]).filter((e) => !within(e, layout.turn) && visible(e));

function hash(text) {
  let h = 0;
  for (let i = 0; i < text.length; i++) h = (Math.imul(h, 31) + text.charCodeAt(i)) | 0;
  return `${text.length}:${h}`;
}

// The layout that explains most of the page. A tie goes to the later name.
function findLayout() {
  let best, most = -1;
  for (const [name, layout] of Object.entries(selectors.layouts)) {
    const score = 2 * !!controls(layout, "editor").length + !!all(layout.turn).length;
    if (score >= most) [best, most] = [{ ...layout, name: score ? name : "" }, score];
  }
  return best;
}

// The text of an editor or a code block, without the elements that match skip.
// innerText would add empty lines.
function linesOf(root, skip) {
  if (root.nodeName === "TEXTAREA") return root.value;
  const isRow = (node) => /^(P|DIV)$/.test(node?.nodeName);
  let text = "";
  const walk = (node) => {
    if (node.nodeType === Node.TEXT_NODE) text += node.data;
    else if (skip && node.matches?.(skip)) return;
    else if (node.nodeName === "BR") text += node.nextSibling || !isRow(node.parentNode) ? "\n" : "";
    else if (isRow(node) && node.previousSibling) text += "\n";
    node.childNodes.forEach(walk);
  };
  root.childNodes.forEach(walk);
  return text;
}

// How a prompt begins. An attachment's label may come first, and the site may
// have escaped the underscore of a turn's id.
function openingsOf(prompt) {
  const blocks = [prompt, ...prompt.querySelectorAll(".whitespace-pre-wrap")].slice(0, 2);
  return blocks.map((block) => (block.innerText || block.textContent).trimStart().slice(0, 256 + 2 * turnID.length).replaceAll("\\", ""));
}

const emptied = (turn) => !turn.textContent.trim();

// Our turn: the elements from its prompt up to the next prompt. The site
// empties turns that are out of view, so how each one began is remembered.
function findTurn(layout) {
  const turns = outermost(all(layout.turn));
  const keyOf = (turn) => turn.dataset.turnKey ?? turn.dataset.turnId ?? turn;
  const openings = (turn) => {
    if (!emptied(turn)) memory.openings.set(keyOf(turn), allIn([turn], layout.prompt).flatMap(openingsOf));
    return memory.openings.get(keyOf(turn)) ?? [];
  };
  const isPrompt = (turn) => turn.dataset.turn === "user" || openings(turn).length > 0;
  const isOurs = (opening) => opening.startsWith(turnID) && !/[\w-]/.test(opening.charAt(turnID.length));
  const untried = (list) => list.findLast((turn) => emptied(turn) && !memory.scrolled.has(turn));
  if (!turnID) return { turns, ours: [] };
  const at = turns.findLastIndex((turn) => openings(turn).some(isOurs));
  if (at < 0) {
    // An open turn is near the end. A thread that begins with a reply has more above.
    const unread = turns.slice(-12).filter((turn) => turn.dataset.turn !== "assistant" && !memory.openings.has(keyOf(turn)));
    const earlier = turns.some((turn) => openings(turn).some((opening) => opening.startsWith("turn_")));
    const top = !earlier && turns.slice(0, 1).find((turn) => !isPrompt(turn) && !memory.scrolled.has(turn));
    return { turns, ours: [], unseen: untried(unread) ?? top };
  }
  const next = turns.findIndex((turn, i) => i > at && (isPrompt(turn) || "turnKey" in turn.dataset));
  const ours = turns.slice(at, next < 0 ? undefined : next);
  if (!emptied(ours.at(-1))) memory.scrolled.delete(ours.at(-1));
  return { turns, ours, followed: next >= 0, unseen: untried(ours.slice(-1)) };
}

function findReply(layout, ours) {
  const texts = outermost(allIn(ours, layout.body)).filter((body) => !within(body, layout.prompt) && body.textContent.trim());
  // Summaries of the model's reasoning have the markup of an answer, and come before it.
  const answer = allIn(ours, layout.answer)[0];
  const bodies = texts.filter((body) => (answer ? precedes(answer, body) : !within(body, layout.reasoning)));
  const last = bodies.at(-1);
  const below = (selector) => last && allIn(ours, selector).findLast((e) => precedes(last, e) && !last.contains(e) && e.checkVisibility());
  // Where its label is translated, Copy is known as the first button below the answer.
  const first = below(layout.actions)?.querySelector("button");
  const labelled = below(layout.copy);
  const copy = labelled ?? (first && !within(first, "[aria-haspopup], [aria-pressed]") ? first : undefined);
  const states = allIn(ours, layout.state);
  const done = !!last && (states.length > 0 ? states.every((e) => within(e, layout.complete)) : !!(labelled ?? first));
  return { texts, bodies, copy, done };
}

// What the names of the files that cueline uploads contain.
const uploadMark = /(?<=\.)cueline-[0-9a-f]{8}/;
const labelOf = (e) => ["aria-label", "alt", "title"].map((name) => e.getAttribute(name) ?? "").join(" ");
const markIn = (e) => [e.textContent, ...[e, ...e.querySelectorAll("*")].map(labelOf)].join(" ").match(uploadMark)?.[0] ?? "";

// The composer's attachments. Our own are also found by their names, in any markup.
function findAttachments(layout, editor) {
  const form = editor?.closest("form");
  const found = all(common.attachment, form ?? document).filter((e) => !within(e, layout.turn));
  const walk = (element) => {
    if (element === editor || element.ariaHidden === "true" || within(element, common.alert)) return;
    const ownText = [...element.childNodes].map((node) => node.data ?? "").join("");
    if (uploadMark.test(ownText + labelOf(element))) {
      const tile = element.closest("button, :has(button)");
      found.push(tile && !tile.contains(editor) ? tile : element);
    }
    [...element.children].forEach(walk);
  };
  if (form) walk(form);
  return outermost([...new Set(found)]).filter((e) => e.checkVisibility());
}

// The text of an element that a screen reader would read.
function spokenText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE || node.matches("[aria-hidden=true]")) return "";
  if (getComputedStyle(node).display !== "contents" && !node.checkVisibility({ visibilityProperty: true })) return "";
  return ` ${[...node.childNodes].map(spokenText).join("")} `;
}

const oneLine = (text) => text.trim().replace(/\s+/g, " ").slice(0, 200);

function pickerLabel(layout) {
  const picker = controls(layout, "picker")[0];
  return picker ? oneLine([...picker.childNodes].map(spokenText).join("")) : "";
}

// The visible pieces of text under the roots that the site wrote, as opposed
// to what a person or the model did: messages, drafts and chat titles.
function siteText(layout, roots, ...skip) {
  const foreign = [layout.prompt, layout.body, layout.editor, common.titles, common.inactive, "script, style", ...skip].filter(Boolean).join();
  const found = [];
  const walk = (node) => {
    if (node.nodeType === Node.TEXT_NODE) {
      const text = node.data.trim().replaceAll("’", "'");
      if (text && node.parentElement.checkVisibility({ visibilityProperty: true })) found.push({ text, element: node.parentElement });
    } else if (node.nodeType === Node.ELEMENT_NODE && !node.matches(foreign)) node.childNodes.forEach(walk);
  };
  roots.forEach(walk);
  return found;
}

const says = (text, kind) => phrases[kind].some((phrase) => text.replace(/(…|\.+)$/, "") === phrase);

// A notice is known by how one of its sentences begins.
function notices(pieces) {
  const found = {};
  for (const { text } of pieces) {
    const sentences = text.split(/(?<=[.!?。])\s*/);
    for (const [kind, list] of Object.entries(phrases)) {
      if (list.some((phrase) => [text, ...sentences].some((s) => s.startsWith(phrase.replaceAll("’", "'"))))) found[kind] = text.slice(0, 200);
    }
  }
  return found;
}

// The notices that the site shows inside the given turns.
function noticesIn(layout, turns) {
  const errors = allIn(turns, common.error).filter(visible);
  const found = notices([...siteText(layout, turns), ...errors.flatMap((e) => siteText({}, [e]))]);
  if (errors.length > 0) found.failed ??= oneLine(errors[0].textContent) || "error";
  return found;
}

// The site's own marks inside the given turns, as opposed to those in a message.
const marksIn = (layout, turns, selector) =>
  allIn(turns, selector).filter((e) => !within(e, layout.body) && !within(e, layout.prompt) && e.checkVisibility());

function describeTurn(layout, ours, followed, reply) {
  const inside = siteText(layout, ours);
  const found = noticesIn(layout, ours);
  // An alert in place of an answer is a failure, in whatever language.
  const alert = marksIn(layout, ours, common.alert).find((e) => e.textContent.trim());
  if (alert && !reply.done && Object.keys(found).length === 0) found.failed = oneLine(alert.textContent);
  const hinted = [...marksIn(layout, ours, common.activity_hint), ...all(common.activity_hint).filter((e) => within(e, "form") && visible(e))];
  return {
    notices: found,
    working: inside.some(({ text }) => says(text, "working")) || (!reply.done && !followed && hinted.length > 0),
    choice: all(common.choice).some(visible),
    followed: !!followed,
    done: reply.done,
    slug: reply.bodies.at(-1)?.closest("[data-message-model-slug]")?.dataset.messageModelSlug ?? "",
    content: hash([...reply.texts.map((body) => body.textContent), ...inside.map(({ text }) => text)].join()),
  };
}

function look() {
  const layout = findLayout();
  const editors = controls(layout, "editor");
  const editor = editors.length === 1 ? editors[0] : undefined;
  const stops = controls(layout, "stop");
  const send = controls(layout, "send").find((e) => !stops.includes(e));
  const attachments = findAttachments(layout, editor);
  const { turns, ours, followed, unseen } = findTurn(layout);
  const reply = findReply(layout, ours);
  const around = siteText(layout, document.body ? [document.body] : [], layout.turn, common.attachment);
  const outsideTurns = (selector) => all(selector).filter((e) => !within(e, layout.turn) && visible(e));
  const isLogIn = ({ text, element }) => says(text, "sign_in") && within(element, "button, a");
  const pageNotices = notices(around.filter(({ element }) => !within(element, "header, h1") || within(element, common.dialog)));
  const refusal = memory.sent?.turnID === turnID && { 413: "too_long", 429: "rate_limit" }[memory.sent.status];
  if (refusal) pageNotices[refusal] ??= `HTTP ${memory.sent.status}`;
  const lastNotices = noticesIn(layout, turns.slice(-1));
  // A draft in the editor turns Stop back into Send, so the turn's own marks count too.
  const active = marksIn(layout, turns.slice(-1), common.activity).length > 0 && !refusal &&
    !["failed", "full", "too_long", "rate_limit", "cut_off"].some((kind) => lastNotices[kind]);
  const unknownPage = !layout.name;

  const snapshot = {
    url: location.href,
    loading: document.readyState === "loading",
    layout: layout.name,
    language: document.documentElement?.lang ?? "",
    challenge: outsideTurns(common.challenge).length > 0 ||
      (unknownPage && (!!notices([{ text: document.title }]).challenge || all(common.challenge_page).length > 0)),
    signIn: outsideTurns(common.sign_in).length > 0 || around.some(isLogIn) || (unknownPage && around.some(({ text }) => text === "Welcome back")),
    dialog: oneLine(outsideTurns(common.dialog)[0]?.innerText ?? ""),
    alert: oneLine(outsideTurns(common.alert).map((e) => e.innerText).join(" ")),
    notices: pageNotices,
    lastNotices,
    editors: editors.length,
    draft: editor ? linesOf(editor) : "",
    attachments: attachments.map((e) => ({
      mark: markIn(e),
      busy: allIn([e], common.attachment_busy).some((sign) => sign.checkVisibility()),
      failed: [common.alert, common.error].flatMap((selector) => allIn([e], selector)).some((sign) => sign.textContent.trim()),
    })),
    hasFileInput: all(common.file_input).length > 0,
    hasSend: !!send,
    canSend: !!send && enabled(send),
    generating: stops.length > 0 || active,
    model: pickerLabel(layout),
    hasHistory: turns.length > 0,
    unseen: !!unseen,
    turn: ours.length === 0 ? null : describeTurn(layout, ours, followed, reply),
  };
  snapshot.digest = hash(JSON.stringify(snapshot));
  return { snapshot, layout, editor, send, attachments, reply, unseen };
}

// Resolves once the page no longer matches the digest. Timers are the caller's,
// since a hidden tab slows its own.
function watch(digest) {
  memory.stopWatching?.();
  return new Promise((resolve, reject) => {
    const listening = new AbortController();
    const check = () => {
      try {
        const { snapshot } = look();
        if (snapshot.digest !== digest) stop(snapshot);
      } catch (error) {
        reject(error);
        stop();
      }
    };
    const observer = new MutationObserver(check);
    const stop = (memory.stopWatching = (snapshot) => {
      observer.disconnect();
      listening.abort();
      resolve(snapshot);
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
    for (const type of ["input", "transitionend", "animationend", "cueline-sent"]) addEventListener(type, check, { signal: listening.signal });
    window.navigation?.addEventListener("currententrychange", check, { signal: listening.signal });
    check();
  });
}

function invalidSelector() {
  const groups = [...Object.entries(selectors.layouts).map(([name, parts]) => [`layouts.${name}`, parts]), ["common", common]];
  for (const [place, parts] of groups) {
    for (const [part, selector] of Object.entries(parts)) {
      try {
        all(selector);
      } catch {
        return `${place}.${part} is not valid CSS: ${selector}`;
      }
    }
  }
  return "";
}
