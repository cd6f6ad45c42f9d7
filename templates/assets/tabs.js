// Without this script, a tabset's sections are shown one under another.
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1 };
let tabsetCount = 0;

class Tabset extends HTMLElement {
  #buttons = [];
  #panels = [];

  connectedCallback() {
    if (this.#panels.length) return;
    const list = Object.assign(document.createElement("div"), { role: "tablist" });
    tabsetCount += 1;
    this.#panels = [...this.querySelectorAll(":scope > .tab")];
    this.#buttons = this.#panels.map((panel, index) => {
      const button = Object.assign(document.createElement("button"), { role: "tab", id: `tab-${tabsetCount}-${index}` });
      button.innerHTML = panel.firstElementChild.innerHTML;
      button.onclick = () => this.#selectInGroup(index);
      panel.role = "tabpanel";
      panel.setAttribute("aria-labelledby", button.id);
      panel.addEventListener("beforematch", () => (this.selectedIndex = index));
      return list.appendChild(button);
    });
    list.onkeydown = (event) => this.#handleKey(event);
    this.prepend(list);
    this.selectedIndex = Math.max(this.#panels.findIndex((panel) => panel.querySelector(":target")), 0);
  }

  get selectedIndex() {
    return this.#panels.findIndex((panel) => !panel.hidden);
  }

  set selectedIndex(selectedIndex) {
    if (!this.#panels[selectedIndex]) return;
    for (const [index, button] of this.#buttons.entries()) {
      button.ariaSelected = index === selectedIndex;
      button.tabIndex = index === selectedIndex ? 0 : -1;
      this.#panels[index].hidden = index !== selectedIndex && "until-found";
    }
  }

  #selectInGroup(index) {
    const title = this.#buttons[index].textContent;
    for (const other of this.dataset.group ? document.querySelectorAll("builder-tabs") : []) {
      if (other.dataset.group === this.dataset.group) other.selectedIndex = other.#buttons.findIndex((button) => button.textContent === title);
    }
    this.selectedIndex = index;
  }

  #handleKey(event) {
    const count = this.#buttons.length;
    const step = KEY_STEPS[event.key] * (this.matches(":dir(rtl)") ? -1 : 1);
    const index = { Home: 0, End: count - 1 }[event.key] ?? (this.selectedIndex + step + count) % count;
    if (Number.isNaN(index)) return;
    event.preventDefault();
    this.#selectInGroup(index);
    this.#buttons[index].focus();
  }
}

customElements.define("builder-tabs", Tabset);
