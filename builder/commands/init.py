"""`builder init`."""

import json
import shlex
import sys
import uuid
from datetime import date
from pathlib import Path

from builder.commands.install_source import find_install_source
from builder.commands.scaffold import create_files
from builder.core.constants import CONTENT_DIRECTORY, OUTPUT_DIRECTORY, SETTINGS_FILE
from builder.core.diagnostics import BuildError
from builder.core.text import decode_source, parse_toml
from builder.pipeline.reporter import ConsoleReporter

WORKFLOW_PATH = ".github/workflows/publish.yml"
_STARTER_DIRECTORY = Path(__file__).with_name("starter")
_SETTINGS_HEADER = "[tool.builder]"


def create_workflow(requirement: str, python_version: str) -> str:
    text = (_STARTER_DIRECTORY / "publish.yml").read_text(encoding="utf-8")
    return text.replace("$REQUIREMENT", json.dumps(requirement)).replace("$PYTHON", json.dumps(python_version))


def create_support_files(directory: Path, reporter: ConsoleReporter) -> None:
    """Create the publishing workflow and .gitignore. A repository may have its own already, and those are kept."""
    source = find_install_source()
    files = {
        ".gitignore": f"/{OUTPUT_DIRECTORY}/\n.venv/\n__pycache__/\n.ipynb_checkpoints/\n".encode(),
        WORKFLOW_PATH: create_workflow(source.requirement, f"3.{sys.version_info.minor}").encode(),
    }
    if source.wheel:
        files[source.requirement] = source.wheel
    for name in [name for name in files if (directory / name).exists()]:
        del files[name]
        advice = f" Add /{OUTPUT_DIRECTORY}/ to it." if name == ".gitignore" else ""
        reporter.print_message(f"Kept your {name}.{advice}", "yellow")
    create_files(directory, files)
    if source.requirement.startswith("git+file:"):
        reporter.print_message(
            f"builder came from a repository on this machine. Put its public URL in {WORKFLOW_PATH}.", "yellow"
        )


def create_site(directory: Path, reporter: ConsoleReporter) -> None:
    sources = sorted((_STARTER_DIRECTORY / CONTENT_DIRECTORY).rglob("*.*"))
    today = date.today().isoformat().encode()
    files = {
        path.relative_to(_STARTER_DIRECTORY).as_posix(): path.read_bytes().replace(b"$TODAY", today) for path in sources
    }
    settings = (_STARTER_DIRECTORY / "settings.toml").read_text(encoding="utf-8").replace("$FEED_ID", uuid.uuid4().urn)
    addition = _get_settings_addition(directory / SETTINGS_FILE, settings)
    if addition is None:
        files[SETTINGS_FILE] = settings.encode()
    create_files(directory, files)
    if addition:
        with open(directory / SETTINGS_FILE, "ab") as file:
            file.write(addition)
        reporter.print_message(f"Added {_SETTINGS_HEADER} to your {SETTINGS_FILE}.", "yellow")
    create_support_files(directory, reporter)

    reporter.print_message(f"Started a site in {directory}. To see it:", "green")
    if directory != Path():
        reporter.print_message(f"  cd {shlex.quote(str(directory))}")
    reporter.print_message("  builder serve")
    reporter.print_message('To publish it, push it to GitHub and set Settings > Pages > Source to "GitHub Actions".')


def _get_settings_addition(path: Path, settings: str) -> bytes | None:
    """Return builder's table, to append to the file at `path`, or None if there is no file that it can be appended
    to.
    """
    if not path.is_file():
        return None
    data = path.read_bytes()
    table = "\n" + settings[settings.index(_SETTINGS_HEADER) :]
    try:
        parse_toml(f"{decode_source(data)}\n{table}")
    except BuildError:  # It has that table already, or is invalid.
        return None
    table = table if data.endswith(b"\n") else f"\n{table}"
    return table.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode()
