const PRINTED_WIDTH = 308;
const charts = [...document.querySelectorAll(".chart")];

function drawChart(chart, width = chart.clientWidth) {
  const { data, layout } = structuredClone(report.charts[chart.id]);
  const axis = { fixedrange: true, zeroline: false, automargin: true, gridcolor: "#eceef2", ticklabelstandoff: 6 };
  const whole = {
    width,
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
    minreducedwidth: 8,
    font: { family: getComputedStyle(document.body).fontFamily, size: width < 340 ? 10 : 12, color: "#1c2430" },
    ...layout,
    margin: { t: 22, b: 28, l: 8, r: 18, ...layout.margin },
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  return Plotly.react(chart, data, whole, { displayModeBar: false });
}

const drawCharts = (width) => Promise.all(charts.map((chart) => drawChart(chart, width)));

async function startCharts() {
  await plotlyLoaded;
  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(() => drawCharts(), 150);
  });
  addEventListener("beforeprint", () => drawCharts(PRINTED_WIDTH));
  addEventListener("afterprint", () => drawCharts());
  await drawCharts();
}

// The charts take their room at once, so that nothing moves under a reader who was sent to a trial.
for (const chart of charts) chart.style.height = `${report.charts[chart.id].layout.height}px`;
