"""Write the report as one web page that loads nothing.

The template draws what blocks. The list of all findings travels as JSON, from which the page's script
draws a hundred at a time, so that a long list stays quick.
"""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from reviewgate.model.member import Advice, Json
from reviewgate.model.report import Finding, Report
from reviewgate.writers import RenderOptions
from reviewgate.writers.common import links, stream, wording
from reviewgate.writers.common.escape import clip, printable, terminal
from reviewgate.writers.common.outline import Outline, cut, frame, share, spread

_TEMPLATES = Path(__file__).parent.parent / "templates"
_MOST_FINDINGS = 10_000
_MOST_BLOCKERS = 20
_MOST_BARS = 12
_CHARS = 2000


def render(report: Report, options: RenderOptions) -> Iterator[bytes]:
    outline, code_url = Outline(report), report.code_url()
    lead, _, more_lead = share(outline.lead()[0], _MOST_BLOCKERS, 0)
    listed = report.findings[:_MOST_FINDINGS]
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("report.css", "report.js"))
    data = stream.encode([_card(outline, finding, code_url) for finding in listed])
    page = _template().render(
        report=report,
        outline=outline,
        lead=[(_card(outline, group[0], code_url), group) for group in lead],
        more_lead=more_lead,
        unconfirmed=[f"{wording.where(e)} ({e.severity}): {wording.claim(e)}" for e in report.unconfirmed],
        new_decisions=list(map(wording.decided, report.new_decisions)),
        listed=len(listed),
        severities=Counter(finding.severity for finding in listed),
        reviewers=sorted({source for finding in listed for source in finding.sources}),
        chart=_agreement(report),
        # Bandit's warning is about text from inputs. These are our own files, and JSON that holds no `<`.
        style=Markup(style),  # nosec B704
        script=Markup(script),  # nosec B704
        data=Markup(data.decode().replace("<", "\\u003c")),  # nosec B704
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    yield page.encode()


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_harmless,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"wording": wording, "cut": cut, "spread": spread}
    return environment.get_template("report.html")


def _harmless(value: Any) -> Any:
    """Spell out control characters, which escaping leaves as they are, and bound the length."""
    if isinstance(value, Markup):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    return terminal(clip(value, _CHARS * 2)) if isinstance(value, str) else value


def _text(text: str) -> str:
    return printable(clip(text, _CHARS))


def _card(outline: Outline, finding: Finding, code_url: str | None) -> Json:
    """Return what the page shows of one finding."""
    entry, place = finding.survivor, finding.place
    title, description = wording.title_and_description(finding.claim)
    notes = [
        ("Fix", fix.text, False) if fix.code is None else ("Replace with", fix.code, True)
        for fix in map(Advice.from_stored, wording.new_fixes(finding)[:10])
    ]
    for other in wording.other_claims(finding)[:10]:
        notes.append(("Also", f"{wording.who(other)}: {wording.claim(other)}", False))
    for label, text in (
        ("Mitigation", finding.mitigation),
        ("Reviewer's mitigation, not counted", wording.own_mitigation(finding)),
        ("Conflict", outline.conflicts_of(finding) if outline.conflicts else None),
        ("From", "; ".join((wording.reporters(finding), *outline.remarks(finding)))),
    ):
        if text:
            notes.append((label, text, False))
    return {
        "severity": entry.severity,
        "blocks": finding.blocks,
        "title": _text(title),
        "description": _text(description),
        "path": _text(place.path or ""),
        "where": _text(wording.where(entry)),
        "url": links.to_lines(code_url, place),
        "rule": _text(finding.rule_id or ""),
        "docs": links.to_rule(finding),
        "sources": [_text(source) for source in finding.sources],
        "code": [(n, printable(line)) for n, line in frame(wording.code(finding), place.line_start, 8)],
        "notes": [(label, _text(text), literal) for label, text, literal in notes],
    }


def _agreement(report: Report) -> Json:
    """Count the findings of each set of reviewers. One that found nothing alone still has its bar."""
    counts = Counter[tuple[str, ...]]({(card.slug,): 0 for card in report.scorecards})
    for sources, n in Counter(finding.sources for finding in report.findings).items():
        counts[tuple(sorted(sources))] += n
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return {
        "longest": max(counts.values(), default=0) or 1,
        "agreed": cut([item for item in ranked if len(item[0]) > 1], _MOST_BARS),
        "alone": cut([item for item in ranked if len(item[0]) == 1], _MOST_BARS),
    }
