// Brings the page to life: figures, tooltips, the table of candidates and the viewer.

function mountCharts() {
  const fits = [...document.querySelectorAll("script.chart")].map(mountChart);
  const fit = () => fits.forEach((each) => each());
  addEventListener("resize", fit);
  fit();
  fit(); // the figures may have brought a scroll bar
}

function mountTooltip() {
  const tip = document.body.appendChild(html("div", { id: "tip", hidden: "" }));
  const show = (target) => {
    tip.hidden = !target?.dataset?.tip;
    if (tip.hidden) return;
    tip.textContent = target.dataset.tip;
    tip.style.left = "0";
    const box = target.getBoundingClientRect(), room = document.documentElement.clientWidth - tip.offsetWidth;
    tip.style.left = `${Math.max(Math.min(box.left + (box.width - tip.offsetWidth) / 2, room - 4), 4)}px`;
    tip.style.top = `${Math.max(box.top - tip.offsetHeight - 10, 4)}px`;
  };
  addEventListener("pointermove", (event) => show(nearestMark(event)?.firstElementChild ?? event.target));
  addEventListener("focusin", ({ target }) => show(target.firstElementChild));
  addEventListener("scroll", () => show(null));
}

// A table that is wider than the screen says so.
const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const wider = target.scrollWidth > target.clientWidth + 1, sign = target.previousElementSibling;
    if (sign?.matches(".sideways")) sign.hidden = !wider;
    else if (wider) target.before(html("p", { class: "note sideways" }, "Scroll sideways for more columns →"));
  }
});

function mountReloading() {
  addEventListener("click", ({ target }) => target.closest("summary")?.classList.add("touched"));
  const busy = () => document.querySelector("dialog[open], [open] > .touched, input:focus") || String(getSelection());
  setInterval(() => busy() || location.reload(), 10_000);
}

mountCharts();
mountTooltip();
for (const box of document.querySelectorAll(".scroll")) overflows.observe(box);
document.querySelectorAll("#everyone").forEach(mountTable);
if (viewer) mountViewer();
if (document.getElementById("watched")) mountReloading();
