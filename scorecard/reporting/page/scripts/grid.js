const SMALLEST_SQUARE = trials.some((trial) => trial.repeat) ? 36 : 26;
const LARGEST_SQUARE = 44;
const LABEL_ROOM = 120;
let gridStart = 0;

/** Plotly reads tags and entities in its labels. A long name keeps its end, which often tells it from the next. */
function plotted(text, most) {
  const short = text.length > most ? `${text.slice(0, most - 7)}…${text.slice(-6)}` : text;
  return printable(short).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function gridTasks() {
  const tasks = [...taskPlace.keys()];
  const troubled = (task) => trialsOfTask.get(task).some((trial) => trial.outcome !== "completed");
  return byId("grid-problems").checked ? tasks.filter(troubled) : tasks;
}

function square(own, x) {
  const worst = own.reduce((a, b) => (seriousness(b) < seriousness(a) ? b : a));
  const completed = own.filter((trial) => trial.outcome === "completed").length;
  const sign = styles[worst.outcome].mark + (worst.incidents ? "!" : "");
  const about = [`${worst.task_id} · ${worst.config}`, labels.measures[worst.outcome], incidentNames(worst)];
  return {
    worst,
    x,
    y: report.configs.indexOf(worst.config),
    text: own.length > 1 ? `${sign}<br>${completed}/${own.length}` : sign,
    size: own.length === 1 ? 14 : own.length < 10 ? 10 : 6,
    hover: about.filter(Boolean).map((line) => plotted(line, 80)).join("<br>"),
  };
}

function gridFigure(width) {
  const all = gridTasks();
  const configs = report.configs.map((name) => plotted(name, 14));
  const left = Math.min(LABEL_ROOM, 16 + 9 * Math.max(...report.configs.map((name) => name.length)));
  const across = width - left - 24;
  const side = Math.max(SMALLEST_SQUARE, Math.min(LARGEST_SQUARE, Math.floor(across / all.length)));
  const room = Math.max(1, Math.floor(across / side));
  const tasks = paged(byId("grid-pager"), all, gridStart, room, turnGrid);
  const squares = tasks.flatMap((task, x) =>
    [...grouped(trialsOfTask.get(task), (trial) => trial.config).values()].map((own) => square(own, x)),
  );
  const each = (name) => squares.map((one) => one[name]);
  const styled = (name) => squares.map(({ worst }) => styles[worst.outcome][name]);
  const names = tasks.map((task) => plotted(task, 18));
  const longest = Math.max(0, ...tasks.map((task) => Math.min(task.length, 18)));
  const slanted = 8 * longest > side;
  const top = slanted ? 20 + 6 * longest : 24;
  const trace = {
    type: "scatter",
    mode: "markers+text",
    x: each("x"),
    y: each("y"),
    text: each("text"),
    hovertext: each("hover"),
    hoverinfo: "text",
    customdata: squares.map(({ worst }) => trials.indexOf(worst)),
    marker: { symbol: "square", size: side - 3, color: styled("colour") },
    textfont: { color: styled("ink"), size: each("size") },
  };
  const axis = (ticktext) => ({ ticktext, tickvals: [...ticktext.keys()], showgrid: false, automargin: false });
  const layout = {
    height: top + 8 + side * report.configs.length,
    margin: { t: top, b: 8, l: left, r: 24 },
    xaxis: { ...axis(names), side: "top", tickangle: slanted ? -55 : 0, range: [-0.5, room - 0.5] },
    yaxis: { ...axis(configs), range: [configs.length - 0.5, -0.5] },
  };
  return { data: [trace], layout };
}

function turnGrid(start) {
  gridStart = start;
  draw(byId("grid"));
}
