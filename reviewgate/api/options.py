"""The choices that `check` offers as flags."""

import os

from msgspec import Struct

from reviewgate.model.policy import FailOn, PolicyName


class Options(Struct, frozen=True, kw_only=True):
    """Each field means what the flag of the same name does. None leaves it to the config."""

    against: str | None = None
    base: str | None = None
    baseline: str | None = None
    fail_on: tuple[FailOn, ...] | None = None
    config: str | None = None
    config_from: str | None = None
    decisions_from: str | None = None
    registry: str | None = None
    branch: str | None = None
    allow_partial: bool = False
    fresh: bool = False
    policy: PolicyName | None = None
    out: str | os.PathLike[str] | None = None
    """Where the reports will be written. Those that an earlier run left there are no input."""

    def flags(self) -> tuple[str, ...]:
        """The flags that another command needs in order to see the same findings."""
        names = ("against", "branch", "config", "config_from", "policy")
        pairs = ((f"--{name.replace('_', '-')}", getattr(self, name)) for name in names)
        return tuple(word for flag, value in pairs if value for word in (flag, value))
