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
  addEventListener("pointerover", ({ target }) => show(target));
  addEventListener("focusin", ({ target }) => show(target.firstElementChild));
  addEventListener("scroll", () => show(null));
}

function mountTable(table) {
  const body = table.tBodies[0], rows = [...body.rows], headings = [...table.tHead.rows[0].cells];
  const sort = (heading, column) => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of headings) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const key = ({ cells }) => "key" in cells[column].dataset ? +cells[column].dataset.key : cells[column].textContent;
    const order = (a, b) => Number.isNaN(a) - Number.isNaN(b) || sign * ((a > b) - (a < b));
    fill(body, {}, rows.toSorted((a, b) => order(key(a), key(b))));
  };
  headings.forEach((heading, column) =>
    heading.replaceChildren(html("button", { click: () => sort(heading, column) }, heading.textContent)));
  const filter = ({ target }) => {
    const wanted = target.value.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const words = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => words.includes(word));
    }
  };
  const field = { type: "search", placeholder: "Filter, such as: mutation failed", "aria-label": "Filter candidates" };
  table.parentElement.before(html("input", { ...field, input: filter }));
}

mountCharts();
mountTooltip();
document.querySelectorAll("#everyone").forEach(mountTable);
if (viewer) mountViewer();
