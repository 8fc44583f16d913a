// Shows a desktop notification when a run ends or needs a person.
"use strict";

if (window.Notification && navigator.locks) {
  const button = document.getElementById("alerts");
  const wanted = () => localStorage.alerts === "on" && Notification.permission === "granted";
  let listening;

  // Whichever page holds the lock listens for all of them.
  const sync = () => {
    button.ariaPressed = String(wanted());
    listening?.abort();
    if (!wanted()) return;
    const { signal } = (listening = new AbortController());
    navigator.locks.request("alerts", { signal }, () => listen(signal)).catch(() => {});
  };

  const listen = (signal) =>
    new Promise((release) => {
      const source = new EventSource(button.dataset.stream);
      source.addEventListener("alert", (event) => notify(JSON.parse(event.data)));
      // A page with an old token must make way for one with the new.
      source.addEventListener("error", () => source.readyState === EventSource.CLOSED && release());
      signal.addEventListener("abort", () => release(source.close()));
    });

  const notify = ({ run, title, body, url }) => {
    new Notification(title, { body, tag: run, renotify: true }).addEventListener("click", () => open(url));
  };

  button.addEventListener("click", async () => {
    const on = !wanted() && (await Notification.requestPermission()) === "granted";
    localStorage.alerts = on ? "on" : "off";
    button.textContent = Notification.permission === "denied" ? "Notifications are blocked" : "Notifications";
    sync();
  });
  addEventListener("storage", sync);
  button.hidden = false;
  sync();
}
