// The panel that the address opens, as in #A17 or #phase3. details.py describes its data.

const viewer = document.getElementById("viewer");
const index = new Map(Object.entries(JSON.parse(document.getElementById("index")?.textContent ?? "{}")));
const blocks = [...document.querySelectorAll("script.block")].map((node) => ({ node, first: +node.dataset.first }));

function unpack(node) {
  const bytes = Uint8Array.from(atob(node.textContent), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

async function item(number) {
  const block = blocks.findLast(({ first }) => first <= number);
  block.items ??= unpack(block.node);
  return (await block.items)[number - block.first];
}

async function text(number) {
  let line = 0;
  return (await Promise.all((await item(number)).map((step) => item(line += step)))).join("\n");
}

const idLinks = (ids) => ids.filter(Boolean).map((id) => [html("a", { class: "id", href: `#${id}` }, id), " "]);

function facts(pairs) {
  const given = pairs.filter(([, value]) => value?.length);
  return html("dl", { class: "facts" }, given.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
}

function folded(label, number) {
  const body = html("pre", { class: "prose", tabindex: 0 });
  const load = async () => { body.textContent ||= await text(number); };
  return html("details", { toggle: load }, html("summary", {}, label), body);
}

function callView(call) {
  const tokens = `${call.estimated ? "about " : ""}${call.input_tokens} tokens in, ${call.output_tokens} out`;
  const about = [call.model, tokens, `${call.seconds.toFixed(1)} s`, call.cut_off && "cut off"];
  return html("div", { class: "call" },
    html("b", {}, call.place), html("span", { class: "note" }, ` try ${call.attempt} · ${about.filter(Boolean).join(" · ")}`),
    folded("Prompt", call.prompt), folded("Reply", call.reply));
}

function tabs(views) {
  const body = html("div");
  const buttons = views.map(([label, view]) => html("button", { click: ({ target }) => {
    for (const button of buttons) button.setAttribute("aria-pressed", button === target);
    body.replaceChildren(view());
  } }, label));
  buttons[0].click();
  return [html("div", { class: "tabs" }, buttons), body];
}

async function partView(part, page) {
  const code = await text(part.code), views = [["Code", () => codeView(code)]], same = [];
  for (const id of part.against) {
    const theirs = (await item(index.get(id))).parts.find(({ name }) => name === part.name);
    const before = theirs ? await text(theirs.code) : "";
    if (before.trimEnd() === code.trimEnd()) same.push(id);
    else views.push([`Diff against ${id}`, () => diffView(before, code)]);
  }
  const state = same.length ? `as in ${same.join(" and ")}` : part.against.length && "changed";
  return html("section", {},
    html("header", {}, html("h3", {}, html("code", {}, part.name)),
      state && html("span", { class: same.length ? "badge" : "badge better" }, state), copyButton(part.name, code)),
    facts([["Idea", part.idea], ["Strength", part.strength], ["Drawback", part.drawback], ["Fitness", page.fitness]]),
    views.length > 1 ? tabs(views) : codeView(code));
}

function tableView(label, headings, rows, words) {
  const box = html("div", { class: "scroll", role: "region", "aria-label": label, tabindex: 0 },
    html("table", { class: `words-${words}` },
      html("thead", {}, html("tr", {}, headings.map((heading) => html("th", { scope: "col" }, heading)))),
      html("tbody", {}, rows.map((row) => html("tr", {}, row.map((cell) => html("td", {}, cell)))))));
  overflows.observe(box);
  return box;
}

function instancesView({ headings, rows, remarks, left_out }) {
  return rows.length > 0 && html("details", { open: rows.length <= 8 ? "" : null },
    html("summary", {}, `By instance, in the search${left_out ? ` (${left_out} more are not shown)` : ""}`),
    tableView("By instance", headings, rows.map((row) => row.map(([own]) => own)), 1), facts(remarks));
}

async function candidateView(page) {
  return [
    facts([
      ["Fitness", [page.fitness, page.same_as && [" (open ", idLinks([page.same_as])[0][0], ")"]]],
      ...page.facts,
      ["Made", page.made + (page.space ? `, on ${page.space}` : "")],
      ["Parents", idLinks(page.parents)],
      ["Put in", idLinks([page.host])],
      ["Repairs", page.repairs ? `${page.repairs}` : ""],
      ["Offspring", page.children.length > 12
        ? [html("details", {}, html("summary", {}, `${page.children.length} candidates`), idLinks(page.children))]
        : idLinks(page.children)],
    ]),
    page.error && html("pre", { class: "error" }, page.error),
    instancesView(page.instances),
    page.constants.length > 0 && tableView("Tuned constants", ["Component", "Constant", "Before", "After"], page.constants, 2),
    await Promise.all(page.parts.map((part) => partView(part, page))),
  ];
}

// Fills a fold of the page with the differences between two candidates.
async function unfoldDiff({ target }) {
  if (target.dataset.filled) return;
  target.dataset.filled = "yes";
  const [before, after] = await Promise.all([target.dataset.before, target.dataset.after].map((id) => item(index.get(id))));
  for (const [n, { name, code }] of after.parts.entries()) {
    const [old, now] = await Promise.all([text(before.parts[n].code), text(code)]);
    if (old.trimEnd() !== now.trimEnd()) fill(target, {}, [html("h4", {}, html("code", {}, name)), diffView(old, now)]);
  }
}

const wantedId = () => location.hash.slice(1).replace(/^a(?=\d)/, "A");

async function pageView(page) {
  return [
    page.parts && await candidateView(page),
    html("section", {}, html("h3", {}, "Prompts and replies"),
      page.calls.length ? page.calls.map(callView) : html("p", { class: "note" }, "No model was asked.")),
  ];
}

async function follow() {
  const id = wantedId();
  if (!/^(A|phase)\d+$/.test(id)) return viewer.close();
  const page = index.has(id) ? await item(index.get(id)) : { title: id };
  const body = page.calls ? await pageView(page) : html("p", {}, `This report has no ${id}.`);
  if (id !== wantedId()) return;
  const close = html("button", { click: () => viewer.close() }, "Close");
  viewer.replaceChildren();
  fill(viewer, { "data-id": id }, [
    html("header", {}, html("h2", { id: "viewer-title" }, page.title),
      page.role && html("span", { class: "badge better" }, page.role),
      page.source && html("span", { class: `badge ${page.source}` }, page.source), close),
    body,
  ]);
  if (!viewer.open) viewer.showModal();
  viewer.scrollTop = 0;
  close.focus();
}

// Closing the panel adds an entry to the history, and the next candidate takes that entry's place.
// So Back leads through the candidates that were open, with nothing between them.
function openCandidate(event) {
  const link = (event.detail && nearestMark(event)) || event.target.closest("a[href^='#']");
  const hash = link?.getAttribute("href");
  if (!index.has(hash?.slice(1)) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  link.focus({ preventScroll: true });
  history[history.state?.closed ? "replaceState" : "pushState"](null, "", hash);
  follow();
}

function mountViewer() {
  const outside = (event) => event.target === viewer && event.clientX < viewer.getBoundingClientRect().left;
  viewer.addEventListener("mousedown", (event) => outside(event) && viewer.close());
  viewer.addEventListener("close", () => {
    if (!viewer.open && wantedId() === viewer.dataset.id) history.pushState({ closed: true }, "", location.href.split("#")[0]);
  });
  for (const fold of document.querySelectorAll("details[data-before]")) fold.addEventListener("toggle", unfoldDiff);
  addEventListener("click", openCandidate);
  addEventListener("keydown", selectBlock);
  addEventListener("hashchange", follow);
  follow();
}
