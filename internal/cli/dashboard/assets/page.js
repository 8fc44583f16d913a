// Keeps a page current, loads its long parts when they are opened, and sends its
// forms.
"use strict";

const byID = (id) => document.getElementById(id);

async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The dashboard cannot be reached. Is `cueline ui` still running?");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text.trim());
  return text;
}

// Following the run.

let source;
let lastSeen;
let ended = !document.body.dataset.stream;

function report(state, text = "") {
  byID("connection").dataset.state = state;
  byID("connection").textContent = text;
}

// A browser allows a host six connections, so a hidden page gives up its own.
function follow() {
  source?.close();
  if (ended || document.hidden) return;
  const url = new URL(document.body.dataset.stream, location);
  if (lastSeen) url.searchParams.set("after", lastSeen);
  let problem;
  source = new EventSource(url);
  source.addEventListener("update", (event) => {
    lastSeen = event.lastEventId;
    problem = null;
    report("live", "Live");
    update(parse(JSON.parse(event.data)));
  });
  source.addEventListener("problem", (event) => (problem = JSON.parse(event.data)));
  source.addEventListener("end", () => {
    ended = true;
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
    mergeChildren(element, parse(await request(element.dataset.src)));
    loaded.set(element, version);
  } catch (error) {
    element.replaceChildren(Object.assign(document.createElement("p"), { className: "fault", textContent: error.message }));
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
    const rounds = parse(await request(button.dataset.url));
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

// Acting.

async function submit(event) {
  const form = event.target;
  if (event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const fault = form.querySelector(".fault");
  fault.textContent = "";
  form.ariaBusy = "true";
  try {
    await request(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    form.reset();
    form.closest("dialog")?.close();
  } catch (error) {
    // An update may have taken the form away while the request was out.
    (fault.isConnected ? fault : byID("note").querySelector(".fault")).textContent = error.message;
  } finally {
    form.ariaBusy = null;
  }
}

// Copies the text beside the button. A browser that refuses gets it selected.
async function copy(button) {
  const text = button.parentElement.querySelector(button.dataset.copy);
  const label = (button.dataset.label ??= button.textContent);
  button.toggleAttribute("data-keep", true);
  try {
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
  } catch {
    text.hidden = false;
    getSelection().selectAllChildren(text);
    button.textContent = "Press Ctrl+C";
  }
  setTimeout(() => (button.textContent = label), 2000);
}

document.addEventListener("click", (event) => {
  const control = event.target.closest("button, a");
  if (!control) return;
  if (control.dataset.copy) copy(control);
  else if (control.dataset.opens) byID(control.dataset.opens).showModal();
  else if (control.id === "earlier") showEarlier();
  // Going where the URL already points changes no fragment.
  else if (control.hash && control.href === location.href) setTimeout(navigate);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("textarea")?.form.requestSubmit();
});
document.addEventListener("submit", submit);
document.addEventListener("toggle", loadVisible, true);
document.addEventListener("visibilitychange", follow);
addEventListener("hashchange", navigate);

if (document.body.dataset.view) history.scrollRestoration = "manual";
navigate();
follow();
