// Search from any page: Ctrl-K, Cmd-K or /.
"use strict";

(() => {
  const dialog = document.getElementById("palette");
  const input = dialog.querySelector("input");
  const [list, pages, found, all, status] = ["list", "pages", "found", "all", "status"].map((name) =>
    document.getElementById(`palette-${name}`),
  );
  const query = () => input.value.trim();
  const options = () => [...list.querySelectorAll("[role=option]:not([hidden])")];
  const chosen = () => list.querySelector("[aria-selected=true]");
  let answered = ""; // The query whose results are shown.
  let asking = false;
  let moved = false;
  let entered = false; // Enter came before the results did.

  function choose(option) {
    chosen()?.removeAttribute("aria-selected");
    options().forEach((one, at) => (one.id = one === all ? one.id : `palette-${at}`));
    option.ariaSelected = "true";
    input.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  }

  function listPages() {
    const links = [...document.querySelectorAll("#places a")].filter((link) =>
      link.pathname.startsWith(`/${query().toLowerCase()}`),
    );
    pages.replaceChildren(...links.map((link) => link.cloneNode(true)));
    for (const link of pages.children) {
      Object.assign(link, { className: "hit", role: "option", tabIndex: -1, ariaCurrent: null });
      link.querySelector(".count")?.remove();
    }
    pages.hidden = !links.length;
    all.hidden = !query();
    all.search = new URLSearchParams({ q: query() });
  }

  // One request at a time, always for the latest words.
  async function ask() {
    if (asking) return;
    asking = true;
    list.ariaBusy = "true";
    status.textContent = "Searching…";
    const slow = setTimeout(() => (status.textContent = "Searching… The first search builds an index."), 1500);
    let said = "";
    while (answered !== query()) {
      const q = query();
      const response = await fetch(`/search/palette?${new URLSearchParams({ q })}`).catch(() => null);
      const html = response?.ok ? await response.text() : "";
      const kept = moved && chosen()?.href;
      found.innerHTML = html;
      answered = q;
      const count = found.querySelectorAll("a").length;
      said = !response?.ok ? "Search failed. Show all results says why." : count || !q ? "" : "Nothing matches.";
      choose(options().find((one) => one.href === kept) ?? options()[0]);
    }
    clearTimeout(slow);
    status.textContent = said;
    list.ariaBusy = "false";
    asking = false;
    if (entered && dialog.open) chosen().click();
    entered = false;
  }

  function open(event) {
    event.preventDefault();
    if (!dialog.open) dialog.showModal();
    input.select();
    listPages();
    choose(options()[0]);
  }

  input.addEventListener("input", () => {
    moved = entered = false;
    listPages();
    choose(options()[0]);
    ask();
  });
  dialog.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) {
      moved = true;
      choose(options().at((options().indexOf(chosen()) + step) % options().length));
    } else if (asking && !moved && !pages.contains(chosen())) entered = true;
    else chosen().click();
  });
  list.addEventListener("pointermove", (event) => {
    const option = event.target.closest("[role=option]");
    if (option && option !== chosen()) choose(option);
  });
  // A line of the file that is open loads no page.
  dialog.addEventListener("click", ({ target }) => (target === dialog || target.closest("a")) && dialog.close());

  document.getElementById("find").addEventListener("click", open);
  document.addEventListener("keydown", (event) => {
    const held = event.ctrlKey || event.metaKey;
    const typing = event.target.closest?.("input, textarea, select, [contenteditable]");
    if (held ? event.key === "k" && !event.shiftKey && !event.altKey : event.key === "/" && !typing) open(event);
  });
})();
