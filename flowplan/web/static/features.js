// A live page can change under its reader. The first click after that answers nothing.
"use strict";

(() => {
  const read = new WeakMap();
  const seen = (form) => form.elements.seen?.value;
  const unread = () => [...document.querySelectorAll("form.ask")].filter((form) => !read.has(form));
  for (const form of unread()) read.set(form, seen(form));

  // The next question may arrive under the pointer, halfway through a double click.
  document.addEventListener("refreshed", () => {
    for (const form of unread()) {
      read.set(form, seen(form));
      for (const button of form.querySelectorAll("button")) {
        button.animate({ pointerEvents: ["none", "none"], opacity: [0.3, 1] }, 800);
      }
    }
  });

  // Something more pressing must not close the item that is being answered.
  document.addEventListener("input", ({ target }) => {
    const head = target.closest(".fold")?.querySelector(".opens");
    if (head) history.replaceState(null, "", head.href);
  });

  document.addEventListener(
    "submit",
    (event) => {
      const form = event.target;
      if (!read.has(form) || read.get(form) === seen(form)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      read.set(form, seen(form));
      form.scrollIntoView();
      workbench.toast("This changed while the page was open, so nothing was answered. Read it again.", { bad: true });
    },
    { capture: true },
  );
})();
