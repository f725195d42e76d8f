// Has a cold map read a share at a time, and opens a wide drawing at its middle.
"use strict";

async function readMap() {
  const [bar, said] = ["reading", "read"].map((id) => document.getElementById(id));
  if (!bar) return;
  try {
    for (let ready = false; !ready; ) {
      const step = await (await fetch("/map/progress")).json();
      if (step.error) throw new Error(step.error);
      Object.assign(bar, { max: step.total, value: step.done });
      said.textContent = `${step.done.toLocaleString("en")} of ${step.total.toLocaleString("en")} files read`;
      ready = step.ready;
    }
    const address = new URL(location.href);
    address.searchParams.set("read", "1"); // Where nothing can be kept, it would start over.
    location.replace(address);
  } catch {
    said.textContent = "Reading stopped. Reload to carry on, or run `flowplan map` to see why.";
  }
}

const sketch = document.querySelector(".sketch .graph");
if (sketch) sketch.scrollLeft = (sketch.scrollWidth - sketch.clientWidth) / 2;

readMap();
addEventListener("refreshed", readMap); // Switching branch can make it cold again.
