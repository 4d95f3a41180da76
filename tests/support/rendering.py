"""Reports for the writers' tests, made by the real adapters and engine."""

import json

from reviewgate.adapters.registry import read_input
from reviewgate.engine.context import JudgeContext
from reviewgate.engine.pipeline import judge
from reviewgate.git.repository import Repository
from reviewgate.git.snapshots import open_snapshot
from reviewgate.model.config import Limits
from reviewgate.model.member import Reviews
from reviewgate.sarif.read import read_run
from reviewgate.writers import RenderOptions, render
from tests.support.reviews import numbered

APP = numbered(30)


def runs_of(source):
    """`source` is a file, its bytes, or its data."""
    if hasattr(source, "read_bytes"):
        return read_input(source.read_bytes(), source.name, Limits())
    return read_input(
        source if isinstance(source, bytes) else json.dumps(source).encode(), "in.json", Limits()
    )


def judged(root, *sources, problems=(), **case):
    reviews = Reviews(problems=tuple(problems))
    for record in map(runs_of, sources):
        reviews = sum(map(read_run, record.runs), reviews + Reviews(problems=record.problems))
    with Repository.find(root) as repository:
        return judge(reviews, open_snapshot(repository, root, None), JudgeContext(**case))


def rendered(report, name, **options):
    return b"".join(render(report, name, RenderOptions(**options))).decode()
