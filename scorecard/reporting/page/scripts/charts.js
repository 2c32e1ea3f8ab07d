const PRINTED_WIDTHS = { half: 308, whole: 650 };
const charts = [...document.querySelectorAll(".chart")];

function draw(chart, width = chart.clientWidth) {
  const { data, layout } = chart.id === "grid" ? gridFigure(width) : structuredClone(report.charts[chart.id]);
  const axis = { fixedrange: true, zeroline: false, automargin: true, gridcolor: "#eceef2", ticklabelstandoff: 6 };
  const whole = {
    width,
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
    margin: { t: 22, b: 28, l: 8, r: 18 },
    font: { family: getComputedStyle(document.body).fontFamily, size: width < 330 ? 10 : 12, color: "#1c2430" },
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  return Plotly.react(chart, data, whole, { displayModeBar: false });
}

function drawAll() {
  for (const chart of charts) draw(chart);
}

async function startCharts() {
  await plotlyLoaded;
  drawAll();
  followThePage();
  if (trials.length) {
    byId("grid").on("plotly_click", ({ points }) => choose(trials[points[0].customdata]));
    byId("grid-problems").onchange = () => turnGrid(0);
  }
  document.body.classList.add("ready");
}

function followThePage() {
  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(drawAll, 150);
  });
  addEventListener("beforeprint", () => {
    for (const chart of charts) draw(chart, chart.id === "grid" ? PRINTED_WIDTHS.whole : PRINTED_WIDTHS.half);
  });
  addEventListener("afterprint", drawAll);
}

startCharts();
