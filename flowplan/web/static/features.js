// A live page can change under its reader. The first click after that answers nothing.
"use strict";

(() => {
  const read = new WeakMap();
  const seen = (form) => form.elements.seen?.value;
  const remember = () => {
    for (const form of document.querySelectorAll("form.ask")) if (!read.has(form)) read.set(form, seen(form));
  };
  remember();
  document.addEventListener("refreshed", remember);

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
