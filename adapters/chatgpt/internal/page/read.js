// Reading a finished reply. The only button pressed here is Copy.

// A message as runs of prose and blocks of code.
function partsOf(body, message, layout) {
  const parts = [];
  const prose = () => (parts.length > 0 && !parts.at(-1).code ? parts.at(-1) : parts[parts.push({ text: "" }) - 1]);
  const walk = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return (prose().text += node.data);
    if (node.nodeType !== Node.ELEMENT_NODE) return;
    if (within(node, common.citation)) return (prose().cited = true);
    if (node.matches(common.decoration)) return;
    if (node.matches(layout.code)) {
      const source = all(common.code_text, node).find((e) => !within(e, common.decoration)) ?? node;
      const text = linesOf(source, `${common.decoration}, [aria-hidden=true]`).replace(/\n$/, "");
      return parts.push({ text, code: true, windowed: !source.matches("code, pre"), clipped: all(common.code_gap, node).length > 0 });
    }
    if (node.matches("em, strong, code, del, b, i")) prose().formatted = true;
    node.childNodes.forEach(walk);
    if (node.matches("p, br, li, tr, div, h1, h2, h3, h4")) prose().text += "\n";
  };
  walk(body);
  return parts.map((part) => ({ ...part, message }));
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
  return { parts: reply.bodies.flatMap((body, message) => partsOf(body, message, layout)), copied: await copied(reply.copy) };
}
