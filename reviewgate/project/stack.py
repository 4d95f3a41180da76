"""Take from the reviews of a branch higher in a stack what they find in this branch's own code."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from reviewgate.engine.exclusion import ChangedLines
from reviewgate.engine.verify import as_meant, verify
from reviewgate.project.inputs import Input
from reviewgate.project.load import read_one
from reviewgate.project.project import Project
from reviewgate.project.run.reviewer import with_outside
from reviewgate.sarif.access import with_facts
from reviewgate.sarif.record import Record


def about_own_code(project: Project, inputs: Sequence[Input]) -> Iterator[Input]:
    """Yield the inputs that have a finding at lines that this branch changes.

    Their other findings are marked as outside the change. Scores are about later work too, and are left out.
    """
    snapshot = project.snapshot
    if not (fork := snapshot.fork(snapshot.commit) if snapshot.commit else None):
        return
    lines = ChangedLines(snapshot.changes_since(fork.commit))
    for each in inputs:
        reviews = read_one(each, project.config)
        places = as_meant(reviews.members, verify(reviews.members, snapshot), snapshot)
        own = {
            member
            for member, place in zip(reviews.members, places, strict=True)
            if place.located and place.line_start and not lines.are_away_from(member, place)
            if not (member.suppressed or member.kind == "failing_test")
        }
        if own:
            sources = with_outside(reviews, set(reviews.members) - own).sources
            yield replace(each, record=Record(runs=[with_facts(s.run, {"score": None}) for s in sources]))
