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

// The text of an editor or a code block. innerText would add empty lines.
function linesOf(root) {
  if (root.nodeName === "TEXTAREA") return root.value;
  const isRow = (node) => /^(P|DIV)$/.test(node?.nodeName);
  let text = "";
  const walk = (node) => {
    if (node.nodeType === Node.TEXT_NODE) text += node.data;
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

const hollow = (turn) => !turn.textContent.trim();

// Our turn: the elements from its prompt up to the next prompt. The site
// empties turns that are out of view, so how each one began is remembered.
function findTurn(layout) {
  const turns = outermost(all(layout.turn));
  const keyOf = (turn) => turn.dataset.turnKey ?? turn.dataset.turnId ?? turn;
  const openings = (turn) => {
    if (!hollow(turn)) memory.openings.set(keyOf(turn), allIn([turn], layout.prompt).flatMap(openingsOf));
    return memory.openings.get(keyOf(turn)) ?? [];
  };
  const isPrompt = (turn) => turn.dataset.turn === "user" || openings(turn).length > 0;
  const isOurs = (opening) => opening.startsWith(turnID) && !/[\w-]/.test(opening.charAt(turnID.length));
  const untried = (list) => list.findLast((turn) => hollow(turn) && !memory.scrolled.has(turn));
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
  if (!hollow(ours.at(-1))) memory.scrolled.delete(ours.at(-1));
  return { turns, ours, followed: next >= 0, unseen: untried(ours.slice(-1)) };
}

function findReply(layout, ours) {
  const bodies = outermost(allIn(ours, layout.body)).filter((body) => !within(body, layout.prompt) && body.textContent.trim());
  const last = bodies.at(-1);
  const copy = last && allIn(ours, layout.copy).findLast((e) => precedes(last, e) && !last.contains(e) && e.checkVisibility());
  const states = allIn(ours, layout.state);
  const done = !!last && (states.length > 0 ? states.every((e) => within(e, layout.complete)) : !!copy);
  return { bodies, copy, done };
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

function look() {
  const layout = findLayout();
  const roots = document.body ? [document.body] : [];
  const editors = controls(layout, "editor");
  const editor = editors.length === 1 ? editors[0] : undefined;
  const stops = controls(layout, "stop");
  const send = controls(layout, "send").find((e) => !stops.includes(e));
  const { turns, ours, followed, unseen } = findTurn(layout);
  const reply = findReply(layout, ours);
  const around = siteText(layout, roots, layout.turn);
  const errors = allIn(ours, common.error).filter(visible);
  const inside = siteText(layout, ours);
  const turnNotices = notices([...inside, ...errors.flatMap((e) => siteText({}, [e]))]);
  if (errors.length > 0) turnNotices.failed ??= errors[0].textContent.trim().slice(0, 200) || "error";
  const outsideTurns = (selector) => all(selector).filter((e) => !within(e, layout.turn) && visible(e));
  const isLogIn = ({ text, element }) => says(text, "sign_in") && within(element, "button, a");

  const snapshot = {
    url: location.href,
    loading: document.readyState === "loading",
    layout: layout.name,
    challenge: outsideTurns(common.challenge).length > 0 || (!layout.name && !!notices([{ text: document.title }]).challenge),
    signIn: outsideTurns(common.sign_in).length > 0 || around.some(isLogIn) || (!layout.name && around.some(({ text }) => text === "Welcome back")),
    dialog: outsideTurns(common.dialog)[0]?.innerText.trim().replace(/\s+/g, " ").slice(0, 200) ?? "",
    notices: notices(around.filter(({ element }) => !within(element, "header, h1") || within(element, common.dialog))),
    lastNotices: notices(siteText(layout, turns.slice(-1))),
    editors: editors.length,
    draft: editor ? linesOf(editor) : "",
    attachments: outsideTurns(common.attachment).length,
    hasSend: !!send,
    canSend: !!send && enabled(send),
    generating: stops.length > 0,
    model: controls(layout, "picker")[0]?.innerText.trim().replace(/\s+/g, " ") ?? "",
    hasHistory: turns.length > 0,
    unseen: !!unseen,
    turn: ours.length === 0 ? null : {
      notices: turnNotices,
      working: inside.some(({ text }) => says(text, "working")),
      choice: all(common.choice).some(visible),
      followed: !!followed,
      done: reply.done,
      slug: reply.bodies.at(-1)?.closest("[data-message-model-slug]")?.dataset.messageModelSlug ?? "",
      content: hash([...reply.bodies.map((body) => body.textContent), ...inside.map(({ text }) => text)].join()),
    },
  };
  snapshot.digest = hash(JSON.stringify(snapshot));
  return { snapshot, layout, editor, send, reply, unseen };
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
    for (const type of ["input", "transitionend", "animationend"]) addEventListener(type, check, { signal: listening.signal });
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
