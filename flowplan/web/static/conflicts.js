// Choices and typed text outlive a reload, and text outlives the version of the file it was for.
"use strict";

(() => {
  const main = document.getElementById("main");
  const shelf = document.getElementById("drafts");
  const store = `conflict ${shelf.dataset.for}`;
  let drafts = JSON.parse(sessionStorage.getItem(store) ?? "{}");
  const form = () => main.querySelector("form.conflict");
  const undecided = () => [...main.querySelectorAll(".choice:enabled:not(:has(:checked))")];

  function keep(field) {
    const { name } = field.closest(".clash").dataset;
    drafts[field.name] = { value: field.value, file: name, form: form().id };
    save();
  }

  function forget(wanted) {
    drafts = Object.fromEntries(Object.entries(drafts).filter((draft) => !wanted(...draft)));
    save();
  }

  function save() {
    try {
      sessionStorage.setItem(store, JSON.stringify(drafts));
    } catch {} // Past the browser's quota, it is still kept for as long as the page is open.
  }

  // Another phase's form may be a tab away, with its fields.
  const isOrphan = (name, draft) =>
    name.endsWith("-text") && (!form() || (draft.form === form().id && !form().elements[name]));

  function show() {
    for (const file of main.querySelectorAll(".clash")) {
      const whole = !file.querySelector('[value="hunks"]:checked');
      for (const hunk of file.querySelectorAll(".hunk")) hunk.disabled = whole;
    }
    for (const text of main.querySelectorAll(".choice textarea")) {
      text.disabled = !text.parentElement.querySelector('[value="typed"]:checked'); // So not sent.
    }
    const left = undecided().length;
    if (form()) document.getElementById("left").textContent = left ? `${left} left to choose` : "";
  }

  function restore() {
    const orphans = [];
    for (const [name, draft] of Object.entries(drafts)) {
      const field = form()?.elements[name];
      if (field && field.value !== draft.value) field.value = draft.value;
      if (!isOrphan(name, draft)) continue;
      const box = Object.assign(document.createElement("textarea"), { className: "mono", readOnly: true, rows: 6 });
      box.value = draft.value;
      const label = Object.assign(document.createElement("label"), { className: "field" });
      label.append(Object.assign(document.createElement("span"), { textContent: draft.file }), box);
      orphans.push(label);
    }
    shelf.querySelector("div").replaceChildren(...orphans);
    shelf.hidden = !orphans.length;
    show();
  }

  main.addEventListener("input", ({ target }) => {
    if (target.closest(".clash")) keep(target);
    show();
  });
  main.addEventListener("click", ({ target }) => {
    if (target.dataset.rest) {
      for (const choice of undecided()) choice.querySelector(`[value="${target.dataset.rest}"]`).click();
    } else if (target.matches("#drafts button")) {
      forget(isOrphan);
      restore();
    }
  });
  // A form is reset once the server has accepted it.
  main.addEventListener("reset", ({ target }) => forget((_, draft) => draft.form === target.id));
  main.addEventListener("refreshed", restore);
  restore();
})();
