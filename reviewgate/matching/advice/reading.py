"""Everything that is read from one finding, once, before it is compared with others."""

import msgspec

from reviewgate.matching.advice.acts import Acts, read_acts
from reviewgate.matching.advice.amounts import NATURE, Amount, read_amount
from reviewgate.matching.advice.axes import find_cues
from reviewgate.matching.advice.clauses import read_clauses, shorten
from reviewgate.matching.advice.literals import fix_tokens
from reviewgate.matching.advice.naming import Naming, read_naming
from reviewgate.matching.advice.settings import Settings, read_settings
from reviewgate.matching.advice.sketch import Sketch, read_sketch
from reviewgate.matching.advice.stances import Stance, read_stance
from reviewgate.matching.advice.things import Context, read_context
from reviewgate.matching.advice.tokens import MAX_CHARS, tokenize


class Advice(msgspec.Struct, frozen=True):
    """What one fix does, and to which things."""

    key: tuple[str, str, str]
    """What was read. It orders the two sides, so that a comparison is symmetric."""
    context: Context
    stances: dict[str, list[Stance]]
    acts: Acts
    amounts: list[Amount]
    settings: Settings
    sketch: Sketch
    naming: Naming | None

    @property
    def gist(self) -> str:
        """The start of the fix, on one line."""
        return shorten(" ".join(self.key[0].split()).removesuffix("."))


def parse_advice(fix: str, claim: str, code: str | None = None) -> Advice:
    """Read a fix. The claim and the quoted code say what "it" and "this" mean."""
    key = fix[:MAX_CHARS], claim[: MAX_CHARS // 2], (code or "")[: MAX_CHARS // 2]
    said, claimed = fix_tokens(key[0], key[2]), tokenize(key[1])
    context = read_context(said, claimed, key[2])
    clauses = read_clauses(said)
    stances: dict[str, list[Stance]] = {}
    amounts = []
    for clause in clauses:
        direction = None
        for cue in find_cues(clause):
            if cue.axis.nature == NATURE:
                direction = cue
            elif not cue.axis.needs or cue.axis.needs & context.everything.terms:
                stances.setdefault(cue.axis.nature, []).append(read_stance(clause, cue))
        if amount := read_amount(clause, direction, claimed):
            amounts.append(amount)
    acts = read_acts(clauses, context)
    sketch = read_sketch(said, claimed, acts)
    return Advice(
        key,
        context,
        stances,
        acts,
        amounts,
        read_settings(clauses),
        sketch,
        read_naming(said, claimed, context),
    )
