"""Tell the severity of a claim that states none from the harm that its words describe."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from reviewgate.model.scales import Dimension, Severity


class Harm(NamedTuple):
    dimension: Dimension
    severity: Severity


_WORST: dict[str, Dimension] = {"exploit": "security", "loss": "correctness"}
_LESSER = {
    "weakness": Harm("security", "high"),
    "fault": Harm("correctness", "high"),
    "nit": Harm("deslop", "low"),
    "wrong": Harm("correctness", "high"),
    "efficiency": Harm("efficiency", "medium"),
    "assertions": Harm("assertions", "medium"),
    "telemetry": Harm("telemetry", "medium"),
    "encapsulation": Harm("encapsulation", "medium"),
    "nih": Harm("nih", "medium"),
    "complexity": Harm("complexity", "medium"),
    "deslop": Harm("deslop", "low"),
}
"""The first section of the data that a claim matches counts. `wrong` comes late, as a typo is wrong too."""


def grade(
    claim: str, *, is_security: bool = False, is_approval: bool = False, topic: Dimension = "correctness"
) -> Harm:
    """Grade a claim that states no severity. Every command grades prose here.

    `is_security` says that the reviewer filed it so, and `is_approval` that it came with an approval.
    """
    harm = classify(claim, presume=not is_approval)
    if is_security and not (harm and harm.severity == "critical"):
        return Harm("security", "high")
    return harm or Harm(topic, "low" if is_approval else "medium")


def classify(claim: str, *, presume: bool = True) -> Harm | None:
    """Return the harm that the claim names, or None if its words do not tell.

    With `presume`, a claim that names none is taken for a fault if it tells what happens or cannot be read.
    """
    if harm := worst_harm(claim) or _lesser_harm(claim):
        return harm
    text = re.sub(r"`[^`\n]*`", " ", claim[:3000])
    is_behaviour = len(text.split()) >= 10 and _has("behaviour", text)
    return _LESSER["fault"] if presume and (is_behaviour or is_foreign(text)) else None


def worst_harm(claim: str) -> Harm | None:
    """Find an exploit or lost data, wherever the text names one without denying it."""
    text, words = claim[:6000].replace("`", ""), _patterns()
    for name, dimension in _WORST.items():
        for match in re.finditer(rf"(?i)(?a:\b)(?:{words[name]})(?a:\b)|{words[f'{name} abroad']}", text):
            is_telemetry = name == "loss" and _has(
                "figures", text[max(match.start() - 25, 0) : match.end() + 30]
            )
            if not (
                is_telemetry or re.search(words["denial"], text[max(match.start() - 30, 0) : match.start()])
            ):
                return Harm(dimension, "critical")
    return None


def _lesser_harm(claim: str) -> Harm | None:
    """The opening says what the claim is about, unless it is a nit and a fault follows.

    A wrong metric or log line is a lesser fault, unless it stops the program or gives a secret away.
    """
    text = re.sub(
        r"`[^`\n]*`", lambda code: code[0] if re.search(r"(?i)\wError\b", code[0]) else " ", claim[:3000]
    )
    opening = re.split(r"(?<=[.!?])\s|\n", text.strip(), maxsplit=1)[0]
    first, whole = (
        next((_LESSER[name] for name in _LESSER if _has(name, part)), None) for part in (opening, text)
    )
    if _has("figures", opening) and not (_has("weakness", text) or _has("stop", text)):
        return _LESSER["telemetry"]
    is_hidden = first and first.severity == "low" and (_has("fault", text) or _has("weakness", text))
    if harm := whole if is_hidden else first or whole:
        return harm
    return _LESSER["nit"] if re.search(f"(?i){_patterns()['nit abroad']}", opening) else None


def is_foreign(claim: str) -> bool:
    """Tell whether it is in a language of which only a few words are known here."""
    words = re.findall(r"[^\W\d_]+", claim)
    letters = "".join(words)
    if 3 * sum(letter > "\u036f" for letter in letters) > len(letters):
        return True
    return len(words) >= 6 and not _has("english", " ".join(words))


def _has(section: str, text: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{_patterns()[section]})\b", text))


@cache
def _patterns() -> dict[str, str]:
    found: dict[str, str] = {}
    text = re.sub(r"(?m)^#.*\n", "", (Path(__file__).parent / "data/severity.txt").read_text("utf-8"))
    for name, lines in re.findall(r"(?m)^\[([a-z ]+)\]\n((?:.+\n)+)", text):
        found[name] = re.sub(r"<(\w+)>", lambda part: found[part[1]], "|".join(lines.splitlines()))
    return found
