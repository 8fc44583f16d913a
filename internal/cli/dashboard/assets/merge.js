// Makes an element look like a fresh rendering of it while keeping what belongs
// to the reader: focus, selection, scrolling, typed text and opened sections.
"use strict";

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// Output stands still while the reader has scrolled up in it, since its beginning
// drops off as it grows. It is laid out from its end, where scrollTop is zero.
const heldBack = new WeakMap();
const atLatestOutput = (output) => output.scrollTop > -4;

document.addEventListener("scroll", ({ target }) => heldBack.has(target) && merge(target, heldBack.get(target)), true);

function merge(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    mergeText(old, fresh.data);
  } else if (old.matches(".output") && !atLatestOutput(old)) {
    heldBack.set(old, fresh);
  } else if (!old.hasAttribute("data-keep")) {
    heldBack.delete(old);
    mergeAttributes(old, fresh);
    // What an element loads from its data-src is not in the rendering.
    if (!old.hasAttribute("data-src")) mergeChildren(old, fresh);
  }
}

function mergeText(node, text) {
  // Appending leaves a selection in growing output as it is.
  if (!text.startsWith(node.data)) node.data = text;
  else if (text !== node.data) node.appendData(text.slice(node.length));
}

function mergeAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (["open", "disabled", "aria-busy", "aria-current"].includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

// Children are paired by id, and those without one by their order.
function mergeChildren(parent, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  const named = new Map();
  for (const child of [...parent.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) named.set(child.id, child);
    else child.remove();
  }

  let next = parent.firstChild;
  for (const child of [...fresh.childNodes]) {
    const alike = next && !next.id && next.nodeName === child.nodeName;
    const old = child.id ? named.get(child.id) : alike && next;
    if (!old) {
      parent.insertBefore(child, next);
      continue;
    }
    // Moving an element takes its focus away, so the nameless give way to it.
    while (next !== old && !next.id) next = drop(next);
    if (old === next) next = next.nextSibling;
    else parent.insertBefore(old, next);
    merge(old, child);
  }
  while (next) next = drop(next);
}

function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}
