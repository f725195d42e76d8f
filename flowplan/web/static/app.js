// What every page needs: the token, actions, toasts, and following the project's changes.
"use strict";

const workbench = (() => {
  const main = document.getElementById("main");

  const address = new URL(location.href);
  if (address.searchParams.has("token")) {
    localStorage.setItem("token", address.searchParams.get("token"));
    address.searchParams.delete("token");
    history.replaceState(null, "", address);
  }
  const signed = () => ({ Authorization: `Bearer ${localStorage.getItem("token")}` });

  function toast(message, { bad = false, link = null } = {}) {
    const note = Object.assign(document.createElement("p"), { className: bad ? "toast bad" : "toast" });
    note.append(Object.assign(document.createElement("span"), { textContent: message }));
    if (link) note.append(Object.assign(document.createElement("a"), { href: link, textContent: "Output" }));
    const close = Object.assign(document.createElement("button"), { className: "quiet", textContent: "Dismiss" });
    close.onclick = () => note.remove();
    if (bad) note.append(close);
    else setTimeout(close.onclick, 4000);
    const shelf = document.getElementById("toasts");
    shelf.replaceChildren(...[...shelf.children].slice(-2), note);
  }

  // One at a time, and once more if anything changed meanwhile.
  function serial(work) {
    let running = null;
    let again = false;
    return () => {
      again = true;
      return (running ??= (async () => {
        while (again) {
          again = false;
          await work().catch(() => {}); // The stream tells when the server has gone.
        }
        running = null;
      })());
    };
  }

  // An element with data-hold, such as a card being dragged, must not be disturbed.
  const refresh = serial(async () => {
    const asked = location.href;
    const response = await fetch(asked);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("main");
    while (main.querySelector("[data-hold]")) await new Promise((resume) => setTimeout(resume, 100));
    if (!fresh || asked !== location.href || (!response.ok && isTyping())) return;
    const followed = [...main.querySelectorAll("[data-follow]")].filter(
      (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 30,
    );
    await htmx.swap({ sourceElement: main, target: main, swap: "innerMorph", text: fresh.innerHTML });
    followed.forEach(follow);
    main.dispatchEvent(new Event("refreshed", { bubbles: true }));
  });

  const isTyping = () =>
    [...main.querySelectorAll("textarea, input")].some((field) => field.value !== field.defaultValue);
  const follow = (box) => (box.scrollTop = box.scrollHeight);
  main.querySelectorAll("[data-follow]").forEach(follow);

  const count = serial(async () => {
    const response = await fetch("/inbox/count");
    if (response.ok) document.getElementById("waiting").textContent = await response.text();
  });

  function answered(text, form) {
    const { error, message, go } = JSON.parse(text);
    if (error) toast(error, { bad: true });
    else form?.reset();
    if (go && message) sessionStorage.setItem("message", message);
    else if (message) toast(message);
    if (go) location.assign(go);
    else refresh();
    return !error;
  }

  async function post(url, fields = {}) {
    const response = await fetch(url, { method: "POST", headers: signed(), body: new URLSearchParams(fields) });
    return answered(await response.text());
  }

  document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
    if (ctx.request.method !== "POST") return;
    Object.assign(ctx.request.headers, signed());
    ctx.swap = "none";
  });
  document.addEventListener("htmx:after:request", ({ detail: { ctx } }) => {
    if (ctx.request.method === "POST") answered(ctx.text, ctx.sourceElement.closest("form"));
  });

  // A browser allows a host six connections, so a tab that is out of sight gives its own up.
  let stream = null;
  let position = main.dataset.position;
  function listen() {
    stream?.close();
    if (document.hidden) return;
    const offline = document.getElementById("offline");
    stream = new EventSource(`/api/events?only=change,error&after=${position}`);
    stream.onopen = () => {
      offline.hidden = true;
      count();
    };
    stream.addEventListener("change", (event) => {
      position = event.lastEventId;
      const { topics } = JSON.parse(event.data);
      if (main.dataset.live.split(" ").some((topic) => topics.includes(topic))) refresh();
      if (["features", "board", "settings"].some((topic) => topics.includes(topic))) count();
    });
    stream.addEventListener("error", (event) => {
      if (!event.data) return void setTimeout(() => (offline.hidden = stream.readyState === stream.OPEN), 1000);
      position = event.lastEventId;
      const { message, run } = JSON.parse(event.data);
      toast(message, { bad: true, link: `/runs/${run}` });
    });
  }
  document.addEventListener("visibilitychange", listen);
  listen();

  const menu = document.getElementById("menu");
  menu.onclick = () => (menu.ariaExpanded = String(menu.ariaExpanded !== "true"));
  menu.parentElement.onkeydown = ({ key }) => {
    if (key !== "Escape" || menu.ariaExpanded !== "true") return;
    menu.click();
    menu.focus();
  };

  // On a phone the current tab may lie beyond the edge.
  for (const tab of main.querySelectorAll(".tabs [aria-current]")) {
    tab.parentElement.scrollLeft = tab.offsetLeft + tab.offsetWidth / 2 - innerWidth / 2;
  }

  if (sessionStorage.message) toast(sessionStorage.message);
  sessionStorage.removeItem("message");

  return { post, refresh, toast };
})();
