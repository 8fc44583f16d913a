// Acting on the page. The only buttons pressed here are Send, and Remove on an
// attachment of our own.

// Scrolls to a turn that may be ours, and reports whether the site filled it.
async function reveal() {
  const { unseen } = look();
  if (!unseen) return true;
  memory.scrolled.add(unseen);
  let wake;
  const observer = new MutationObserver(() => wake());
  observer.observe(unseen, { childList: true, subtree: true });
  // The site learns of a scroll only as frames are drawn, and a hidden tab has few.
  const wasEmptied = emptied(unseen);
  const filled = () => wasEmptied && !emptied(unseen);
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

// Pastes text in place of the draft or, with more set, after the last paste.
function paste(text, more) {
  const clipboardData = new DataTransfer();
  // ProseMirror keeps empty lines and runs of spaces only in its own slices.
  clipboardData.setData("text/html", paragraphs(text).replaceAll("<br>", "").replace("<p>", '<p data-pm-slice="1 1 []">'));
  clipboardData.setData("text/plain", text);
  const editor = more ? controls(findLayout(), "editor")[0] : selectDraft();
  editor?.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}

// Keeps a part of the file that attach will hand to the page.
function addFilePart(base64, first) {
  if (first) memory.fileParts = [];
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  memory.fileParts?.push(new Blob([bytes]));
}

// Gives the file to the page as its file dialog would, and reports whether it did.
function attach(name, type, size) {
  const file = new File(memory.fileParts ?? [], name, { type });
  delete memory.fileParts;
  const form = look().editor?.closest("form");
  const inputs = all(common.file_input);
  const input = inputs.find((e) => form?.contains(e)) ?? inputs[0];
  if (!input || file.size !== size) return false; // A reload lost some parts.
  const chosen = new DataTransfer();
  chosen.items.add(file);
  input.files = chosen.files;
  for (const type of ["input", "change"]) input.dispatchEvent(new Event(type, { bubbles: true }));
  return true;
}

// Presses Remove on the last attachment with the given mark. Its label is
// translated, so it is known as the attachment's last labelled button.
function removeAttachment(mark) {
  const attachment = look().attachments.findLast((e) => markIn(e) === mark);
  const buttons = attachment ? allIn([attachment], "button[aria-label]") : [];
  (buttons.find((e) => e.ariaLabel.startsWith("Remove")) ?? buttons.at(-1))?.click();
}

// The status of the page's own request tells a refusal in any language.
function watchRequest() {
  memory.requests?.disconnect();
  memory.sent = { turnID };
  memory.requests = new PerformanceObserver((list) => {
    const request = list.getEntries().findLast(({ name }) => name.startsWith(location.origin + "/") && name.endsWith("/conversation"));
    if (!request) return;
    memory.sent.status = request.responseStatus;
    dispatchEvent(new Event("cueline-sent"));
  });
  memory.requests.observe({ type: "resource" });
}

// Presses Send only if the page is still exactly as it was checked.
function pressSend(digest) {
  const { snapshot, send } = look();
  if (snapshot.digest !== digest) return false;
  watchRequest();
  send.click();
  return true;
}
