import os
import shutil
import signal
import sys

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.harness")

from tests.harness import REPOSITORY, SiteFixture  # noqa: E402

# FUZZ=20000 turns the property tests into a long, unseeded fuzzing run.
settings.register_profile(
    "builder",
    max_examples=int(os.environ.get("FUZZ", 200)),
    derandomize="FUZZ" not in os.environ,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("builder")

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """A test that needs no site on disk and no browser is quick."""
    for item in items:
        if {"tmp_path", "tmp_path_factory", "browser"}.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.quick)


@pytest.fixture
def blog(tmp_path):
    return SiteFixture(tmp_path / "blog")


@pytest.fixture(params=["fork", "spawn"])
def site_for_each_launcher(request, blog):
    """A blog that is built once with each way of starting workers."""
    if request.param == "fork" and sys.platform != "linux":
        pytest.skip("workers are forked on Linux only")
    blog.environment["BUILDER_WORKERS"] = request.param
    return blog


def copy_sample(directory):
    shutil.copytree(REPOSITORY / "content", directory / "content")
    shutil.copy(REPOSITORY / "pyproject.toml", directory)
    return SiteFixture(directory)


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """The sample blog, built for a base path. Tests only read it."""
    blog = copy_sample(tmp_path_factory.mktemp("sample"))
    blog.build("--url", "https://example.org/lab/")
    return blog


def require_tool(found, what):
    """Skips where a tool is missing, except under .ci/run, which installs them all."""
    if not found:
        (pytest.fail if os.environ.get("BUILDER_REQUIRE_TOOLS") else pytest.skip)(f"{what} was not found")
    return found
