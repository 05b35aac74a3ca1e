// Draws what charts.py describes. Looks are attributes, so a saved figure needs no stylesheet.

const INK = "#1b2430", SOFT = "#566170", GRID = "#e8ebef";
const REACH = 14; // pixels from a mark's centre

const SHAPES = {
  circle: (r) => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
  square: (r) => `m${-0.85 * r},${-0.85 * r}h${1.7 * r}v${1.7 * r}h${-1.7 * r}z`,
  triangle: (r) => `m0,${-1.25 * r}l${1.15 * r},${2 * r}h${-2.3 * r}z`,
  diamond: (r) => `m0,${-1.3 * r}l${1.3 * r},${1.3 * r}l${-1.3 * r},${1.3 * r}l${-1.3 * r},${-1.3 * r}z`,
  cross: (r) => `m${-r},${-r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`,
  up: (r) => `m${-r},${r / 2}l${r},${-r}l${r},${r}`,
  down: (r) => `m${-r},${-r / 2}l${r},${r}l${r},${-r}`,
  left: (r) => `m${r / 2},${-r}l${-r},${r}l${r},${r}`,
  right: (r) => `m${-r / 2},${-r}l${r},${r}l${-r},${r}`,
};
const CLOSED = ["circle", "square", "triangle", "diamond"];
const tidy = (value) => Math.round(value * 100) / 100;

function mark(x, y, { shape, size, colour, hollow }, tip) {
  const open = hollow || !CLOSED.includes(shape);
  const look = open
    ? { fill: "none", stroke: colour, "stroke-width": size < 3.5 ? 1.1 : 1.5 }
    : { fill: colour, "fill-opacity": 0.88 };
  const reach = tip ? { "data-tip": tip, "pointer-events": "all" } : { "pointer-events": "none" };
  return svg("path", { d: `M${tidy(x)},${tidy(y)}${SHAPES[shape](size)}`, ...look, ...reach });
}

function stroke(x1, y1, x2, y2, colour, more = {}) {
  const [a, b, c, d] = [x1, y1, x2, y2].map(tidy);
  return svg("line", { x1: a, y1: b, x2: c, y2: d, stroke: colour, ...more });
}

function words(x, y, text, anchor, more = {}) {
  return svg("text", { x: tidy(x), y: tidy(y + 4), "text-anchor": anchor, ...more }, text);
}

function legend(layers, width) {
  let x = 2, y = 10;
  const entries = layers.filter((layer) => layer.name).map((layer) => {
    const name = shortened(layer.name, width - 40), key = layer.dash === undefined ? 14 : 24;
    if (x > 2 && x + key + 5 + textWidth(name) > width) [x, y] = [2, y + 19];
    const pen = { "stroke-width": Math.min(Math.max(layer.width, 2), 11), "stroke-dasharray": layer.dash || null };
    const sample = layer.kind === "dots"
      ? mark(x + 7, y, { ...layer, size: Math.min(Math.max(layer.size, 2), 6) })
      : stroke(x, y, x + key, y, layer.colour, pen);
    const entry = [sample, words(x + key + 5, y, name, "start", { fill: INK })];
    x += key + 20 + textWidth(name);
    return entry;
  });
  return { entries, height: entries.length ? y + 20 : 6 };
}

// Widens one of the ranges, each given with its length in pixels, until both have one scale.
function toScale(...axes) {
  const scale = most(axes.map(([[low, high], pixels]) => (high - low) / pixels));
  for (const [range, pixels] of axes) {
    const middle = (range[0] + range[1]) / 2;
    [range[0], range[1]] = [middle - scale * pixels / 2, middle + scale * pixels / 2];
  }
}

// Where things go: the plot's edges in pixels, and the functions from data to pixels.
function layout(chart, width, top, everything) {
  const xRange = extent(chart, "x", everything), yRange = extent(chart, "y", everything);
  const rows = chart.y.names, yTicks = ticks(chart.y, yRange, chart.height / 55);
  const widest = most([0, ...yTicks.map(([, text]) => textWidth(text)), textWidth(chart.strip)]);
  const above = rows && widest > width * 0.42;
  const left = 8 + (above ? 0 : widest) + (chart.y.label ? 22 : 0), right = width - 10;
  const rowHeight = chart.row + (above ? 14 : 0);
  const bottom = top + (rows ? rows.length * rowHeight : chart.height);
  if (chart.y.to_scale) toScale([xRange, right - left], [yRange, bottom - top]);
  const share = (value, [low, high]) => Math.min(Math.max((value - low) / (high - low), -99), 99);
  const x = (value) => left + share(value, xRange) * (right - left);
  const y = rows
    ? (value) => top + (value + 0.5) * rowHeight + (above ? 7 : 0)
    : (value) => bottom - share(value, yRange) * (bottom - top);
  const longest = most([30, ...ticks(chart.x, xRange, 5).map(([, text]) => textWidth(text))]);
  const xTicks = ticks(chart.x, xRange, Math.min((right - left) / (longest + 45), 9));
  return { left, right, top, bottom, foot: bottom + (chart.strip ? 26 : 0), x, y, xTicks, yTicks, above };
}

function axes(chart, at) {
  if (chart.x.hidden) return [];
  const { left, right, top, bottom, foot } = at, middle = (top + bottom) / 2;
  const within = (x, text) => Math.min(Math.max(x, textWidth(text) / 2), right + 10 - textWidth(text) / 2);
  return [
    at.xTicks.map(([value, text]) => [
      stroke(at.x(value), top, at.x(value), foot, GRID),
      words(within(at.x(value), text), foot + 12, text, "middle"),
    ]),
    at.yTicks.map(([value, text]) => [
      !chart.y.names && stroke(left, at.y(value), right, at.y(value), GRID),
      at.above
        ? words(left + 2, at.y(value) - chart.row / 2 - 2, shortened(text, right - left), "start", { fill: INK })
        : words(left - 7, at.y(value), text, "end", { fill: chart.y.names ? INK : null }),
    ]),
    chart.strip && [
      svg("rect", { x: left, y: bottom + 6, width: right - left, height: 20, fill: "#fdf3ec" }),
      words(left - 7, bottom + 16, chart.strip, "end"),
    ],
    stroke(left, foot, right, foot, "#8a94a0"),
    words(within((left + right) / 2, chart.x.label), foot + 31, chart.x.label, "middle", { fill: INK }),
    chart.y.label && words(9, middle, chart.y.label, "middle", { fill: INK, transform: `rotate(-90 9 ${middle})` }),
  ];
}

// A dot beyond the range shown becomes an arrowhead at the edge.
function dot(layer, [xValue, yValue, tip, id], at) {
  const wanted = [at.x(xValue), yValue === null ? at.bottom + 16 : at.y(yValue)];
  const x = Math.min(Math.max(wanted[0], at.left), at.right);
  const y = yValue === null ? wanted[1] : Math.min(Math.max(wanted[1], at.top), at.bottom);
  const beyond = wanted[1] < y ? "up" : wanted[1] > y ? "down" : wanted[0] < x ? "left" : wanted[0] > x && "right";
  const drawn = mark(x, y, beyond ? { ...layer, shape: beyond, size: 3.5 } : layer, tip);
  return id ? svg("a", { href: `#${id}`, tabindex: -1, "aria-label": tip, "data-x": x, "data-y": y }, drawn) : drawn;
}

const LAYERS = {
  dots: (layer, at) => {
    const size = layer.size * (layer.size <= 4 && layer.points[0][3] ? at.crowding : 1);
    return layer.points.map((point) => dot({ ...layer, size }, point, at));
  },
  lines: (layer, at) => clipped(at, svg("path", {
    d: layer.points.map((path) => "M" + path.map(([x, y]) => [at.x(x), at.y(y)].map(tidy)).join("L")).join(""),
    fill: "none", stroke: layer.colour, "stroke-width": layer.width, "stroke-dasharray": layer.dash || null,
  })),
  spans: (layer, at) => clipped(at, layer.points.map(([from, to, y, tip]) =>
    stroke(at.x(from), at.y(y), at.x(to), at.y(y), layer.colour, { "stroke-width": layer.width, "data-tip": tip }))),
  labels: (layer, at) => layer.points.map(([x, y, text]) => words(at.x(x), at.y(y), text, "middle", { fill: INK })),
  rules: ({ points, colour, dash }, at) =>
    points.map(([x]) => stroke(at.x(x), at.top, at.x(x), at.bottom, colour, { "stroke-dasharray": dash || null })),
};

function clipped({ left, right, top, bottom }, children) {
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  return svg("svg", { ...box, viewBox: Object.values(box).join(" ") }, children);
}

function draw(chart, width, everything) {
  const cut = !everything && (chart.x.focus || chart.y.focus);
  const shape = chart.y.focus ? "up" : "right";
  const beyond = { kind: "dots", name: "Off the scale", shape, size: 4, colour: SOFT };
  const pinned = cut && chart.layers.some((layer) => layer.kind === "dots");
  const key = legend([...chart.layers, ...(pinned ? [beyond] : [])], width);
  const at = layout(chart, width, key.height, everything), height = at.foot + (chart.x.hidden ? 4 : 42);
  const marks = chart.layers.reduce((sum, layer) => sum + layer.points.length, 0);
  at.crowding = Math.min(Math.max(Math.sqrt(width / marks / 3), 0.55), 1);
  const frame = { width, height, viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": chart.title };
  return svg("svg", { ...frame, "font-family": FONT, "font-size": 12, fill: SOFT },
    svg("rect", { width, height, fill: "#fff" }),
    key.entries, axes(chart, at), chart.layers.map((layer) => LAYERS[layer.kind](layer, at)));
}

// A chart is one stop for the Tab key. The arrow keys move between its marks.
function rove(drawing) {
  const links = [...drawing.querySelectorAll("a")].sort((a, b) => a.dataset.x - b.dataset.x);
  links[0]?.setAttribute("tabindex", 0);
  drawing.addEventListener("keydown", (event) => {
    const now = links.indexOf(event.target);
    const next = links[{ ArrowRight: now + 1, ArrowLeft: now - 1, Home: 0, End: links.length - 1 }[event.key]];
    if (!next || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.target.setAttribute("tabindex", -1);
    next.setAttribute("tabindex", 0);
    next.focus();
  });
}

// Marks overlap and fingers are wide, so a pointer means the mark whose centre is nearest.
function nearestMark({ target, clientX, clientY }) {
  const drawing = target.closest?.("figure > svg");
  if (!drawing) return null;
  const at = new DOMPoint(clientX, clientY).matrixTransform(drawing.getScreenCTM().inverse());
  let nearest = null, reach = REACH;
  for (const link of drawing.querySelectorAll("a")) {
    const distance = Math.hypot(link.dataset.x - at.x, link.dataset.y - at.y);
    if (distance <= reach) [nearest, reach] = [link, distance];
  }
  return nearest;
}

function save(drawing, title) {
  const copy = drawing.cloneNode(true);
  for (const link of copy.querySelectorAll("a")) link.replaceWith(...link.children);
  copy.prepend(svg("title", {}, title));
  const file = new Blob([new XMLSerializer().serializeToString(copy)], { type: "image/svg+xml" });
  const name = title.toLowerCase().replace(/[^a-z0-9]+/g, "-").slice(0, 60);
  html("a", { href: URL.createObjectURL(file), download: `${name}.svg` }).click();
}

// Gives the function that draws the figure again if its width has changed.
function mountChart(source) {
  const chart = JSON.parse(source.textContent), figure = source.parentElement;
  let drawing = svg("svg"), width = 0, everything = false;
  const paint = () => {
    const old = drawing;
    drawing = draw(chart, width, everything);
    old.replaceWith(drawing);
    rove(drawing);
  };
  const widen = ({ target }) => {
    everything = !everything;
    target.setAttribute("aria-pressed", everything);
    paint();
  };
  source.after(drawing);
  fill(figure.querySelector("figcaption"), {}, [
    (chart.x.focus || chart.y.focus) && html("button", { "aria-pressed": false, click: widen }, "Full range"),
    html("button", { "aria-label": `Save SVG: ${chart.title}`, click: () => save(drawing, chart.title) }, "Save SVG"),
  ]);
  return () => {
    if (!figure.clientWidth || figure.clientWidth === width) return;
    width = figure.clientWidth;
    paint();
  };
}
