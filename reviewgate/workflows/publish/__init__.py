"""The one summary comment of a pull request."""

import re
from pathlib import Path

import msgspec

from reviewgate.decoding.files import read_limited
from reviewgate.decoding.text import decode_text
from reviewgate.hosts.github import Comment, GitHub
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.project.project import Project
from reviewgate.workflows.pr.access import branch_pull, connect, read_reference, target_of
from reviewgate.writers.common.escape import CUT_TO_FIT, length
from reviewgate.writers.views.summary_comment import Saved, render_comment

_MARK = "<!-- reviewgate:summary -->"
_ROOM = 65_000
"""GitHub refuses a comment of over 65,536 characters."""


def summary_of(report: str) -> str:
    """The comment for the text of a JSON report."""
    return render_comment(msgspec.json.decode(report, type=Saved), _ROOM)


def post_saved(project: Project, reference: str | None, path: Path) -> str:
    """Make a saved report the summary comment, and say what came of it."""
    text = _saved_summary(path)
    number, url = read_reference(reference)
    with connect(target_of(project, url)) as github:
        number = number or branch_pull(project, github)
        return f"The summary comment on #{number} is {keep_summary(github, number, text)}."


def _saved_summary(path: Path) -> str:
    """The comment for a saved report: JSON, or Markdown as it stands."""
    text = decode_text(read_limited(path, Limits()), str(path))
    if re.match(r"## (\S+ )?reviewgate: ", text):
        return _cut(text)
    try:
        return summary_of(text)
    except msgspec.DecodeError as error:
        raise ReviewgateError(
            f"it is no report of reviewgate's: {error}",
            remedy="Pass the reviewgate.json that --out writes.",
            where=str(path),
        ) from None


def keep_summary(github: GitHub, number: int, text: str) -> str:
    """Post the comment, or bring it up to date. Returns which it was."""
    body = f"{_MARK}\n{text}".strip()

    def current() -> Comment | None:
        marked = (each for each in github.conversation(number) if (each.body or "").startswith(_MARK))
        return next((each for each in marked if github.wrote(each)), None)

    def is_up_to_date(comment: Comment | None) -> bool:
        return comment is not None and (comment.body or "").replace("\r\n", "\n").strip() == body

    if not (comment := current()):
        github.write_once(lambda: github.comment(number, body), lambda: current() is not None)
        return "posted"
    if is_up_to_date(comment):
        return "already up to date"
    github.write_once(lambda: github.edit_comment(comment, body), lambda: is_up_to_date(current()))
    return "updated"


def _cut(text: str) -> str:
    if length(text) <= _ROOM:
        return text
    # The notice goes under the heading, since the cut may leave a fold or a code block open.
    heading, _, rest = text.partition("\n")
    text = f"{heading}\n\n{CUT_TO_FIT}\n{rest}"
    kept = text.encode("utf-16-le", "replace")[: 2 * _ROOM].decode("utf-16-le", "ignore")
    return kept.rpartition("\n")[0]
