import io

import pytest
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.font_manager import FontProperties

from builder.worker.plots.text_metrics import TextMeasurer


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("family", ["sans-serif", "serif", "monospace", "cmr10"])
@pytest.mark.parametrize("text", ["0.305", "−12", "Test RMSE", "λ = 3", "Razão média", "Ошибка", "模型", "قيمة"])
def test_a_width_is_close_to_that_of_the_shaped_text(family, text):
    renderer = RendererSVG(1, 1, io.StringIO())
    font = FontProperties(family=[family], size=14)
    expected_width = renderer.get_text_width_height_descent(text, font, False)[0]
    assert TextMeasurer().measure_text(renderer, text, font, False)[0] == pytest.approx(expected_width, rel=0.06)
