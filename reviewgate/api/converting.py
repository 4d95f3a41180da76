"""Reviews as SARIF, with no judging."""

from collections.abc import Iterator

from reviewgate.engine.intake import problems
from reviewgate.model.member import Problem, Reviews
from reviewgate.sarif.build import make_run
from reviewgate.writers.sarif import render_runs


def convert(reviews: Reviews) -> tuple[Iterator[bytes], tuple[Problem, ...]]:
    """The SARIF, and what is missing from it. An unread input is a failed run, so no pipe loses it."""
    runs = [source.run for source in reviews.sources]
    runs += [
        make_run(
            "sarif", "reviewgate", [], slug="reviewgate", input=problem.input, failures=[problem.message]
        )
        for problem in reviews.problems
    ]
    return render_runs(runs), problems(reviews.problems, reviews.sources, reviews.members, ())
