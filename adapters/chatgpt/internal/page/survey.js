// Describing the page for a bug report. No text, title, label or id is taken.

function outline() {
  const layout = findLayout();
  const opaque = Object.values(selectors.layouts).flatMap((l) => [l.prompt, l.body, l.editor]).concat(common.titles, "svg").filter(Boolean).join();
  // Only these attributes have values that the site's code chose.
  const structural = /^(role|type|contenteditable|data-(testid|turn|message-author-role|conversation-role|talvt-turn-state|markdown-text-style|markdown-copy|app-shell-active-page))$/;
  const describe = (element) => {
    let line = element.localName;
    if (/^[a-z]+(-[a-z]+)*$/.test(element.id) && !within(element, layout.turn)) line += "#" + element.id;
    line += [...element.classList].filter((name) => /^[A-Za-z_-]{1,32}$/.test(name)).slice(0, 3).map((name) => "." + name).join("");
    for (const { name, value } of element.attributes) {
      if (structural.test(name) && /^[a-z-]{1,40}\d{0,4}$/.test(value)) line += `[${name}=${value}]`;
      else if (/^(data|aria)-[a-z-]+$/.test(name)) line += `[${name}]`;
    }
    return line;
  };
  const lines = [];
  const walk = (element, depth) => {
    if (element.matches("script, style, link, template")) return;
    const line = describe(element);
    const telling = /[[#]/.test(line) || !element.matches("div, span");
    if (telling) lines.push("  ".repeat(depth) + line);
    if (element.matches(opaque)) return;
    const children = [...element.children];
    for (const child of children.length > 12 ? [...children.slice(0, 4), ...children.slice(-8)] : children) walk(child, depth + telling);
  };
  if (document.body) walk(document.body, 0);
  // The composer is at the end.
  return lines.length > 300 ? [...lines.slice(0, 100), "…", ...lines.slice(-200)] : lines;
}

function survey() {
  const parts = Object.entries(selectors.layouts).flatMap(([layout, named]) =>
    Object.entries(named).map(([name, selector]) => ({ layout, name, selector, matches: all(selector).length })));
  return { parts, language: document.documentElement?.lang ?? "", outline: outline() };
}
