"""Ask the agent about the pairs that offline rules cannot settle."""

import hashlib
import time
from functools import partial
from typing import Annotated, Literal

from msgspec import Meta, Struct

from reviewgate.model.decision import Decision
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.member import Problem, Reviews
from reviewgate.model.report import Entry
from reviewgate.model.results import Progress
from reviewgate.project.judge import judge
from reviewgate.project.project import Project
from reviewgate.runners.agent import Agent, AgentError, Answer
from reviewgate.runners.process import in_parallel
from reviewgate.workflows.agent import load_prompt, open_agent, with_data


class OverlapRuling(Answer, frozen=True):
    ruling: Literal["conflict", "compatible", "unsure"]
    reason: Annotated[str, Meta(min_length=1)]


class DuplicateRuling(Answer, frozen=True):
    ruling: Literal["duplicate", "distinct", "unsure"]
    reason: Annotated[str, Meta(min_length=1)]


class _Question(Struct, frozen=True):
    a: Entry
    b: Entry
    instructions: str
    schema: type[OverlapRuling] | type[DuplicateRuling]


def with_rulings(
    project: Project, reviews: Reviews, agent_command: str | None, progress: Progress
) -> Reviews:
    """Judge the reviews, and add a model's rulings on the open overlaps and near misses that this finds."""
    report = judge(project, reviews)
    agent = open_agent(project, agent_command)
    if agent is None:
        raise ReviewgateError(
            "--arbitrate needs an agent", remedy="Pass --agent, or set `agent` in the config."
        )
    overlap, duplicate = (load_prompt(project, f"arbitrate-{name}") for name in ("overlap", "duplicate"))
    questions = [_Question(pair.a, pair.b, overlap, OverlapRuling) for pair in report.overlaps if pair.open]
    questions += [_Question(a, b, duplicate, DuplicateRuling) for a, b in report.near_misses]
    if not questions:
        return reviews
    progress("arbitrate", None)
    failures: list[Problem] = []
    answers = in_parallel([partial(_ask, agent, each, report.commit, failures) for each in questions], 4)
    known = {ruling.id for ruling in reviews.rulings}
    rulings = tuple(ruling for ruling in answers if ruling and ruling.id not in known)
    progress("arbitrate", "failed" if failures else f"ruled on {len(rulings)} of {len(questions)} pairs")
    notes = tuple(
        f"A {each.who} ruled {each.members[0].id} and {each.members[1].id} "
        f"{_RULED[each.action]}: {each.reason}"
        for each in rulings
    )
    return reviews + Reviews(rulings=rulings, problems=tuple(sorted(set(failures))), notes=notes)


_RULED = {"conflict": "in conflict", "compatible": "compatible", "duplicate": "one problem"}


def _ask(agent: Agent, question: _Question, commit: str | None, failures: list[Problem]) -> Decision | None:
    a, b = question.a, question.b
    try:
        prompt = with_data(question.instructions, first=_describe(a), second=_describe(b))
        answer: OverlapRuling | DuplicateRuling = agent.ask(prompt, question.schema, step="arbitrate")
    except AgentError as error:
        failures.append(Problem("arbitrate", f"No ruling on {a.id} and {b.id}: {error}"))
        return None
    if answer.ruling == "unsure" or answer.ruling == "distinct":
        return None
    key = "\0".join([answer.ruling, *sorted([a.fingerprint, b.fingerprint])])
    return Decision(
        id=f"model-{hashlib.sha256(key.encode()).hexdigest()[:8]}",
        action=answer.ruling,
        who=f"model ({agent.name})",
        when=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        reason=" ".join(answer.reason.split())[:500],
        members=(a.mark(commit), b.mark(commit)),
        by_model=True,
    )


def _describe(entry: Entry) -> str:
    place = entry.place
    parts = {
        "Place": f"{place.path}:{place.line_start}-{place.line_end}" if place.line_start else place.path,
        "Claim": entry.member.claim,
        "Fix": entry.advice,
        "Code": place.code and f"\n{place.code}",
    }
    return "\n".join(f"{label}: {text[:4000]}" for label, text in parts.items() if text)
