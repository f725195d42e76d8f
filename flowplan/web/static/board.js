// Moving cards, opening them without losing one's place, and keeping a shared board fresh.
"use strict";

(() => {
  const byId = (id) => document.getElementById(id);
  const on = (kind, selector, handle) =>
    document.addEventListener(kind, (event) => {
      const found = event.target.closest?.(selector);
      if (found) handle(found, event);
    });
  const cardNamed = (id) => document.querySelector(`.card[data-card="${CSS.escape(id)}"]`);
  const about = (element) => ({
    ...element.closest("[data-card]").dataset,
    seen: element.closest("[data-column]").dataset.column,
  });

  // The card goes there at once, and the refresh that follows puts it where the board has it.
  async function move({ card, seen }, to, text = "") {
    const tile = cardNamed(card);
    const columns = byId("columns");
    columns.dataset.hold = "";
    if (tile) byId(`column-${to}`).querySelector("ul").prepend(tile);
    try {
      return await workbench.post("/board/move", { card, to, text, seen });
    } catch {
      if (tile) byId(`column-${seen}`).querySelector("ul").prepend(tile);
    } finally {
      if (!dragged) delete columns.dataset.hold;
      await workbench.refresh();
    }
  }

  const NEEDED = { blocked: "What blocks it?", done: "What was done?" };
  let moving = null;
  function ask(card, to) {
    const form = byId("move").querySelector("form");
    if (moving?.card !== card.card) form.reset(); // What was typed for a refused move is kept.
    moving = card;
    byId("move-title").textContent = `Move ${card.name}`;
    form.elements.to.value = to;
    fit(form);
    byId("move").showModal();
    (to === card.seen ? form.querySelector(":checked") : form.elements.text).focus();
  }
  function fit({ elements: { to, text } }) {
    const goes = to.value !== moving.seen;
    const reopens = to.value === "todo" && ["review", "done"].includes(moving.seen);
    text.required = goes && to.value in NEEDED;
    text.disabled = !(text.required || reopens || (goes && to.value === "review"));
    byId("move-why").hidden = text.disabled;
    text.previousElementSibling.textContent = NEEDED[to.value] ?? "Note (optional)";
  }
  on("click", "[data-move]", (button) => ask(about(button), about(button).seen));
  on("change", "#move form", fit);
  on("submit", "#move form", async (form) => {
    const { to, text = "" } = Object.fromEntries(new FormData(form));
    const card = moving;
    if (to === card.seen) return;
    if ((await move(card, to, text)) && moving === card) moving = null;
    if (document.activeElement === document.body) cardNamed(card.card)?.querySelector("[data-move]")?.focus();
  });

  let dragged = null;
  const aim = (column) =>
    document.querySelectorAll(".column").forEach((one) => one.classList.toggle("aimed", one === column));
  function letGo() {
    if (dragged) delete byId("columns").dataset.hold;
    dragged = null;
    aim(null);
  }
  on("dragstart", ".card[draggable]", (tile, event) => {
    dragged = about(tile);
    byId("columns").dataset.hold = "";
    event.dataTransfer.effectAllowed = "move";
    event.dataTransfer.setData("text/plain", dragged.name);
  });
  for (const kind of ["dragenter", "dragover"]) {
    on(kind, ".column", (column, event) => {
      if (!dragged) return;
      event.preventDefault();
      aim(column.dataset.column === dragged.seen ? null : column);
    });
  }
  on("drop", ".column", ({ dataset: { column: to } }, event) => {
    const card = dragged;
    if (!card) return;
    event.preventDefault();
    letGo();
    if (to !== card.seen) (to in NEEDED ? ask : move)(card, to);
  });
  document.addEventListener("dragend", letGo);

  // A phone shows one column at a time, and the tabs above say which.
  function markColumn({ target }) {
    if (target.id !== "columns") return;
    const tabs = [...byId("jumps").children];
    const at = Math.round((target.scrollLeft / (target.scrollWidth - target.clientWidth)) * (tabs.length - 1));
    tabs.forEach((tab, index) => (tab.ariaCurrent = index === at ? "true" : null));
  }
  document.addEventListener("scroll", markColumn, { capture: true });

  on("click", "#add", () => byId("new-card").showModal());
  on("click", "[data-dismiss]", (button) => button.closest("dialog").close());
  on("submit", "#new-card form", async (form, event) => {
    event.preventDefault();
    const button = form.querySelector(".primary");
    button.disabled = true;
    const made = await workbench.post("/board/create", new FormData(form)).catch(() => false);
    button.disabled = false;
    if (!made) return;
    form.reset();
    byId("new-card").close();
  });

  on("click", "[data-item]", (box) => {
    const done = box.ariaChecked === "true" ? "" : "yes";
    workbench.post("/board/check", { card: about(box).card, item: box.dataset.item, done });
  });

  // Another card gets a new drawer, so that words typed for one are never sent to the next.
  const asked = () => new URL(location.href).searchParams.get("card");
  let open = asked();
  async function arrive() {
    const left = byId("drawer")?.dataset.card;
    const changed = open !== (open = asked());
    if (changed || byId("edit")) byId("drawer")?.remove();
    await workbench.refresh();
    if (changed) (byId("drawer") ?? (left && cardNamed(left)?.querySelector("a")))?.focus();
  }
  on("click", "a[data-in-place]", (link, event) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.href);
    arrive();
  });
  addEventListener("popstate", arrive);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || document.querySelector("dialog[open]")) return;
    const fields = [...document.querySelectorAll("#drawer :is(input, textarea)")];
    if (fields.every((field) => field.value === field.defaultValue)) byId("shut")?.click();
  });
  // The drawer covers the board, so Tab goes round it and never to something out of sight.
  on("keydown", "#drawer", (drawer, event) => {
    if (event.key !== "Tab") return;
    const stops = [...drawer.querySelectorAll("a, button, input:not([type=hidden]), select, textarea")];
    if (event.shiftKey) stops.reverse();
    if (event.target !== stops.at(-1) && !(event.shiftKey && event.target === drawer)) return;
    event.preventDefault();
    stops[0].focus();
  });
  byId("drawer")?.focus();

  // On a local board this only refreshes, which shows a claim that has lapsed.
  let syncing = false;
  async function sync() {
    if (document.hidden || syncing) return;
    syncing = true;
    await workbench.post("/board/sync", { routine: "yes" }).catch(() => {});
    syncing = false;
  }
  setInterval(sync, 30_000);
  document.addEventListener("visibilitychange", sync);
  if (byId("age").hasAttribute("data-shared")) sync();
})();
