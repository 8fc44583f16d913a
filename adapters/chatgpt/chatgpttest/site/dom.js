// What every part of the page shares. The server's latest word is in `view`.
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

// Every press is reported under its English name, before it has any effect.
function button(name, attributes = {}, action = () => {}) {
  const element = h("button", { type: "button", ...attributes }, say(name));
  element.addEventListener("click", (event) => {
    event.preventDefault();
    const report = new XMLHttpRequest();
    report.open("POST", "/stand-in/click", false);
    report.send(name);
    action();
  });
  return element;
}
