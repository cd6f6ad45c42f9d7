"""The runs of one build, or of one preview session."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from builder.execute.dependencies import RunDependencies
from builder.execute.records import RunRecord
from builder.protocol.messages import ExecutionFailure

_MAX_UNTRACED_RUNS = 4


class RunOutcome(NamedTuple):
    """The latest run of a post."""

    record: RunRecord
    failures: tuple[ExecutionFailure, ...]
    found: RunDependencies
    start_time_ns: int
    end_time_ns: int
    repeats_result: bool
    """Whether the run before it had the same result."""


class RunHistory:
    """Knows the latest outcome of each post, and which posts wrote each file."""

    def __init__(self) -> None:
        self.outcomes: dict[str, RunOutcome] = {}
        self.run_counts = Counter[str]()
        """The runs since the author's last change."""
        self.overlapping_writes: dict[str, str] = {}
        """For a post that wrote a file while another post did too, that file. Each may have read the other's data."""
        self._writers: dict[str, set[str]] = defaultdict(set)

    def add_outcome(self, outcome: RunOutcome) -> set[str]:
        """Record a run, and return the posts whose results its writes have made unreliable."""
        source = outcome.record.source
        if source in self.outcomes:
            for name in self.outcomes[source].found.written_files:
                self._writers[name].discard(source)
        self.outcomes[source] = outcome
        self.run_counts[source] += 1
        self.overlapping_writes.pop(source, None)
        unreliable = set()
        for name in outcome.found.written_files:
            for other in self._writers[name]:
                if other in self.outcomes and self.outcomes[other].end_time_ns > outcome.start_time_ns:
                    self.overlapping_writes |= {source: name, other: name}
                    unreliable |= {source, other}
            self._writers[name].add(source)
        return unreliable

    def reset_run_counts(self, settled_sources: Iterable[str]) -> None:
        """Start counting again for posts that are up to date, unless only their count keeps them from running."""
        for source in settled_sources:
            outcome = self.outcomes.get(source)
            if outcome and not outcome.found.untraced_changes:
                del self.run_counts[source]

    def find_other_writers(self, source: str, name: str) -> list[str]:
        """Return the other posts that wrote the file `name`, if the post at `source` did."""
        writers = self._writers.get(name, set())
        return sorted(writers - {source}) if source in writers else []

    def were_written_by_posts(self, names: set[str]) -> bool:
        """Return whether runs, and not the author, account for the changes to all of the files `names`."""
        untraced = {name for outcome in self.outcomes.values() for name in outcome.found.untraced_changes}
        return all(self._writers.get(name) or name in untraced for name in names)

    def has_untraced_post_settled(self, source: str) -> bool:
        """Return whether to stop rerunning a post for changes that its own untraced code may be making."""
        run_count = self.run_counts[source]
        return run_count >= _MAX_UNTRACED_RUNS or (run_count >= 2 and self.outcomes[source].repeats_result)
