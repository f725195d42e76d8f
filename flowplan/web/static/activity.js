// Time passing changes no file, yet it is what makes an agent stalled and a run long.
"use strict";

setInterval(() => {
  if (!document.hidden && document.querySelector("[data-ticking]")) workbench.refresh();
}, 3000);
