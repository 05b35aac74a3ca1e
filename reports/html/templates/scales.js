// The ranges and ticks of a chart's axes.

const FONT = "Helvetica, Arial, sans-serif";
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${FONT}`;

const textWidth = (text) => ruler.measureText(text).width;
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);

function shortened(text, room) {
  let kept = text.slice(0, 120);
  while (kept.length > 1 && textWidth(kept) > room) kept = kept.slice(0, -2) + "…";
  return kept;
}

function coordinates(layer) {
  if (layer.kind === "lines") return layer.points.flat();
  if (layer.kind === "spans") return layer.points.flatMap(([a, b, y]) => [[a, y], [b, y]]);
  return layer.points;
}

function extent(chart, name, everything) {
  const axis = chart[name];
  if (axis.names) return [-0.5, axis.names.length - 0.5];
  const values = chart.layers.flatMap(coordinates).map((point) => point[name === "x" ? 0 : 1]);
  const known = values.filter(Number.isFinite);
  const [low, high] = (!everything && axis.focus) || [least(known), most(known)];
  if (!Number.isFinite(high - low)) return [0, 1];
  const margin = (high - low) * (name === "x" ? 0.03 : 0.06) || (axis.whole ? 1 : Math.abs(low) / 20 || 1);
  return [axis.whole && low === 0 ? 0 : low - margin, high + margin];
}

function ticks(axis, [low, high], wanted) {
  if (axis.hidden) return [];
  if (axis.names) return axis.names.map((name, at) => [at, name]);
  const rough = Math.max((high - low) / Math.max(wanted, 2), axis.whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.75);
  const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1;
  const values = Array.from({ length: Math.min(length, 30) }, (_, n) => (first + n) * step);
  return values.map((value) => [value, tickText(value, step, Math.max(-low, high))]);
}

function tickText(value, step, largest) {
  if (value === 0) return "0";
  const last = Math.floor(Math.log10(step) + 1e-9), first = Math.floor(Math.log10(largest));
  if (step >= 1000 && largest < 1e12) {
    return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 12 });
  }
  if (first < -4 || first > 11) return value.toExponential(Math.min(Math.max(first - last, 0), 15));
  return value.toFixed(Math.min(Math.max(-last, 0), 20));
}
