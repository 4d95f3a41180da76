"""What one judgement takes besides the reviews and the code."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from reviewgate.model.decision import Decision, Mark
from reviewgate.model.policy import Policy


class Written(Struct, frozen=True):
    """The age of an input's file."""

    on_disk: float
    """When it was last written, in seconds."""
    committed: bool
    """It is as HEAD has it, so that time may only be that of the checkout."""


class Case(Struct, frozen=True, kw_only=True):
    policy: Policy = Policy()
    today: str = ""
    """YYYY-MM-DD, for decisions that lapse."""
    decisions: tuple[Decision, ...] = ()
    new_decisions: tuple[Decision, ...] = ()
    written_at: Mapping[str, Written] = {}
    """When each input that states no time was last written, by its name."""
    baseline: Sequence[Mark] = ()
    changes: Mapping[str, Sequence[tuple[int, int]]] | None = None
    """The lines changed since the base, by path. None when there is no base."""
    allow_partial: bool = False
    related: bool = True
    """Whether to fill in `related_to`, which bears on no verdict."""
    arguments: tuple[str, ...] = ()
    """What a suggested command needs in order to see the same findings."""
