import argparse
import compileall
import tempfile
from pathlib import Path

from builder.inputs.installation import PACKAGE_DIRECTORY
from tests.benchmarks.features import time_features
from tests.benchmarks.peers import compare_with_peers, install_peers
from tests.benchmarks.preview import time_resumed_edits


def run_benchmarks(options, work_directory):
    for size in options.sizes:
        yield from compare_with_peers(
            size, work_directory, install_peers((options.peers or work_directory / "peers").absolute())
        )
    if "features" in options.parts:
        yield from ((case, f"{seconds:.2f} s |") for case, seconds in time_features(work_directory))
    if "preview" in options.parts:
        yield from time_resumed_edits(work_directory)


def main():
    parser = argparse.ArgumentParser(description="Times builder beside Zensical and, if it is on PATH, Quarto.")
    parser.add_argument("--sizes", type=int, nargs="*", default=[1, 10, 100, 1000], help="numbers of posts")
    parser.add_argument("--parts", nargs="*", default=["features", "preview"], help="the cases that have no peer")
    parser.add_argument("--peers", type=Path, help="a virtual environment for the peers, to keep between runs")
    options = parser.parse_args()
    compileall.compile_dir(PACKAGE_DIRECTORY, quiet=1)  # As pip does for an installed package, the peers included.
    with tempfile.TemporaryDirectory() as directory:
        print("| Case | builder | Peer |\n|---|--:|---|")
        for case, result in run_benchmarks(options, Path(directory)):
            print(f"| {case} | {result} |", flush=True)


main()
