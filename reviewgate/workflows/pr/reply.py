"""Word the replies to reviewers, and post each of them once."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from reviewgate.hosts import Host, HostError
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.evidence import CodeDeleted, CodeEdited
from reviewgate.model.results import GradedClaim, ReplyTarget
from reviewgate.workflows.pr import Dialog
from reviewgate.workflows.pr.autofix import AppliedFix
from reviewgate.workflows.pr.trust import Kind, Signer
from reviewgate.writers.common import wording
from reviewgate.writers.common.escape import code, markdown, one_line, prose
from reviewgate.writers.views.pr_page import rejection

_MOST_PER_COMMENT = 8
"""Replies to one review's body share a comment. This many fit a host's limit however they are escaped."""
_LONGEST = 600
_FOLLOW_UP = "This could not be settled from the diff alone. A person will follow up."


class Reply(Struct, frozen=True):
    origin: ReplyTarget
    kind: Kind
    text: str
    """The text is Markdown."""
    item: GradedClaim | None = None


def _draft(item: GradedClaim) -> str | None:
    """Return the answer to a claim that is not going to be fixed.

    Where its code has changed since, it may have been right and be fixed, so it is neither wrong nor owed.
    """
    has_changed = any(isinstance(e.place.absence, CodeEdited | CodeDeleted) for e in item.entries)
    if has_changed and item.grade.standing != "too-large":
        return None
    if item.grade.standing == "wrong" and any(origin.outdated for origin in item.origins):
        return None
    if item.grade.rejected:
        return rejection(item)
    return _FOLLOW_UP if item.grade.standing == "needs-investigation" else None


def unfixed_replies(items: Sequence[GradedClaim]) -> Iterator[Reply]:
    """Once a thread has had an answer from us, the rest of the discussion is a person's."""
    for item in items:
        kind: Kind = "rejected" if item.grade.rejected else "follow-up"
        for origin in item.origins:
            is_approval = origin.review_state == "APPROVED" and item.severity == "low"
            if (text := _draft(item)) and not (origin.said or origin.answered or is_approval):
                yield Reply(origin, kind, text, item)


def fixed_reply(origin: ReplyTarget, commit: str, fix: AppliedFix | None = None) -> Reply:
    """`fix` is None for the commit of an earlier run."""
    change = f" {prose(fix.change, _LONGEST)}" if fix else ""
    text = f"Fixed in {commit[:7]}.{change}"
    if fix and fix.unproven:
        doubt = f"{fix.unproven}, so please check whether this fixes it."
        text = f"A change for this is in {commit[:7]}.{change}\n\n{doubt}"
    return Reply(origin, "fixed", text, fix.item if fix else None)


def reverted_reply(origin: ReplyTarget, why: str, item: GradedClaim) -> Reply:
    text = f"A fix was tried and reverted: {prose(why, _LONGEST).rstrip('.')}."
    return Reply(origin, "reverted", f"{text} A person will follow up.", item)


class Poster:
    def __init__(self, host: Host, number: int, signer: Signer, dialog: Dialog | None) -> None:
        self._host, self._number, self._signer, self._dialog = host, number, signer, dialog
        self.posted: list[Reply] = []
        self.failures: list[str] = []

    def post(self, replies: Sequence[Reply]) -> None:
        """Raise `ReviewgateError` where the next reply would fail as well, and record other failures."""
        batches: dict[tuple[bool, str | None, Kind], list[Reply]] = {}
        for reply in replies:
            if reply.kind not in reply.origin.said and self._wanted(reply):
                batches.setdefault(
                    (bool(reply.origin.thread), reply.origin.comment.id, reply.kind), []
                ).append(reply)
        for batch in batches.values():
            for start in range(0, len(batch), _MOST_PER_COMMENT):
                part = batch[start : start + _MOST_PER_COMMENT]
                try:
                    self._send(part)
                except HostError as error:
                    message = f"The reply to {part[0].origin.tag} was not posted: {error}"
                    if error.status not in (400, 404, 422):
                        raise ReviewgateError(message) from None
                    self.failures.append(message)
                else:
                    self.posted += part

    def _wanted(self, reply: Reply) -> bool:
        if not self._dialog:
            return True
        about = f": {one_line(reply.item.entries[0].member.claim, 100)}" if reply.item else ""
        self._dialog.show(
            [f"To {reply.origin.comment.author} ({reply.origin.tag}){about}", f"  {reply.text}"]
        )
        return self._dialog.confirm("Post this reply?")

    def _send(self, replies: Sequence[Reply]) -> None:
        host, signer, number, first = self._host, self._signer, self._number, replies[0]
        kind, claims = first.kind, [reply.origin.id for reply in replies]
        if thread := first.origin.thread:
            body = signer.sign(first.text, kind, claims)
            host.write_once(
                lambda: host.reply(thread, body),
                lambda: kind in signer.said_in_thread(host.thread_comments(thread)),
            )
            return
        body = signer.sign(_for_a_review(replies), kind, claims)
        host.write_once(
            lambda: host.post(number, body),
            lambda: kind in signer.said_in_conversation(host.conversation(number)).get(claims[0], ()),
        )


def _for_a_review(replies: Sequence[Reply]) -> str:
    """A review's body and the conversation have no thread, so the reply has to say what it is about."""
    comment = replies[0].origin.comment
    what = "comment" if replies[0].origin.in_conversation else "review"
    review = f"[{what}]({comment.url})" if comment.url and comment.url.startswith("http") else what
    parts = [f"On the {review} by {markdown(comment.author)}:"]
    for reply in replies:
        if reply.item:
            entry = reply.item.entries[0]
            place = f"{code(wording.where(entry), 100)} " if entry.place.path else ""
            parts.append(f"> {place}{prose(entry.member.claim, 120)}")
        parts.append(reply.text)
    return "\n\n".join(parts)
