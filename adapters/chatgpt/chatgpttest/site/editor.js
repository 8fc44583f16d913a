// The two editors. Each gives its element, its lines as runs of text that are
// literal or not, and a way to set or paste text. `hooks` has changed, enter,
// and divert, which says whether a paste was taken as an attachment.
const LITERAL = "data-prompt-literal-paste";

// Pasted HTML keeps its empty lines; plain text loses them, as in ProseMirror.
function pastedText(clipboard) {
  const html = clipboard.getData("text/html");
  if (!html) return clipboard.getData("text/plain").replace(/\n+/g, "\n");
  const paragraphs = new DOMParser().parseFromString(html, "text/html").querySelectorAll("p");
  return [...paragraphs].map((p) => p.textContent).join("\n");
}

function plainEditor(attributes, hooks) {
  const element = h("div", { ...attributes, contenteditable: "true" });
  element.classList.add("ProseMirror");
  const paragraph = (runs) =>
    h("p", {}, runs.some((run) => run.text)
      ? runs.map((run) => (run.literal ? h("span", { [LITERAL]: "" }, run.text) : run.text))
      : h("br", { class: "ProseMirror-trailingBreak" }));
  const lines = () => {
    const found = [[]];
    const walk = (node) => {
      if (node.nodeType === Node.TEXT_NODE) {
        const literal = !!node.parentElement.closest(`[${LITERAL}]`);
        node.data.split("\n").forEach((text, i) => (i ? found.push([{ text, literal }]) : found.at(-1).push({ text, literal })));
      } else if (node.nodeName === "BR" && node.nextSibling) found.push([]);
      else if (/^(P|DIV)$/.test(node.nodeName) && node.previousSibling) found.push([]);
      node.childNodes.forEach(walk);
    };
    element.childNodes.forEach(walk);
    return found;
  };
  const paragraphs = (text) => text.split("\n").map((line) => paragraph([{ text: line, literal: isC() }]));
  const set = (text) => element.replaceChildren(...paragraphs(text));
  element.addEventListener("input", () => hooks.changed(false));
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    hooks.enter();
  });
  element.addEventListener("paste", (event) => {
    event.preventDefault();
    const text = pastedText(event.clipboardData);
    if (hooks.divert(text)) return;
    getSelection().deleteFromDocument();
    const last = element.lastElementChild;
    element.append(...paragraphs((last?.textContent ?? "") + text));
    last?.remove();
    hooks.changed(true);
  });
  set("");
  return { element, lines, set };
}

function realEditor(attributes, hooks) {
  const { EditorState, EditorView, keymap, baseKeymap, schema: basic } = ProseMirror;
  const literal = { parseDOM: [{ tag: `span[${LITERAL}]` }], toDOM: () => ["span", { [LITERAL]: "" }, 0] };
  const schema = new basic.constructor({ nodes: basic.spec.nodes, marks: basic.spec.marks.append(isC() ? { literal } : {}) });
  const marked = (tr, from, to) => (isC() ? tr.addMark(from, to, schema.marks.literal.create()) : tr);
  const state = (text) => {
    const doc = schema.node("doc", null, text.split("\n").map((line) => schema.node("paragraph", null, line ? schema.text(line) : null)));
    const bare = EditorState.create({ doc, plugins: [keymap({ ...baseKeymap, Enter: () => (hooks.enter(), true) })] });
    return bare.apply(marked(bare.tr, 0, doc.content.size));
  };
  const editor = new EditorView(null, {
    state: state(""),
    attributes: Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined)),
    handlePaste: (_, event) => hooks.divert(event.clipboardData.getData("text/plain")),
    dispatchTransaction(tr) {
      const pasted = !!tr.getMeta("paste");
      if (pasted) marked(tr, editor.state.selection.from, tr.selection.to);
      editor.updateState(editor.state.apply(tr));
      if (tr.docChanged) queueMicrotask(() => hooks.changed(pasted));
    },
  });
  const lines = () => {
    const found = [];
    editor.state.doc.descendants((node) => {
      if (node.isTextblock || node.type.name === "hard_break") found.push([]);
      if (node.isText) found.at(-1).push({ text: node.text, literal: node.marks.some((mark) => mark.type.name === "literal") });
    });
    return found;
  };
  return { element: editor.dom, lines, set: (text) => editor.updateState(state(text)) };
}
