// The page as a whole: what blocks it, its address, and its link to the server.
const BLOCKERS = ["sign-in-wall", "guest", "challenge", "challenge-frame"];

// Someone else's chat, whose finished reply must never pass for ours.
const OTHER = {
  id: "00000000-0000-4000-8000-000000000000",
  rounds: [{ id: "other", prompt: "A recipe for soup?", phase: "finished", messages: [{ markdown: "Boil water.", html: "<p>Boil water.</p>" }] }],
};

function start(first) {
  view = first;
  const blockers = () => BLOCKERS.filter((fault) => has(fault)).join();
  const blockersAtLoad = blockers();
  const project = location.pathname.match(/^\/g\/[^/]+/)?.[0] ?? "";
  let socket, id = view.conversation?.id ?? "", show = () => {};

  function watch() {
    socket?.close();
    socket = new WebSocket(`ws://${location.host}/stand-in/watch?id=${id}`);
    socket.onmessage = (event) => {
      view = JSON.parse(event.data);
      if (blockersAtLoad && !blockers()) location.replace(location.pathname === "/auth/login" ? "/" : location.href);
      else if (has("frame-bound")) requestAnimationFrame(show);
      else show();
    };
  }
  watch();

  if (has("sign-in-wall")) return document.body.append(h("h1", {}, "Welcome back"), h("input", { type: "email" }), button("Continue"));
  if (has("challenge")) {
    document.title = say("Just a moment...");
    document.head.append(h("script", { src: "/cdn-cgi/challenge-platform/h/g/orchestrate/chl_page/v1" }));
    return document.body.append(button("Verify you are human"));
  }
  if (!id && location.pathname.includes("/c/")) history.replaceState(null, "", "/");

  const thread = makeThread();
  const composer = makeComposer(submit);
  let hydrated = !has("slow-hydration"), frozen = false, sentHere = 0;

  show = () => {
    if (!hydrated || frozen || has("history-missing")) return;
    let rounds = (id === OTHER.id ? OTHER : view.conversation)?.rounds ?? [];
    const last = rounds.at(-1);
    if (sentHere === rounds.length && last && (has("interrupted", last) || has("dead-stream", last))) {
      frozen = true;
      rounds = rounds.with(-1, { ...last, phase: "streaming", messages: [], notice: has("interrupted", last) && "interrupted" });
    }
    thread.draw(rounds);
    composer.setGenerating(["thinking", "streaming"].includes(rounds.at(-1)?.phase));
  };

  async function submit(sent) {
    const isNew = !id;
    sentHere = (view.conversation?.rounds.length ?? 0) + 1;
    if (has("late-turn")) await new Promise(later);
    id = await post({ ...sent, conversation: id });
    if (has("wanders") && !isNew && !sessionStorage.wandered) {
      sessionStorage.wandered = id = OTHER.id;
      history.pushState(null, "", `/c/${id}`);
      return show();
    }
    if (!isNew) return;
    watch();
    const bind = () => history.replaceState(null, "", `${project}/c/${id}`);
    if (!has("provisional-url")) return bind();
    history.replaceState(null, "", `${project}/c/${isC() ? "local-chatgpt%3A" : "WEB:"}${crypto.randomUUID()}`);
    later(bind);
  }

  const titles = has("alarming-titles") ? ["Just a moment", "Too many requests", "Something went wrong", "Log in"] : ["A recipe for soup"];
  if (has("alarming-titles")) document.title = titles[0];
  if (has("translated")) document.documentElement.lang = "ja";
  if (has("challenge-script")) document.head.append(h("script", { src: "/cdn-cgi/challenge-platform/main.js" }));
  const main = h("main", {},
    h("header", {}, has("guest") ? button("Log in") : titles.at(-1)),
    thread.element,
    has("model-limit") && h("div", {}, "You’ve hit your limit. Responses will use another model until your limit resets."));
  document.body.append(...[
    h("nav", {}, titles.map((title) => h("a", { href: `/c/${OTHER.id}` }, title))),
    // Layout C keeps the page that was left, composer and all.
    isC() && h("div", { "data-app-shell-active-page": "false", "style": "display:none" }, h("main", {}, turnsOf(OTHER.rounds[0], 0),
      h("form", { "data-chatgpt-composer": "" }, h("div", { "class": "ProseMirror", "data-composer-markdown": "", "role": "textbox" })))),
    isC() ? h("div", { "data-app-shell-active-page": "true" }, main) : main,
    // With srcdoc, the address is never fetched.
    has("challenge-frame") && h("iframe", { srcdoc: "Verify you are human", src: "https://challenges.cloudflare.com/turnstile", style: "position:fixed;top:30%;left:40%" }),
  ].filter(Boolean));

  if (hydrated) {
    main.append(composer.element);
    return show();
  }
  later(() => main.append(composer.element));
  later(() => {
    hydrated = true;
    show();
  }, 3);
}
