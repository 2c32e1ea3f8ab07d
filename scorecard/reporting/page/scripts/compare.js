const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (sign) => sign.charCodeAt(0));
const source = await new Response(new Response(packed).body.pipeThrough(new DecompressionStream("gzip"))).blob();
const src = URL.createObjectURL(new Blob([source], { type: "text/javascript;charset=utf-8" }));
await new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src, onload })));

const figures = JSON.parse(document.getElementById("charts").textContent);
const axis = { fixedrange: true, zeroline: false, automargin: true, gridcolor: "#eceef2" };
const drawn = [...document.querySelectorAll(".chart")].map((chart, place) => {
  const { data, layout } = figures[place];
  const whole = {
    margin: { t: 10, b: 30, l: 8, r: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, color: "#1c2430" },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    xaxis: { ...axis, showgrid: false, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  return Plotly.newPlot(chart, data, whole, { displayModeBar: false, responsive: true });
});
await Promise.all(drawn);
document.body.classList.add("ready");
