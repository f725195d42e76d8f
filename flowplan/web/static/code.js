// Marks the lines that the address names: #L12, or #L12-L20. Shift-click extends the range.
"use strict";

(() => {
  const range = () => location.hash.match(/^#L(\d+)(?:-L(\d+))?$/)?.slice(1).filter(Boolean).map(Number) ?? [];

  function mark() {
    document.querySelectorAll(".source .chosen").forEach((line) => line.classList.remove("chosen"));
    const lines = [...(document.getElementById("source")?.children ?? [])];
    const chosen = range().length ? lines.slice(Math.min(...range()) - 1, Math.max(...range())) : [];
    chosen.forEach((line) => line.classList.add("chosen"));
    return chosen[0];
  }

  document.getElementById("main").addEventListener("click", (event) => {
    const number = event.target.closest(".source a")?.textContent;
    if (!number) return;
    event.preventDefault(); // The line is in sight already.
    const from = event.shiftKey && range().length ? `L${range()[0]}-` : "";
    history.replaceState(null, "", `#${from}L${number}`);
    mark();
  });
  addEventListener("hashchange", () => mark()?.scrollIntoView());
  addEventListener("refreshed", mark);
  mark()?.scrollIntoView();
})();
