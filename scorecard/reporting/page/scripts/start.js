if (trials.length) {
  startBrowser();
  startGrid();
}
await Promise.all([startAddress(), startCharts()]);
document.body.classList.add("ready");
