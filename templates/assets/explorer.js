// Python drew every state of an explorer at build time. This only swaps them.
const PRELOAD_MARGIN = "600px";

function getPosition(control) {
  if (control.type === "checkbox") return control.checked ? +control.value : 1 - control.value;
  return control.selectedIndex ?? +control.value;
}

function connectExplorer(form) {
  const stage = form.nextElementSibling;
  const controls = [...form.querySelectorAll("input, select")];
  const status = form.appendChild(Object.assign(document.createElement("p"), { className: "note", role: "status" }));
  let data;
  let request;
  let hasFailed = false;

  function getFrameHtml(frameIndex) {
    const runs = data.frames[frameIndex];
    let html = "";
    for (let index = 0; index < runs.length; index += 2) html += data.pieces.slice(runs[index], runs[index] + runs[index + 1]).join("");
    return html;
  }

  function showFrame() {
    let frameIndex = 0;
    for (const [index, control] of controls.entries()) {
      const values = data.values[index];
      frameIndex = frameIndex * values.length + getPosition(control);
      if (control.type === "range") control.nextElementSibling.value = control.ariaValueText = values[getPosition(control)];
    }
    const scrollOffsets = [...stage.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
    stage.innerHTML = getFrameHtml(frameIndex);
    for (const [index, box] of stage.querySelectorAll(".scroll").entries()) box.scrollLeft = scrollOffsets[index] ?? 0;
  }

  // The stage gets the height of the tallest frame, so that the page stays still while the reader drags.
  function reserveHeight() {
    const oldHeight = (stage.style.minHeight = `${stage.offsetHeight}px`);
    const probe = stage.cloneNode();
    probe.style.cssText = `position:absolute;visibility:hidden;width:${stage.clientWidth}px`;
    stage.before(probe);
    const heights = data.tallest.map((frameIndex) => {
      probe.innerHTML = getFrameHtml(frameIndex);
      return probe.getBoundingClientRect().height;
    });
    probe.remove();
    stage.style.minHeight = stage.clientWidth ? `${Math.ceil(Math.max(...heights))}px` : oldHeight;
  }

  // While the stage does not show what the controls say, it is dimmed.
  function showStatus() {
    const isOutdated = !data && controls.some((control) => control.dataset.isChanged);
    stage.ariaBusy = isOutdated || null;
    status.textContent = hasFailed ? form.dataset.failed : isOutdated ? form.dataset.loading : "";
  }

  async function loadFrames() {
    hasFailed = false;
    showStatus();
    try {
      data = await (await fetch(form.dataset.frames)).json();
      new ResizeObserver(reserveHeight).observe(form);
      showFrame();
    } catch {
      hasFailed = true;
    }
    request = null;
    showStatus();
  }

  const requestFrames = () => data || (request ??= loadFrames());
  for (const control of controls) control.disabled = false;
  form.addEventListener("input", ({ target }) => {
    if (data) return showFrame();
    target.dataset.isChanged = "true";
    if (!hasFailed) requestFrames();
    showStatus();
  });
  form.addEventListener("change", requestFrames); // One retry for each completed action.
  form.addEventListener("submit", (event) => event.preventDefault());
  const observer = new IntersectionObserver((entries) => entries.some((entry) => entry.isIntersecting) && !hasFailed && requestFrames(), { rootMargin: PRELOAD_MARGIN });
  observer.observe(form);
}

const connectExplorers = () => document.querySelectorAll(".explorer > form").forEach(connectExplorer);
addEventListener("builder:update", connectExplorers);
connectExplorers();
