import os
import shutil
import sys

import pytest
import yaml
from uv import find_uv_bin

from builder.commands.deploy import get_pages_url
from builder.commands.init import WORKFLOW_PATH, create_workflow
from tests.conftest import require_tool
from tests.harness import REPOSITORY, SiteFixture, commit_all, format_cell, format_front_matter, posix_only, run_command


def add_remote(blog):
    """Gives a function that runs git in the remote."""
    remote = blog.root.with_name("remote.git")
    run_command("git", "init", "-q", "--bare", remote)
    commit_all(blog.root)
    run_command("git", "remote", "add", "origin", remote, cwd=blog.root)
    return lambda *arguments: run_command("git", *arguments, cwd=remote)


def test_deploy_publishes_no_draft_no_failure_and_no_empty_commit(blog):
    blog.write_post(format_front_matter(date="2026-01-01"), format_cell("17"))
    blog.write_post(format_front_matter(draft="true"), name="draft.md")
    blog.write("static/CNAME", "notes.example.org\n")
    remote = add_remote(blog)
    blog.build("--drafts")
    blog.run("deploy")
    files = remote("ls-tree", "-r", "--name-only", "gh-pages").split()
    assert {".nojekyll", "CNAME", "post/index.html", "feed.xml"} <= set(files)
    assert "draft/index.html" not in files
    first = remote("rev-parse", "gh-pages")
    assert "up to date" in blog.run("deploy")
    blog.write_post(format_cell("1 / 0"))
    blog.run("deploy", status=1)
    assert remote("rev-parse", "gh-pages") == first

    shutil.rmtree(blog.root / "static")
    blog.write_post(format_cell("23"))
    blog.run("deploy")
    assert remote("rev-parse", "gh-pages^") == first
    assert remote("show", "gh-pages:CNAME") == "notes.example.org"
    assert 'href="https://notes.example.org/post/"' in remote("show", "gh-pages:post/index.html")
    assert run_command("git", "branch", "--format=%(refname:short)", cwd=blog.root) == "main"


def test_deploy_derives_the_url_and_rejects_what_github_would(blog):
    blog.write_post("Text")
    assert "git repository" in blog.run("deploy", status=1)
    remote = add_remote(blog)
    # git itself sends this url to the local remote, so nothing leaves the machine.
    url = "git@github.com:Someone/notes.git"
    run_command("git", "config", f"url.{blog.root.with_name('remote.git').as_posix()}.insteadOf", url, cwd=blog.root)
    run_command("git", "remote", "set-url", "origin", url, cwd=blog.root)
    blog.run("deploy")
    assert "https://someone.github.io/notes/post/" in remote("show", "gh-pages:sitemap.xml")
    os.truncate(blog.write("static/huge.bin", ""), 101 * 2**20)
    assert "huge.bin: GitHub rejects a file over 100 MiB" in blog.run("deploy", status=1)


@pytest.mark.parametrize(
    ("remote", "url"),
    [
        ("https://github.com/u/u.github.io", "https://u.github.io/"),
        ("ssh://git@github.com/u/a.b.git", "https://u.github.io/a.b/"),
        ("https://notgithub.com/u/r.git", None),
    ],
)
def test_the_address_of_a_remote(remote, url):
    assert get_pages_url(remote) == url


def test_this_repositorys_workflow_is_the_one_that_init_writes():
    assert (REPOSITORY / WORKFLOW_PATH).read_text(encoding="utf-8") == create_workflow(".", "3.15")


def test_the_workflows_pass_actionlint(blog):
    actionlint = require_tool(shutil.which("actionlint"), "actionlint")
    blog.run("init")
    assert run_command(actionlint, blog.root / WORKFLOW_PATH, *(REPOSITORY / ".github/workflows").iterdir()) == ""


@posix_only
@pytest.mark.parametrize("origin", ["wheel", "git", "directory"])
def test_from_an_install_to_a_published_site(tmp_path, origin):
    source, uv = tmp_path / "source", find_uv_bin()
    for name in ("builder", "templates"):
        shutil.copytree(REPOSITORY / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / name, source)
    commit_all(source)
    requirement = {"git": f"git+{source.as_uri()}", "directory": source}.get(origin)
    if origin == "wheel":
        run_command(uv, "build", "--wheel", "--out-dir", tmp_path / "dist", source)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    run_command(uv, "venv", "--python", sys.executable, tmp_path / "env")
    run_command(uv, "pip", "install", "--python", tmp_path / "env", requirement)

    blog = SiteFixture(tmp_path / "blog", python=tmp_path / "env/bin/python")
    blog.run("init")
    assert blog.build() == ["posts/tea.en.md"]
    remote = add_remote(blog)
    blog.run("deploy")
    assert "0,048" in remote("show", "gh-pages:pt/posts/tea/index.html")

    # The workflow's own shell steps, in a fresh clone that has the cache restored.
    run_command("git", "clone", "-q", blog.root, clone := tmp_path / "clone")
    shutil.copytree(blog.root / ".builder-cache", clone / ".builder-cache")
    environment = os.environ | {
        "PATH": os.path.dirname(uv) + os.pathsep + os.environ["PATH"],
        "UV_PYTHON": sys.executable,
    }
    for step in yaml.safe_load(blog.read(WORKFLOW_PATH))["jobs"]["build"]["steps"]:
        if "run" in step:
            variables = {
                name: "https://u.github.io/r" if "base_url" in value else value for name, value in step["env"].items()
            }
            output = run_command("bash", "-e", "-c", step["run"], cwd=clone, env=environment | variables)
    assert "Built 2 pages" in output
    assert "Ran " not in output
    assert "https://u.github.io/r/pt/posts/tea/" in SiteFixture(clone).read("site/pt/feed.xml")


def test_the_job_summary_and_annotations_on_github_actions(blog, tmp_path):
    blog.environment |= {
        "GITHUB_ACTIONS": "true",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
        "GITHUB_WORKSPACE": str(blog.root),
    }
    blog.write("content/n.txt", "17")
    blog.build_and_get_text("`{python} open('n.txt').read()`")
    blog.write("content/n.txt", "<b>|@name")
    blog.build()
    assert "| ` 17 ` | ` <b>\\|@name ` |" in (tmp_path / "summary").read_text()
    assert "n.txt changed" in (tmp_path / "summary").read_text()
    blog.write_post("\n", format_cell("1 / 0"))
    assert "\n::error file=content/post.md,line=3::ZeroDivisionError" in blog.build_expecting_failure()


def test_deploy_sets_the_domain_and_the_committer(blog):
    blog.write_settings('url = "https://notes.example.org/"')
    blog.write_post("Text")
    remote = add_remote(blog)
    run_command("git", "config", "--rename-section", "user", "committer", cwd=blog.root)
    blog.environment["GIT_CONFIG_GLOBAL"] = os.devnull
    blog.run("deploy")
    assert remote("show", "gh-pages:CNAME") == "notes.example.org"
    assert remote("log", "--format=%cn", "gh-pages") == "Test"


def test_init_adds_its_table_to_an_existing_project(blog):
    blog.write("pyproject.toml", '[project]\nname = "mine"')
    blog.run("init")
    assert blog.read("pyproject.toml").startswith('[project]\nname = "mine"\n\n[tool.builder]')
