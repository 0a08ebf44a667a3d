"use strict";

const element = (id) => document.getElementById(id);
const BLUE = "#1f6fb2", ORANGE = "#d9730d", INK = "#1c2430";
const NO_FRAMES = ["no footage", "purged"];
const CONFIG = { displayModeBar: false, responsive: true };
let camera;

function unpack(id) {
  const bytes = Uint8Array.from(atob(element(id).textContent), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).text();
}

// Plotly reads tags in its text, and users' names must stay text.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

// The camera's wall clock is handled as UTC, so that the reader's own time zone plays no part.
const wall = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 23).replace("T", " ");

function offset(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 3600)}:${wall(whole).slice(14, 19)}`;
}

function when(bin) {
  const start = camera.starts_s[bin], ahead = camera.utc_offsets_s[bin];
  if (!camera.clocked) return offset(start);
  const isSeasonal = camera.utc_offsets_s.some((other) => other !== ahead);
  const zone = ` UTC${ahead < 0 ? "-" : "+"}${wall(Math.abs(ahead)).slice(11, 16)}`;
  return wall(start).slice(0, 19) + (isSeasonal ? zone : "");
}

function describe(place, bin) {
  if (place.status[bin] !== "ok") return `not counted: ${place.status[bin]}`;
  let text = place.kind === "line"
    ? `${place.in[bin]} in, ${place.out[bin]} out`
    : `mean ${place.mean[bin]}, peak ${place.peak[bin]}`;
  if (place.visits?.[bin]) text += `, visits ${place.visits[bin]}, dwell ${place.dwell_s[bin]} s`;
  return `${text}; ${place.observed_s[bin]} of ${camera.lengths_s[bin]} s observed`;
}

function lead(place, bin) {
  const video = place.video[bin], seconds = place.video_offset_s[bin];
  const where = video === null ? "" : ` Video ${video} at ${offset(seconds)} (${seconds} s).`;
  element("lead").textContent = `${when(bin)}: ${describe(place, bin)}.${where}`;
}

function layout(extra) {
  return {
    margin: { l: 48, r: 12, t: 8, b: 42 },
    font: { family: "system-ui, sans-serif", size: 12, color: INK },
    ...extra,
  };
}

// A level across each bin. It breaks at nulls, and where the clocks change.
function steps(values) {
  const x = [], y = [];
  values.forEach((value, bin) => {
    const start = camera.starts_s[bin];
    if (bin && camera.utc_offsets_s[bin] !== camera.utc_offsets_s[bin - 1]) {
      x.push(wall(start));
      y.push(null);
    }
    x.push(wall(start), wall(start + camera.lengths_s[bin]));
    y.push(value, value);
  });
  return { x, y, mode: "lines", hoverinfo: "skip" };
}

// Shading over the bins that `depth` picks, from the top of the chart down by that share.
function shade(name, colour, depth) {
  const shares = camera.starts_s.map((_, bin) => depth(bin));
  const { x, y } = steps(shares);
  return {
    x, y: y.map((share) => share ?? 0), name, yaxis: "y2", mode: "none", hoverinfo: "skip",
    fill: "tozeroy", fillcolor: colour, visible: shares.some(Boolean),
  };
}

function totals(place) {
  if (place.kind === "view" || !place.status.includes("ok")) return "";
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  if (place.kind === "line") return `In all, ${sum(place.in)} in and ${sum(place.out)} out. `;
  const visits = sum(place.visits);
  const dwell = sum(place.dwell_s.map((seconds, bin) => seconds * place.visits[bin])) / visits;
  return visits ? `Visits: ${visits} in all, of ${dwell.toFixed(1)} s on average. ` : "";
}

function drawSeries(place) {
  const isLine = place.kind === "line";
  const missing = (bin) => 1 - place.observed_s[bin] / camera.lengths_s[bin];
  const isOk = (bin) => place.status[bin] === "ok";
  const hasFrames = (bin) => !NO_FRAMES.includes(place.status[bin]);
  const [first, second] = isLine ? ["in", "out"] : ["mean", "peak"];
  const traces = [
    shade("no frames", "rgba(120,130,145,.25)", (bin) => +!hasFrames(bin)),
    shade("unusable", "rgba(232,163,61,.35)", (bin) => +(hasFrames(bin) && !isOk(bin))),
    shade("part missing", "rgba(120,130,145,.12)",
      (bin) => (isOk(bin) && missing(bin) > 0.02 ? missing(bin) : 0)),
    { ...steps(place[second]), name: second, line: { color: isLine ? ORANGE : "#9cc0e0", width: 1.5 } },
    { ...steps(place[first]), name: first, line: { color: BLUE, width: 2 } },
    {
      x: camera.starts_s.map((start, bin) => wall(start + camera.lengths_s[bin] / 2)),
      y: place[first].map((value) => value ?? 0),
      text: camera.starts_s.map((_, bin) => plain(`${when(bin)}: ${describe(place, bin)}`)),
      mode: "markers", marker: { opacity: 0, color: INK }, hoverinfo: "text", showlegend: false,
    },
  ];
  const last = camera.starts_s.length - 1, end = camera.starts_s[last] + camera.lengths_s[last];
  const top = place[second].concat(place[first]).reduce((a, b) => Math.max(a, b ?? 0), 1);
  element("series-note").textContent =
    `${totals(place)}${isLine ? "Crossings" : "People"} in bins of ${camera.interval}` +
    `${camera.clocked ? "" : ", from the start of the video"}. Drag to zoom; double-click to go back.`;
  element("lead").textContent = "Click a bin to see its video and offset.";
  return Plotly.newPlot("series", traces, layout({
    hovermode: "x", hoverdistance: -1,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", traceorder: "reversed" },
    xaxis: {
      type: "date", range: [wall(camera.starts_s[0]), wall(end)], showspikes: false,
      hoverformat: " ",
      tickformat: camera.clocked ? "" : end > 86400 ? "day %-j %H:%M" : "%H:%M:%S",
    },
    yaxis: { range: [-0.03 * top, 1.05 * top], fixedrange: true, zeroline: false },
    yaxis2: { overlaying: "y", range: [1, 0], visible: false, fixedrange: true },
  }), CONFIG).then((plot) => plot.on("plotly_click", (event) => lead(place, event.points[0].pointIndex)));
}

function drawHeat(place) {
  const what = place.kind === "line" ? "crossings" : "mean";
  element("heat-note").textContent =
    `${place.kind === "line" ? "Crossings, both ways" : "Mean people"}. Grey hours were not counted.`;
  const heat = {
    type: "heatmap", x: [...Array(24).keys()], y: camera.days,
    z: camera.days.map((_, day) => place.heat.slice(24 * day, 24 * day + 24)),
    zmin: 0, zmax: place.heat.reduce((a, b) => Math.max(a, b ?? 0), 0) || 1,
    colorscale: [[0, "#ffffff"], [0.4, "#7db3dc"], [1, "#0b3c6e"]],
    colorbar: { thickness: 10, outlinewidth: 0 }, hoverongaps: false,
    hovertemplate: `%{y}, %{x}:00: ${what} %{z}<extra></extra>`,
  };
  const frame = { showgrid: false, zeroline: false, showline: true, mirror: true, linecolor: "#b9c0ca" };
  return Plotly.newPlot("heat", [heat], layout({
    plot_bgcolor: "#c9ced6",
    xaxis: { ...frame, dtick: 3, ticksuffix: ":00" },
    yaxis: { ...frame, type: "category", autorange: "reversed", automargin: true, nticks: 12 },
  }), CONFIG);
}

function drawWalk() {
  const { grid, aspect, is_sample, zones, lines } = camera.walk;
  const isEmpty = !grid.flat().some(Boolean);
  element("walk-note").textContent =
    (isEmpty ? "Nobody was seen" : "Where feet spend time in the picture") +
    (is_sample ? ", in a sample of the period." : ".");
  const dx = 1 / grid[0].length, dy = 1 / grid.length;
  const heat = {
    type: "heatmap", x0: dx / 2, dx, y0: dy / 2, dy, zmin: 0, zmax: 10, zsmooth: "best",
    z: grid.map((row) => row.map(Math.sqrt)), showscale: false, hoverinfo: "skip",
    colorscale: [[0, "rgba(255,214,120,0)"], [0.25, "rgba(255,190,70,.7)"], [1, "rgba(170,20,20,.95)"]],
  };
  const outline = (name, points) => ({
    x: points.map((point) => point[0]), y: points.map((point) => point[1]), text: [plain(name)],
    mode: "lines+text", line: { color: BLUE, width: 2 }, hoverinfo: "skip",
    textposition: `${points[0][1] < 0.1 ? "bottom" : "top"} ${points[0][0] > 0.7 ? "left" : "right"}`,
    textfont: { color: BLUE, shadow: "0 0 3px #fff" },
  });
  const outlines = [
    ...zones.map(({ name, points }) => outline(name, [...points, points[0]])),
    ...lines.map(({ name, points }) => outline(name, points)),
  ];
  const picture = {
    source: camera.picture, xref: "x", yref: "y", x: 0, y: 0, sizex: 1, sizey: 1,
    sizing: "stretch", layer: "below",
  };
  const axis = { dtick: 0.2, constrain: "domain", fixedrange: true, zeroline: false, showgrid: false };
  return Plotly.newPlot("walk", [heat, ...outlines], layout({
    showlegend: false, plot_bgcolor: "#f3f5f8", images: camera.picture ? [picture] : [],
    xaxis: { ...axis, range: [0, 1] },
    yaxis: { ...axis, range: [1, 0], scaleanchor: "x", scaleratio: 1 / aspect },
  }), CONFIG);
}

function showPlace() {
  const place = camera.places[element("place").value];
  return Promise.all([drawSeries(place), drawHeat(place)]);
}

async function showCamera() {
  const index = element("camera").value;
  const chosen = JSON.parse(await unpack(`camera-${index}`));
  if (index !== element("camera").value) return; // the reader has moved on
  camera = chosen;
  let start = 0;
  camera.starts_s = camera.steps_s.map((step) => (start += step));
  element("place").replaceChildren(...camera.places.map(({ kind, name }, number) =>
    new Option(kind === "view" ? "Whole view" : `${name} (${kind})`, number)));
  await Promise.all([showPlace(), drawWalk()]);
  document.body.dataset.shown = index;
}

async function main() {
  const library = document.createElement("script");
  library.textContent = await unpack("plotly");
  document.head.append(library);
  element("camera").onchange = showCamera;
  element("place").onchange = showPlace;
  element("health").onclick = ({ target }) => {
    if (target.dataset.camera === undefined) return;
    element("camera").value = target.dataset.camera;
    showCamera();
    scrollTo(0, 0);
  };
  element("find")?.addEventListener("input", ({ target }) => {
    for (const row of element("health").tBodies[0].rows) {
      row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
    }
  });
  await showCamera();
}

main();
