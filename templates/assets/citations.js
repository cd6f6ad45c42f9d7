// Shows a citation's entry while the citation has the pointer or the focus.
const SCREEN_MARGIN = 12;
const preview = Object.assign(document.createElement("div"), { className: "citation-preview", role: "tooltip" });

function updatePreview({ target }) {
  if (preview.contains(target)) return;
  const citation = target.closest?.("a.citation");
  const entry = citation && document.getElementById(citation.getAttribute("href").slice(1));
  if (!entry) return preview.remove();
  preview.innerHTML = entry.innerHTML;
  document.body.append(preview);
  const { left, bottom } = citation.getBoundingClientRect();
  const maxLeft = document.documentElement.clientWidth - preview.offsetWidth - SCREEN_MARGIN;
  preview.style.left = `${Math.max(Math.min(left, maxLeft), SCREEN_MARGIN) + scrollX}px`;
  preview.style.top = `${bottom + scrollY}px`;
}

document.addEventListener("pointerover", updatePreview);
document.addEventListener("focusin", updatePreview);
document.addEventListener("keydown", ({ key }) => key === "Escape" && preview.remove());
