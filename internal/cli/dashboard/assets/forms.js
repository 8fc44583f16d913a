// Sends a page's forms and shows their results. It also sees that an update loses no
// typed text, and that no click lands on a button that has only just appeared.
"use strict";

// Messages.

// Shows content until it is dismissed. A result takes the place of the last one.
function showMessage(kind, ...content) {
  const message = byID("message").content.firstElementChild.cloneNode(true);
  if (kind === "result") byID("messages").querySelector("[data-kind=result]")?.remove();
  message.dataset.kind = kind;
  message.append(...content);
  byID("messages").append(message);
}

// Typed text.

const TEXT_FIELDS = "textarea, input:not([type])";

// Shows the text of those fields that are no longer on the page.
function rescue(fields) {
  for (const field of fields.filter((field) => !field.isConnected && field.value.trim())) {
    const content = byID("unsent").content.cloneNode(true);
    content.querySelector("pre").textContent = field.value;
    showMessage("unsent", content);
  }
}

// Buttons marked data-guard are disabled for a second when they appear or their
// mark changes. Otherwise a double click on Approve could approve two dispatches.

const GUARD_MS = 1000;
const guarded = new WeakMap();

function guard(button) {
  button.disabled = true;
  clearTimeout(button.guardTimer);
  button.guardTimer = setTimeout(() => (button.disabled = false), GUARD_MS);
}

function guardNewButtons(disable) {
  for (const button of document.querySelectorAll("[data-guard]")) {
    if (disable && guarded.get(button) !== button.dataset.guard) guard(button);
    guarded.set(button, button.dataset.guard);
  }
}

// Makes a change to the page that the reader did not ask for.
function changeSafely(change) {
  const typedIn = [...document.querySelectorAll(TEXT_FIELDS)].filter((field) => field.value && !field.form.ariaBusy);
  change();
  rescue(typedIn);
  guardNewButtons(true);
}

// Sending.

async function submit(event) {
  const form = event.target;
  if (event.submitter?.formMethod === "dialog") return;
  event.preventDefault();
  if (form.id === "search" || form.ariaBusy || form.querySelector("[data-guard]:disabled")) return;
  const fields = [...form.querySelectorAll(TEXT_FIELDS)];
  const fault = form.querySelector(".fault");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  fault.textContent = fault.dataset.code = "";
  form.ariaBusy = "true";
  try {
    const { text, headers } = await request(form.action, { method: "POST", body });
    form.reset();
    if (headers.has("Location")) return location.assign(headers.get("Location"));
    form.closest("dialog")?.close();
    if (text) {
      showMessage("result", parse(text));
      follow(); // no event tells of an undo or a redo
    }
  } catch (error) {
    const recorded = error.headers?.has("Cueline-Recorded");
    if (recorded) form.reset();
    // An update may have taken the form away while the request was out.
    if (recorded || !fault.isConnected) showMessage("result", faultText(error.message));
    fault.textContent = recorded ? "" : error.message;
    fault.dataset.code = error.headers?.get("Cueline-Code") ?? "";
    for (const button of form.querySelectorAll(".confirm")) guard(button);
    rescue(fields);
  } finally {
    form.ariaBusy = null;
  }
}

// Puts the search into the address, and has the stream send what matches.
function search(all) {
  const address = new URL(location);
  const stream = new URL(document.body.dataset.stream, location);
  for (const [name, value] of [...new FormData(byID("search")), ["all", all ? "true" : ""]]) {
    for (const { searchParams } of [address, stream]) {
      if (value) searchParams.set(name, value);
      else searchParams.delete(name);
    }
  }
  history.replaceState(null, "", address);
  document.body.dataset.stream = stream;
  follow();
}

function openDialog(dialog) {
  dialog.showModal();
  for (const part of dialog.querySelectorAll("[data-src]")) loaded.delete(part);
  loadVisible();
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

let searchTimer;

document.addEventListener("input", (event) => {
  if (event.target.form?.id !== "search") return;
  clearTimeout(searchTimer);
  searchTimer = setTimeout(search, 150, false);
});
document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button) return;
  if (button.dataset.copy) copy(button);
  else if (button.dataset.opens) openDialog(byID(button.dataset.opens));
  else if ("dismiss" in button.dataset) button.parentElement.remove();
  else if (button.id === "older") search(true);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("textarea")?.form.requestSubmit();
});
document.addEventListener("submit", submit);

guardNewButtons(false);
