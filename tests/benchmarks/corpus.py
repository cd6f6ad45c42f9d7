"""One synthetic blog, written in the form that each generator takes. No two posts share text, formulas or data."""

import io
import random
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

import numpy as np

LANGUAGES = ("en", "pt")
PENALTIES = (0, 0.01, 0.1, 0.5, 1, 2, 5)
LABELS = {"Train RMSE": "RMSE de treino", "Test RMSE": "RMSE de teste"}

_SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstvw" for vowel in "aeiou"]
_WORDS = {
    language: ["".join(rng.choices(_SYLLABLES, k=rng.randint(1, 4))) for _ in range(20_000)]
    for language in LANGUAGES
    for rng in [random.Random(language)]
}
_ZIPF = list(accumulate(1 / rank for rank in range(1, 20_001)))
_INLINE = ("x_{%d}", r"\alpha^{%d}", r"\mathbf{w}^\top x + %d", r"\frac{a}{%d}", r"\sqrt{n + %d}", r"\hat{y}_{%d}")
_DISPLAY = r"J(\mathbf{w}) = \frac{1}{%d} \sum_{i=1}^{m} \left( f(x_i) - y_i \right)^2 + \lambda \|\mathbf{w}\|^2"

SWEEP = f"""import numpy as np
data = np.loadtxt(DATA, delimiter=",", skiprows=1)
X = np.column_stack([data[:, 0] ** power for power in range(1, 8)])
Z = (X - X[::2].mean(0)) / X[::2].std(0)
y = data[:, 1] - data[::2, 1].mean()
rows = []
for penalty in {PENALTIES}:
    w = np.linalg.solve(Z[::2].T @ Z[::2] + penalty * np.eye(7), Z[::2].T @ y[::2])
    rows.append([penalty, *(float(np.sqrt(np.mean((Z[k::2] @ w - y[k::2]) ** 2))) for k in (0, 1))])
best = min(row[2] for row in rows)"""
PLOT = """import matplotlib.pyplot as plt
fig, ax = plt.subplots()
ax.plot([row[0] for row in rows], [row[2] for row in rows], "o-")
ax.set(xlabel="λ", ylabel="Test RMSE")"""


class Post(NamedTuple):
    number: int

    @property
    def name(self):
        return f"post-{self.number:04}"

    @property
    def has_figure(self):
        return self.number % 2 == 0

    def create_csv(self, version=0):
        rng = np.random.default_rng([self.number, version])
        x = np.linspace(-1, 1, 200)
        y = np.cos(3 * x) + rng.normal(0, rng.uniform(0.1, 0.9), 200)
        return "x,y\n" + "".join(f"{a:.6f},{b:.6f}\n" for a, b in zip(x, y, strict=True))

    def compute_best_error(self, version=0):
        """What every generator must publish."""
        namespace = {"DATA": io.StringIO(self.create_csv(version))}
        exec(SWEEP, namespace)
        return f"{namespace['best']:.5f}"

    def create_page(self, language, computed, front_matter="", words=1500):
        rng = random.Random(f"{self.number}{language}")

        def draw_words(count):
            return " ".join(rng.choices(_WORDS[language], cum_weights=_ZIPF, k=count))

        def draw_sentence():
            formula = rng.choice(_INLINE) % rng.randrange(999)
            return f"{draw_words(9).capitalize()} ${formula}$ {draw_words(14)}, *{draw_words(2)}* {draw_words(15)}."

        sections = [
            f"## {draw_words(4).capitalize()}\n\n"
            + "\n\n".join("\n".join(draw_sentence() for _ in range(3)) for _ in range(2))
            + f"\n\n$$\n{_DISPLAY % rng.randrange(999)}\n$$\n"
            for _ in range(words // 250)
        ]
        sections.insert(3, computed)
        day = date(2020, 1, 1) + timedelta(self.number)
        tags = f"[topic-{self.number % 7}, theme-{self.number % 31}]"
        return (
            f"---\ntitle: {draw_words(5).capitalize()}\ndate: {day}\ntags: {tags}\n{front_matter}---\n\n"
            + "\n".join(sections)
        )


def _translate_labels(code, language):
    for english, portuguese in LABELS.items() if language == "pt" else ():
        code = code.replace(english, portuguese)
    return code


_PRINT_TABLE = """print("| λ | Train RMSE | Test RMSE |\\n|--:|--:|--:|")
for row in rows:
    print(f"| {row[0]} | {row[1]:.3f} | {row[2]:.3f} |")"""


def create_builder_files(posts):
    yield "pyproject.toml", '[tool.builder]\nurl = "https://example.org/"\nlanguages = ["en", "pt"]\n'
    for post in posts:
        table = 'from builder import table\ntable(rows, ["λ", "Train RMSE", "Test RMSE"], ["g", ".3f", ".3f"])'
        cells = [f'DATA = "data.csv"\n{SWEEP}\n{table}', *([PLOT] if post.has_figure else [])]
        labels = "labels:\n" + "".join(f"  {key}: {value}\n" for key, value in LABELS.items())
        for language, shown, front_matter in (("en", cells, ""), ("pt", [""] * len(cells), labels)):
            computed = "".join(f"```{{python}}\n{code}\n```\n\n" for code in shown) + "Best `{python} best:.5f`.\n"
            yield f"content/posts/{post.name}/index.{language}.md", post.create_page(language, computed, front_matter)
        yield f"content/posts/{post.name}/data.csv", post.create_csv()


_ZENSICAL_SETTINGS = """site_name: Benchmark
site_url: https://example.org/
theme: {name: material, font: false, features: [navigation.prune]}
markdown_extensions: [pymdownx.superfences, {pymdownx.arithmatex: {generic: true}}]
plugins:
  - search
  - markdown-exec
"""


def create_zensical_files(posts):
    yield "mkdocs.yml", _ZENSICAL_SETTINGS
    save = (
        '\nimport io\nbuffer = io.StringIO()\nfig.savefig(buffer, format="svg")\n'
        "plt.close(fig)\nprint(buffer.getvalue())"
    )
    for post in posts:
        for language in LANGUAGES:
            fence = f'```python exec="on" session="{post.name}-{language}"'
            data = f"docs/posts/{post.name}/data.csv"
            computed = (
                f'{fence} source="above"\nDATA = "{data}"\n{SWEEP}\n'
                f'{_PRINT_TABLE}\nprint(f"\\nBest {{best:.5f}}.")\n```\n'
            )
            if post.has_figure:
                computed += f'\n{fence} source="above" html="on"\n{PLOT}{save}\n```\n'
            yield (
                f"docs/{'pt/' if language == 'pt' else ''}posts/{post.name}/index.md",
                post.create_page(language, _translate_labels(computed, language)),
            )
        yield f"docs/posts/{post.name}/data.csv", post.create_csv()


def create_quarto_files(posts):
    settings = "project: {type: website, output-dir: site}\nexecute: {freeze: auto}\n"
    yield "_quarto.yml", settings + "format: {html: {html-math-method: mathml}}\n"
    for post in posts:
        for language, directory in (("en", "posts"), ("pt", "pt/posts")):
            computed = f'```{{python}}\n#| output: asis\nDATA = "data.csv"\n{SWEEP}\n{_PRINT_TABLE}\n```\n\n'
            if post.has_figure:
                computed += f"```{{python}}\n{PLOT}\nplt.show()\n```\n\n"
            computed += 'Best `{python} f"{best:.5f}"`.\n'
            yield (
                f"{directory}/{post.name}/index.qmd",
                post.create_page(language, _translate_labels(computed, language)),
            )
            yield f"{directory}/{post.name}/data.csv", post.create_csv()
