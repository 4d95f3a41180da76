"""Publish a report on a request. This file holds only the summary comment, which `pr` keeps too."""

from collections.abc import Sequence, Set

from reviewgate.hosts import Host, HostError, marks
from reviewgate.model.host import Comment


def summary_among(host: Host, conversation: Sequence[Comment]) -> Comment | None:
    marked = [each for each in conversation if each.body.startswith(marks.SUMMARY)]
    return next(filter(host.is_ours, sorted(marked, key=lambda each: not each.by_token)), None)


def keep_summary(
    host: Host, number: int, text: str, resolved: Set[str] | None = None, head: str | None = None
) -> str:
    """Post the comment, or bring it up to date. Return which it was.

    `resolved` names the threads that we resolved. Without it, the comment keeps those that it names.
    """
    comment = summary_among(host, host.conversation(number))
    body = marks.mark_summary(text, marks.resolved_by_us(comment) if resolved is None else resolved, head)

    def is_up_to_date(comment: Comment | None) -> bool:
        return comment is not None and comment.body.replace("\r\n", "\n").strip() == body

    def arrived() -> bool:
        return is_up_to_date(summary_among(host, host.conversation(number)))

    if is_up_to_date(comment):
        return "already up to date"
    try:
        if comment:
            host.write_once(lambda: host.edit(comment, body), arrived)
            return "updated"
    except HostError as error:  # The comment of a token that was replaced cannot be edited.
        if error.status != 403 or not comment or host.user in (None, comment.login):
            raise
    host.write_once(lambda: host.post(number, body), arrived)
    return "posted"
