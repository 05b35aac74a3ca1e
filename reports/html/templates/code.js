// Source code as highlighted lines, and the differences between two sources.

const KEYWORDS = "and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|"
  + "from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield|None|True|False";
const C_KEYWORDS = "auto|bool|break|case|class|const|continue|do|double|else|false|fn|for|if|impl|int|let|"
  + "long|loop|match|mut|new|pub|public|return|static|struct|switch|true|using|void|while";
const C_TOKENS = new RegExp([
  String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$))`,
  String.raw`(?<string>"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])')`,
  String.raw`\b(?<keyword>${C_KEYWORDS})\b`,
  String.raw`(?<digits>\b\d[\d_]*\.?\d*(?:[eE][+-]?\d+)?)`,
  String.raw`\w+|[^]`,
].join("|"), "g");
const TOKENS = new RegExp([
  String.raw`(?<comment>#.*)`,
  String.raw`(?<string>"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)`,
  String.raw`\b(?<keyword>${KEYWORDS})\b`,
  String.raw`(?<digits>\b\d[\d_]*\.?\d*(?:[eE][+-]?\d+)?)`,
  String.raw`\w+|[^]`,
].join("|"), "g");
const CONTEXT = 3;
const MOST_PAIRS = 4e6;

// For each line, its nodes and strings.
function highlighted(source) {
  const lines = [[]];
  let defining = false;
  for (const match of source.matchAll(/[;{}]\s*$/.test(source) && !/^\s*def /m.test(source) ? C_TOKENS : TOKENS)) {
    const found = Object.keys(match.groups).find((name) => match.groups[name]);
    const kind = found ?? (defining && /\w/.test(match[0]) ? "defined" : null);
    if (match[0] !== " ") defining = match[0] === "def" || match[0] === "class";
    match[0].split("\n").forEach((piece, n) => {
      if (n) lines.push([]);
      const line = lines.at(-1);
      if (kind) line.push(html("span", { class: kind }, piece));
      else if (typeof line.at(-1) === "string") line[line.length - 1] += piece;
      else line.push(piece);
    });
  }
  return lines;
}

function listing(rows) {
  const lines = rows.map(([kind, sign, nodes]) => html("span", { class: `line ${kind}`, "data-mark": sign }, nodes, "\n"));
  return html("pre", { class: "code", tabindex: 0 }, html("code", {}, lines));
}

// A page that is served over plain HTTP has no `navigator.clipboard`, but has the older command.
function copyButton(label, source) {
  const put = (event) => { event.clipboardData.setData("text/plain", source); event.preventDefault(); };
  const copy = async ({ target }) => {
    if (navigator.clipboard) await navigator.clipboard.writeText(source);
    else {
      document.addEventListener("copy", put, { once: true });
      if (!document.execCommand("copy")) return document.removeEventListener("copy", put);
    }
    target.textContent = "Copied";
    setTimeout(() => { target.textContent = "Copy"; }, 2000);
  };
  return html("button", { class: "copy", "aria-label": `Copy ${label}`, "aria-live": "polite", click: copy }, "Copy");
}

// In a block of code or text, the key for "select all" takes that block alone.
function selectBlock(event) {
  if (event.key.toLowerCase() !== "a" || !(event.ctrlKey || event.metaKey) || !event.target.matches("pre")) return;
  event.preventDefault();
  getSelection().selectAllChildren(event.target);
}

function codeView(source) {
  return listing(highlighted(source.trimEnd()).map((nodes, n) => ["", n + 1, nodes]));
}

// By longest common subsequence: a list of [kind, index in `a` if removed, else in `b`].
function differences(a, b) {
  const columns = b.length + 1, small = a.length * b.length <= MOST_PAIRS;
  const table = new Uint16Array(small ? (a.length + 1) * columns : 0);
  const common = (i, j) => table[i * columns + j] ?? 0;
  for (let i = a.length - 1; small && i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      table[i * columns + j] = a[i] === b[j] ? common(i + 1, j + 1) + 1 : Math.max(common(i + 1, j), common(i, j + 1));
    }
  }
  const steps = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    if (a[i] === b[j]) { steps.push(["kept", j++]); i++; }
    else if (i < a.length && (j === b.length || common(i + 1, j) >= common(i, j + 1))) steps.push(["removed", i++]);
    else steps.push(["added", j++]);
  }
  return steps;
}

function diffView(before, after) {
  const sources = [before.trimEnd(), after.trimEnd()];
  const steps = differences(...sources.map((source) => source.split("\n")));
  const [old, now] = sources.map(highlighted), rows = [];
  steps.forEach(([kind, line], n) => {
    const near = steps.slice(Math.max(n - CONTEXT, 0), n + CONTEXT + 1).some(([other]) => other !== "kept");
    if (kind === "removed") rows.push([kind, "−", old[line]]);
    else if (near) rows.push([kind, kind === "added" ? "+" : line + 1, now[line]]);
    else if (rows.at(-1)?.[0] !== "skipped") rows.push(["skipped", "⋮", "unchanged lines"]);
  });
  return listing(rows);
}
