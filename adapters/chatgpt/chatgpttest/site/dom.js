// What every part of the page shares. `view` is the server's latest state.
let view;
const has = (fault, holder = view) => (holder.faults ?? []).includes(fault);
const isC = () => view.layout === "C";
const later = (action, lags = 1) => setTimeout(action, view.lag * lags);

function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

const japanese = {
  "Send": "送信",
  "Send prompt": "プロンプトを送信する",
  "Stop": "停止",
  "Stop answering": "回答を停止",
  "Copy": "コピーする",
  "Copy message": "メッセージをコピーする",
  "Start Voice": "音声を開始する",
  "Thinking effort": "思考量",
  "Instant": "最速",
  "Medium": "中程度",
  "High": "高い",
  "Extra High": "非常に高い",
  "Pasted text": "貼り付けたテキスト",
  "Upload failed": "アップロードに失敗しました",
  "Log in": "ログイン",
  "Just a moment...": "しばらくお待ちください...",
  "Message delivery timed out. Please try again.": "メッセージの送信がタイムアウトしました。",
  "The message you submitted was too long, please reload the conversation and submit something shorter.": "送信したメッセージが長すぎます。",
  "Retry": "再試行",
  "Thinking": "思考中",
  "Thinking failed": "思考に失敗しました",
  "Got it": "了解",
  "Too many requests": "リクエストが多すぎます",
  "Something went wrong.": "問題が発生しました。",
  "You said:": "あなた:",
  "ChatGPT said:": "ChatGPT:",
};
const say = (text) => (has("translated") && japanese[text]) || text;

// post sends a prompt, and returns its conversation's id.
const post = async (sent) => (await fetch("/stand-in/conversation", { method: "POST", body: JSON.stringify(sent) })).text();

function report(name) {
  const request = new XMLHttpRequest();
  request.open("POST", "/stand-in/click", false);
  request.send(name);
}

// A button with no text. Every press is reported under its English name, before it has any effect.
function icon(name, attributes = {}, action = () => {}) {
  const element = h("button", { type: "button", ...attributes });
  element.addEventListener("click", (event) => {
    event.preventDefault();
    report(name);
    action();
  });
  return element;
}

function button(name, attributes, action) {
  const element = icon(name, attributes, action);
  element.append(say(name));
  return element;
}
