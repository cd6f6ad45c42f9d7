import gzip
import re

from tests.conftest import copy_sample
from tests.harness import PLAYLIST, SAMPLE_POST, extract_tables

RIDGE = [
    ["0", "0.000", "1.717"],
    ["0.01", "0.281", "0.296"],
    ["0.1", "0.478", "0.646"],
    ["0.5", "0.587", "0.652"],
    ["1", "0.631", "0.650"],
    ["2", "0.666", "0.658"],
    ["5", "0.696", "0.674"],
]


def test_the_tables_have_the_true_values(sample):
    conditioning, root, ridge, *_ = extract_tables(sample.read_body(f"en/{SAMPLE_POST}"))
    assert conditioning[1:] == [
        ["1", "1", "21.54", "1"],
        ["3", "361", "9981", "46.93"],
        ["5", "1.3 × 10⁵", "5.078 × 10⁶", "1629"],
        ["9", "1.7 × 10¹⁰", "2.854 × 10¹²", "2.167 × 10⁶"],
        ["13", "2.2 × 10¹⁵", "4.582 × 10¹⁸", "4.789 × 10⁹"],
    ]
    assert [row[1:] for row in root[1:]] == [["2", "0.300"], ["3", "0.163"], ["4", "0.104"], ["2", "0.000"]]
    assert ridge[1:] == RIDGE


def test_portuguese_has_the_same_numbers_with_commas(sample):
    ridge = extract_tables(sample.read_body(SAMPLE_POST))[2]
    assert ridge == [["λ", "RMSE de treino", "RMSE de teste"], *([v.replace(".", ",") for v in row] for row in RIDGE)]
    assert "<strong>0,296</strong>" in sample.read_body(SAMPLE_POST)


def test_the_sentences_and_answers(sample):
    text = sample.read_text(f"en/{SAMPLE_POST}")
    for sentence in ("least test error is 0.158", "RMSE is 0.866 with", "and 0.204 with", "Its RMSE is 2.000"):
        assert sentence in text
    assert sample.read_body(SAMPLE_POST).count("<summary>Resposta") == 5


def test_new_data_gives_new_numbers_in_both_languages(tmp_path):
    blog = copy_sample(tmp_path)
    blog.build()
    blog.edit(f"content/{PLAYLIST}/noisy-cosine.csv", "19,-1.018878", "19,-0.5")
    assert len(blog.build()) == 3
    best = min(row[2] for row in extract_tables(blog.read_body(f"en/{SAMPLE_POST}"))[2][1:])
    assert best != "0.296"
    assert f"with a test error of {best}." in blog.read_text(f"en/{SAMPLE_POST}")
    assert f"com erro de teste de {best.replace('.', ',')}." in blog.read_text(SAMPLE_POST)
    assert f"`best_error:.3f`: 0.296 → {best}" in blog.last_output


def test_it_builds_with_the_other_math_engine(tmp_path):
    blog = copy_sample(tmp_path)
    blog.edit("pyproject.toml", "[tool.builder]\n", '[tool.builder]\nmath = "latex2mathml"\n')
    assert "latex2mathml cannot convert this formula" in blog.build_expecting_failure()  # An `align` with a label.
    for path in blog.root.glob("content/features.*.qmd"):
        path.unlink()
    blog.build()
    assert "<mn>0,01</mn>" in blog.read_body(SAMPLE_POST)


def test_the_post_is_light(sample):
    page, files = sample.read_page(SAMPLE_POST), sample.read_output()

    def weight(pattern):
        return sum(len(gzip.compress(files[name])) for name in set(re.findall(pattern, page)))

    assert 0 < weight(r"assets/[\w.]+\.(?:css|js)") + len(gzip.compress(page.encode())) <= 40_000
    assert 0 < weight(r"assets/cells/\w+\.json") <= 60_000
    assert 0 < weight(r"assets/explorer\.\w+\.js") < 3_000
    assert 'class="rare"' not in page
