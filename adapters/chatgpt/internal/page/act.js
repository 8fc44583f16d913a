// Acting on the page. Send and Copy are the only buttons pressed here.

// Scrolls to a turn that may be ours, and reports whether the site filled it.
async function reveal() {
  const { unseen } = look();
  if (!unseen) return true;
  memory.scrolled.add(unseen);
  let wake;
  const observer = new MutationObserver(() => wake());
  observer.observe(unseen, { childList: true, subtree: true });
  // The site learns of a scroll only as frames are drawn, and a hidden tab has few.
  const wasHollow = hollow(unseen);
  const filled = () => wasHollow && !hollow(unseen);
  for (let frames = 0; frames < 3 && unseen.isConnected && !filled(); frames++) {
    unseen.scrollIntoView({ block: "center" });
    await new Promise((resolve) => (requestAnimationFrame((wake = resolve)), setTimeout(resolve, 10000)));
  }
  observer.disconnect();
  return filled();
}

// Selects all of the draft, so that what is entered next replaces it.
function selectDraft() {
  const { editor } = look();
  editor?.focus();
  if (editor?.nodeName === "TEXTAREA") editor.select();
  else if (editor) getSelection().selectAllChildren(editor);
  return editor;
}

function clear() {
  if (selectDraft()) document.execCommand("delete");
}

// One paragraph per line. Where the layout has a literal mark, text without
// it would be sent with its punctuation escaped.
function paragraphs(text, literal) {
  const escape = (line) => line.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const mark = (html) => (literal ? `<span ${literal.replace(/^\w*\[|\]$/g, "")}>${html}</span>` : html);
  return text.split("\n").map((line) => `<p>${line ? mark(escape(line)) : "<br>"}</p>`).join("");
}

function insertHTML(text) {
  const editor = selectDraft();
  if (editor?.nodeName === "TEXTAREA") document.execCommand("insertText", false, text);
  else if (editor) document.execCommand("insertHTML", false, paragraphs(text, findLayout().literal));
}

function paste(text) {
  const clipboardData = new DataTransfer();
  // ProseMirror keeps empty lines and runs of spaces only in its own slices.
  clipboardData.setData("text/html", paragraphs(text).replaceAll("<br>", "").replace("<p>", '<p data-pm-slice="1 1 []">'));
  clipboardData.setData("text/plain", text);
  selectDraft()?.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}

// Presses Send only if the page is still exactly as it was checked.
function pressSend(digest) {
  const { snapshot, send } = look();
  if (snapshot.digest !== digest) return false;
  send.click();
  return true;
}

function centre(element) {
  element.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

function pickerPoint() {
  const picker = controls(findLayout(), "picker")[0];
  return picker ? centre(picker) : null;
}

// The picker's open menu. A slider is given the focus, to be moved by keys.
function menu() {
  const slider = all(common.model_slider).find(visible);
  slider?.focus();
  const rows = all(common.model_row).filter(visible).map((row) =>
    ({ label: row.innerText.trim().split("\n")[0], enabled: enabled(row), ...centre(row) }));
  return { rows, slider: !!slider };
}

// A message as runs of prose and blocks of code.
function partsOf(body, layout) {
  const parts = [];
  const prose = () => (parts.length > 0 && !parts.at(-1).code ? parts.at(-1) : parts[parts.push({ text: "" }) - 1]);
  const walk = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return (prose().text += node.data);
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches(common.decoration)) return;
    if (node.matches(layout.code)) {
      const source = all(common.code_text, node).find((e) => !within(e, common.decoration)) ?? node;
      const text = linesOf(source).replace(/\n$/, "");
      return parts.push({ text, code: true, windowed: !source.matches("code, pre"), clipped: all(common.code_gap, node).length > 0 });
    }
    if (node.matches("em, strong, code, del")) prose().formatted = true;
    node.childNodes.forEach(walk);
    if (node.matches("p, br, li, tr, div, h1, h2, h3, h4")) prose().text += "\n";
  };
  walk(body);
  return parts;
}

// What the turn's Copy button would put on the clipboard. The person's own
// clipboard is neither read nor written.
async function copied(button) {
  const clipboard = navigator.clipboard;
  if (!button || !clipboard) return "";
  const before = { writeText: clipboard.writeText, write: clipboard.write };
  try {
    return await new Promise((resolve) => {
      clipboard.writeText = async (text) => resolve(String(text));
      clipboard.write = async ([item]) => resolve((await item.getType("text/plain")).text());
      setTimeout(resolve, 1500, "");
      button.click();
    });
  } finally {
    Object.assign(clipboard, before);
  }
}

// Reads the reply only if the page is still exactly as it was checked.
async function read(digest) {
  const { snapshot, layout, reply } = look();
  if (snapshot.digest !== digest) return null;
  return { parts: reply.bodies.flatMap((body) => partsOf(body, layout)), copied: await copied(reply.copy) };
}
