// The table of all candidates: sorting and filtering.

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

  const field = document.getElementById("filter");
  const filter = () => {
    const wanted = matcher(field.value);
    for (const row of rows) row.hidden = !wanted(row);
    field.nextElementSibling.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} candidates`;
  };
  field.addEventListener("input", filter);
  addEventListener("pageshow", () => setTimeout(filter)); // after Back, the browser fills the field again
  filter();
}

// A row must have one of the ids, be of one of the phases, and hold all the other words.
function matcher(query) {
  const ids = [], phases = [], terms = [];
  for (const [term, phase, id] of query.toLowerCase().matchAll(/phase\s*(\d+)|#?\b(a\d+)\b|[^\s,]+/g)) {
    (phase ? phases : id ? ids : terms).push(phase ?? id ?? term);
  }
  const among = (values, value) => !values.length || values.includes(value.toLowerCase());
  return ({ dataset, cells }) => {
    const text = [...cells].map((cell) => cell.textContent).join(" ").toLowerCase();
    return among(ids, dataset.id) && among(phases, dataset.phase) && terms.every((term) => text.includes(term));
  };
}
