"""Keep one summary comment on a request up to date."""

import re
from pathlib import Path

import msgspec

from reviewgate.decoding.files import read_limited
from reviewgate.decoding.text import decode_text
from reviewgate.hosts import Host
from reviewgate.hosts.detect import open_host, ranked, read_reference
from reviewgate.model.config import Limits
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.host import Comment
from reviewgate.project.project import Project
from reviewgate.writers.common.escape import CUT_TO_FIT, length
from reviewgate.writers.views.summary_comment import Saved, render_comment

_MARK = "<!-- reviewgate:summary -->"


def post_saved(project: Project, reference: str | None, path: Path) -> str:
    """Make a saved report the summary comment, and say what came of it."""
    saved = _read_saved(path)
    number, url = read_reference(reference)
    remotes = project.repo.remotes() if project.repo else []
    with open_host(remotes, url) as host:
        number, room = number or host.find(project.branch, ranked(remotes)), host.max_comment_chars
        text = _cut(saved, room) if isinstance(saved, str) else render_comment(saved, room)
        return f"The summary comment on #{number} is {keep_summary(host, number, text)}."


def _read_saved(path: Path) -> Saved | str:
    """Read a JSON report, or return a Markdown report as it stands."""
    text = decode_text(read_limited(path, Limits()), str(path))
    if re.match(r"## (\S+ )?reviewgate: ", text):
        return text
    try:
        return msgspec.json.decode(text, type=Saved)
    except msgspec.DecodeError as error:
        raise ReviewgateError(
            f"it is no report of reviewgate's: {error}",
            remedy="Pass the reviewgate.json that --out writes.",
            where=str(path),
        ) from None


def keep_summary(host: Host, number: int, text: str) -> str:
    """Post the comment, or bring it up to date. Return which it was."""
    body = f"{_MARK}\n{text}".strip()

    def current() -> Comment | None:
        marked = (each for each in host.conversation(number) if each.body.startswith(_MARK))
        return next((each for each in marked if host.is_ours(each)), None)

    def is_up_to_date(comment: Comment | None) -> bool:
        return comment is not None and comment.body.replace("\r\n", "\n").strip() == body

    if not (comment := current()):
        host.write_once(lambda: host.post(number, body), lambda: current() is not None)
        return "posted"
    if is_up_to_date(comment):
        return "already up to date"
    host.write_once(lambda: host.edit(comment, body), lambda: is_up_to_date(current()))
    return "updated"


def _cut(text: str, room: int) -> str:
    if length(text) <= room:
        return text
    # The notice goes under the heading, since the cut may leave a fold or a code block open.
    heading, _, rest = text.partition("\n")
    text = f"{heading}\n\n{CUT_TO_FIT}\n{rest}"
    kept = text.encode("utf-16-le", "replace")[: 2 * room].decode("utf-16-le", "ignore")
    return kept.rpartition("\n")[0]
