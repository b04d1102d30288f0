// Plotly makes and styles an element for each mark, which takes seconds for thousands. There it draws only the axes
// and the labels, and the same traces are painted on a canvas above them.

const MOST_MARKS = 400;
const OUTLINES = new Map([...SHAPES, ["x-thin", "M-5-5L5,5M-5,5L5-5"]].map(([symbol, outline]) => [symbol, new Path2D(outline)]));

// From a pair of figures to its pixel. The layout must fix its size, its margins and both ranges.
function placing({ width, height, margin, xaxis, yaxis }) {
  const along = ({ type, range: [low, high] }, from, to) => (value) =>
    from + (((type === "log" ? Math.log10(value) : value) - low) / (high - low)) * (to - from);
  const [across, up] = [along(xaxis, margin.l, width - margin.r), along(yaxis, height - margin.b, margin.t)];
  return (x, y) => [across(x), up(y)];
}

function paintLine(pen, pixels, { color, width, dash }) {
  Object.assign(pen, { strokeStyle: color, lineWidth: width });
  pen.setLineDash(dash === "solid" ? [] : dash.split(",").map(Number.parseFloat));
  pen.beginPath();
  for (const pixel of pixels) pen.lineTo(...pixel);
  pen.stroke();
}

// The outlines are drawn for a size of 9.
function paintMarks(pen, pixels, { symbol, size, color, line }) {
  const scale = size / 9;
  Object.assign(pen, { strokeStyle: line.color, lineWidth: line.width / scale });
  pen.setLineDash([]);
  for (const [place, [x, y]] of pixels.entries()) {
    pen.save();
    pen.transform(scale, 0, 0, scale, x, y);
    pen.fillStyle = color[place];
    pen.fill(OUTLINES.get(symbol[place]));
    pen.stroke(OUTLINES.get(symbol[place]));
    pen.restore();
  }
}

function sketch({ data, layout }) {
  const { width, height } = layout;
  const canvas = element("canvas", { width: width * devicePixelRatio, height: height * devicePixelRatio, style: `width: ${width}px` });
  const [pen, pixelOf] = [canvas.getContext("2d"), placing(layout)];
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const trace of data) {
    const pixels = trace.x.map((x, place) => pixelOf(x, trace.y[place]));
    pen.globalAlpha = trace.opacity;
    if (trace.marker) paintMarks(pen, pixels, trace.marker);
    else paintLine(pen, pixels, trace.line);
  }
  return canvas;
}

async function drawOrSketch(target, { data, layout }) {
  const crowded = data.reduce((sum, trace) => sum + (trace.marker ? trace.x.length : 0), 0) > MOST_MARKS;
  const labels = data.filter((trace) => trace.mode.includes("text")).map((trace) => ({ ...trace, mode: "text" }));
  await (await plotly).react(target, crowded ? labels : data, layout, { staticPlot: true });
  target.querySelector(":scope > canvas")?.remove();
  if (crowded) target.append(sketch({ data, layout }));
}
