// The composer's attachments: files, and long pastes. `changed` is called whenever they do.
function makeTray(changed) {
  const storageKey = "files:" + location.pathname;
  // Each has a name, and a file's id or a paste's text. Its state is "busy", "failed" or "ready".
  let items = has("restored-uploads") ? JSON.parse(sessionStorage.getItem(storageKey) ?? "[]") : [];
  const tiles = h("div", { "data-composer-attachments": isC() ? "" : undefined });

  function tile(item, index) {
    const translated = has("translated");
    const open = item.text && !translated ? "Open pasted text attachment. Too long to show in text field" : item.name;
    const removal = translated ? `${item.name} を削除` : isC() ? `Remove ${item.name}` : `Remove file ${index + 1}: ${item.name}`;
    const marks = isC() ? { class: "group/composer-attachment" } : { "class": "group/file-tile", "role": "group", "aria-label": item.name };
    return h("div", marks,
      h("span", {}, item.isImage ? h("img") : h("span", {}, item.name), icon("Preview", { "aria-label": open })),
      item.state === "busy" && h("span", { role: "progressbar" }, "…"),
      item.state === "failed" && h("span", { role: "alert" }, say("Upload failed")),
      icon("Remove", { "aria-label": removal, "style": "opacity:0" }, () => remove(item)));
  }

  function draw() {
    tiles.replaceChildren(...items.map(tile));
    sessionStorage.setItem(storageKey, JSON.stringify(items.filter((item) => item.state !== "busy")));
    changed();
  }

  function remove(item) {
    items = items.filter((other) => other !== item);
    draw();
  }

  // add shows an item as busy until its work, and one lag, are over.
  async function add(item, work) {
    if (items.some(({ name }) => name === item.name)) item.name = item.name.replace(/(\.\w+)?$/, "(1)$&");
    items.push(Object.assign(item, { state: "busy" }));
    draw();
    await Promise.all([work, new Promise((resolve) => later(resolve))]);
    item.state = item.id && has("upload-refused") ? "failed" : "ready";
    draw();
  }

  function upload(file) {
    const item = { name: file.name, isImage: file.type.startsWith("image/") };
    add(item, fetch("/stand-in/upload", { method: "POST", body: file }).then(async (response) => (item.id = await response.text())));
  }

  // The inputs for images come first, and drop any other file.
  const inputs = ["image/*,video/*", "image/*", undefined].map((accept) => {
    const input = h("input", { type: "file", multiple: "", hidden: "", accept });
    input.addEventListener("change", () => [...input.files].filter((file) => !accept || file.type.startsWith("image/")).forEach(upload));
    return input;
  });

  return { element: h("div", {}, inputs, tiles), items: () => items, add, remove, draw, clear: () => ((items = []), draw()) };
}
