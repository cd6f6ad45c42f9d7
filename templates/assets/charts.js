// Draws Plotly, Vega and Bokeh charts. A library is loaded when its first chart nears the viewport.
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const scriptRequests = new Map();
const isDark = () => (document.documentElement.dataset.theme || (darkScheme.matches ? "dark" : "light")) === "dark";
const getColors = () => (isDark() ? { text: "#dfe1e5", grid: "#3a3f48" } : { text: "#1f2328", grid: "#e3e0da" });
const TRANSPARENT = "rgba(0,0,0,0)";
let chartCount = 0;

function loadScript(url) {
  const request = scriptRequests.get(url) ?? new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: url, onload: resolve, onerror: reject });
    script.dataset.library = "";
    document.head.append(script);
  });
  scriptRequests.set(url, request);
  return request;
}

// The theme's colours go into the template, so that those that the author set in the layout win.
async function drawPlotly(target, { data, layout, frames, config }) {
  const { text, grid } = getColors();
  const defaults = ((layout.template ??= {}).layout ??= {});
  const hasOwnBackground = (layout.paper_bgcolor ?? layout.plot_bgcolor ?? TRANSPARENT).replaceAll(" ", "") !== TRANSPARENT;
  if (!hasOwnBackground) {
    Object.assign(defaults, { paper_bgcolor: TRANSPARENT, plot_bgcolor: TRANSPARENT, font: { ...defaults.font, color: text } });
    for (const axis of ["xaxis", "yaxis"]) defaults[axis] = { ...defaults[axis], gridcolor: grid, linecolor: grid, zerolinecolor: grid };
    for (const name of ["polar", "ternary", "geo"]) defaults[name] = { ...defaults[name], bgcolor: TRANSPARENT };
    for (const axis of ["xaxis", "yaxis", "zaxis"]) (defaults.scene ??= {})[axis] = { backgroundcolor: TRANSPARENT, gridcolor: grid };
  }
  await Plotly.newPlot(target, { data, frames, layout: { ...layout, width: undefined, autosize: true }, config: { displaylogo: false, ...config, responsive: true } });
  return () => Plotly.purge(target);
}

async function drawVega(target, spec) {
  const { text, grid } = getColors();
  const guide = { labelColor: text, titleColor: text };
  const themeConfig = { background: TRANSPARENT, axis: { ...guide, gridColor: grid }, legend: guide, header: guide, title: { color: text, subtitleColor: text }, text: { color: text }, view: { stroke: grid } };
  const { finalize } = await vegaEmbed(target, spec, { actions: false, renderer: "svg", config: spec.background ? {} : themeConfig });
  return finalize;
}

async function drawBokeh(target, item) {
  target.id = `chart-${++chartCount}`;
  const views = await Bokeh.embed.embed_item(item, target.id);
  const { text, grid } = getColors();
  for (const view of views.roots) {
    if (view.model.properties.sizing_mode) view.model.setv({ sizing_mode: "stretch_width" });
    for (const model of view.model.references()) {
      const colors = { title_text_color: text, axis_label_text_color: text, major_label_text_color: text, label_text_color: text, axis_line_color: text, major_tick_line_color: text, minor_tick_line_color: grid, grid_line_color: grid, outline_line_color: grid, background_fill_color: null, border_fill_color: null };
      if (model.type === "Title") colors.text_color = text;
      for (const [name, color] of Object.entries(colors)) if (model.properties[name]?.dirty === false) model.setv({ [name]: color });
    }
  }
  return () => views.clear();
}

const DRAW_FUNCTIONS = { plotly: drawPlotly, vega: drawVega, bokeh: drawBokeh };
const observer = new IntersectionObserver((entries) => entries.forEach(({ target, isIntersecting }) => isIntersecting && target.drawChart()), { rootMargin: "400px" });

class Chart extends HTMLElement {
  #dispose;

  connectedCallback() {
    observer.observe(this);
  }

  disconnectedCallback() {
    observer.unobserve(this);
    this.#dispose?.();
  }

  async drawChart() {
    observer.unobserve(this);
    const { library, spec, scripts, failed } = this.dataset;
    const target = Object.assign(document.createElement("div"), { className: "chart" });
    try {
      for (const url of scripts.split(", ")) await loadScript(url);
      const data = await (await fetch(spec)).json();
      this.#dispose?.();
      this.querySelector(".chart")?.remove();
      this.append(target);
      this.#dispose = await DRAW_FUNCTIONS[library](target, data);
    } catch (error) {
      console.warn(error);
      target.remove();
      this.append(Object.assign(document.createElement("p"), { className: "note", textContent: failed }));
    }
  }
}

function redrawCharts() {
  for (const chart of document.querySelectorAll("builder-chart:has(> .chart)")) observer.observe(chart);
}

customElements.define("builder-chart", Chart);
addEventListener("builder:theme", redrawCharts);
darkScheme.addEventListener("change", redrawCharts);
