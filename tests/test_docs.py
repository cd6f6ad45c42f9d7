import html
import re

import pytest

from builder.config import Config
from builder.core import limits
from tests.harness import REPOSITORY, extract_text

DOCS = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"(?ms)^(`{3,})\w+ file=(\S+)\n(.*?)^\1$")


def read_text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize("doc", [doc for doc in DOCS if EXAMPLE.search(read_text(doc))], ids=lambda doc: doc.name)
def test_the_examples_build_and_show_what_is_said(blog, doc):
    blog.enable_two_languages()
    blog.write_post("Text")
    for _, name, content in EXAMPLE.findall(read_text(doc)):
        blog.write(name, content)
    blog.build()
    shown = " ".join(extract_text(data.decode()) for name, data in blog.read_output().items() if name.endswith(".html"))
    for claim in re.findall(r"<samp>([^`]*?)</samp>", read_text(doc)):
        assert html.unescape(claim) in shown


def test_links_between_the_docs_work():
    for doc in DOCS:
        prose = re.sub(r"(?s)(`+).*?\1", "", read_text(doc))
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (doc.parent / target).exists(), (doc, target)


def test_the_stated_limits_are_the_real_ones():
    rows = re.findall(r"(?m)\| ([\d,]+)[^|]*\| `(\w+)` \|$", read_text(REPOSITORY / "docs/limits.md"))
    stated = {
        name: int(text.replace(",", "")) * (limits.MEGABYTE if name.endswith("BYTES") else 1) for text, name in rows
    }
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper() and name != "MEGABYTE"}


def test_every_setting_is_in_the_reference():
    reference = read_text(REPOSITORY / "docs/reference.md")
    names = [name.replace("_", "-") for name in Config.__struct_fields__ if name != "lines"]
    assert [name for name in names if not re.search(rf"(?m)^{name} = |`{name}`", reference)] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"(?m)^python3 .*pytest$", read_text(REPOSITORY / "README.md"))
    assert command in read_text(REPOSITORY / ".ci/run")
