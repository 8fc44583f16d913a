// Keeps a page current, and loads its long parts when they are opened.
"use strict";

const byID = (id) => document.getElementById(id);

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The dashboard cannot be reached. Is `cueline ui` still running?");
  });
  const text = await response.text();
  if (!response.ok) throw Object.assign(new Error(text.trim()), { headers: response.headers });
  return { text, headers: response.headers };
}

const faultText = (text) => Object.assign(document.createElement("p"), { className: "fault", textContent: text });

// Following the run.

let source;
let lastSeen;

function report(state, text = "") {
  byID("connection").dataset.state = state;
  byID("connection").textContent = text;
}

// A browser allows a host six connections, so a hidden page gives up its own. The
// stream of a finished run sends the page once more, and ends.
function follow() {
  source?.close();
  if (!document.body.dataset.stream || document.hidden) return;
  const url = new URL(document.body.dataset.stream, location);
  if (lastSeen) url.searchParams.set("after", lastSeen);
  let problem;
  source = new EventSource(url);
  source.addEventListener("update", (event) => {
    lastSeen = event.lastEventId;
    problem = null;
    changeSafely(() => update(parse(JSON.parse(event.data))));
    if (!document.querySelector("[data-final]")) report("live", "Live");
  });
  source.addEventListener("problem", (event) => (problem = JSON.parse(event.data)));
  source.addEventListener("end", () => {
    source.close();
    report("ended");
  });
  source.addEventListener("error", () => {
    if (source.readyState === EventSource.CLOSED) report("refused", "Disconnected: reload to see why");
    else report("lost", problem ?? "Reconnecting…");
  });
}

function update(parts) {
  const atEnd = innerHeight + scrollY >= document.documentElement.scrollHeight - 40;
  for (const part of [...parts.children]) {
    const old = byID(part.id);
    if (old) merge(old, part);
    else if (Number(part.dataset.round) > Number(byID("rounds").lastElementChild.dataset.round)) byID("rounds").append(part);
    if (part.dataset.title) document.title = part.dataset.title;
  }
  if (atEnd) showLatest();
  loadVisible();
}

// Scrolls to the end of the conversation, but not past the start of a question.
function showLatest() {
  if (!byID("now")?.checkVisibility()) return;
  const start = byID("now").getBoundingClientRect().top - document.querySelector(".top").offsetHeight - 16;
  if (start > 0) scrollBy(0, start);
}

// Parts that load when they can be seen, and again when their version changes.

const loaded = new WeakMap();

function loadVisible() {
  for (const element of document.querySelectorAll("[data-src]")) {
    if (element.checkVisibility() && !element.closest("details:not([open])")) load(element);
  }
}

async function load(element) {
  const version = `${element.dataset.src} ${element.dataset.version}`;
  if (element.ariaBusy || loaded.get(element) === version) return;
  element.ariaBusy = "true";
  try {
    const { text } = await request(element.dataset.src);
    changeSafely(() => mergeChildren(element, parse(text)));
    loaded.set(element, version);
  } catch (error) {
    element.replaceChildren(faultText(error.message));
    loaded.delete(element);
    return;
  } finally {
    element.ariaBusy = null;
  }
  loadVisible();
}

// Reports whether there were earlier rounds to show.
async function showEarlier() {
  const button = byID("earlier");
  if (!button || button.ariaBusy) return false;
  button.ariaBusy = "true";
  try {
    const rounds = parse((await request(button.dataset.url)).text);
    const anchor = button.nextElementSibling;
    const top = anchor.getBoundingClientRect().top;
    button.replaceWith(rounds);
    scrollBy(0, anchor.getBoundingClientRect().top - top);
    anchor.tabIndex = -1;
    anchor.focus({ preventScroll: true });
    return true;
  } catch (error) {
    button.textContent = error.message;
    return false;
  } finally {
    button.ariaBusy = null;
  }
}

// The fragment of the URL names a view, or something in one.

async function navigate() {
  if (!document.body.dataset.view) return;
  const id = location.hash.slice(1) || "conversation";
  while (id.startsWith("job-") && !byID(id) && (await showEarlier()));
  const target = byID(id) ?? byID("conversation");
  const view = target.closest(".view") ?? byID("conversation");
  document.body.dataset.view = view.id;
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#${view.id}` ? "page" : null;

  if (target.matches(".job")) {
    target.open = true;
    target.scrollIntoView();
    target.querySelector("summary").focus({ preventScroll: true });
  } else {
    scrollTo(0, 0);
    showLatest();
    target.focus({ preventScroll: true });
  }
  loadVisible();
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, a");
  if (control?.id === "earlier") showEarlier();
  // Going where the URL already points changes no fragment.
  else if (control?.hash && control.href === location.href) setTimeout(navigate);
});
document.addEventListener("toggle", loadVisible, true);
document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", navigate);
// The user may come back from a terminal in which they undid a finished run.
addEventListener("focus", () => document.querySelector("[data-final]") && follow());

addEventListener("DOMContentLoaded", () => {
  if (document.body.dataset.view) history.scrollRestoration = "manual";
  navigate();
  follow();
});
