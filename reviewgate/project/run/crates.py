"""Tell which of a change's files Cargo leaves unchecked when one crate fails."""

import re
from collections.abc import Iterable

_CRATE = re.compile(r"((?:.*?/)??)(?:src/(main\.rs|bin/[^/]+|)|((?:tests|benches|examples)/))")
"""The package of a Rust file, and then its program or its folder of tests, unless it is in the library."""
_UNIT_TESTS = re.compile(rb"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{")


def stops_another_crate(path: str, above: bytes, changed: Iterable[str], command: str) -> bool:
    """Whether a denied lint in this file, after the code `above`, keeps a changed file from being checked."""
    own = _CRATE.match(path)
    # No crate waits for a program or for tests.
    if "--keep-going" in command and own and (own[2] or own[3] or _UNIT_TESTS.search(above)):
        return False
    # A package's library is checked before its other crates.
    checked = (own.groups(), (own[1], "", None)) if own else ()
    has_tests = re.search("--(?:all-targets|tests|examples|benches)", command)
    crates = filter(None, (_CRATE.match(each) for each in changed if each.endswith(".rs")))
    return any(each.groups() not in checked and (has_tests or not each[3]) for each in crates)
