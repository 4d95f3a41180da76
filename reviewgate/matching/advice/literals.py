"""Fixes that are given as code: only what they change is advice."""

from reviewgate.matching.advice.tokens import Token, code_tokens, tokenize

_PREFIX = "Replace with:"
MAX_CHANGED = 10
"""A larger rewrite says nothing that single words could show."""


def _split(fix: str) -> tuple[str, str]:
    """The prose of a fix, and the code that it proposes."""
    if fix.startswith(_PREFIX) and "```" not in fix:
        return "", fix.removeprefix(_PREFIX).strip().strip("`")
    before, fence, rest = fix.partition("```")
    if not fence:
        return fix, ""
    block, _, after = rest.partition("```")
    lines = block.split("\n")[1:] or [block]
    if block.startswith("diff"):
        lines = [line[1:] for line in lines if not line.startswith("-")]
    return f"{before.removeprefix(_PREFIX)}\n{after}", "\n".join(lines).strip()


def fix_tokens(fix: str, code: str) -> list[Token]:
    """The tokens of a fix, with proposed code read as "use what is new, remove what is gone"."""
    prose, proposed = _split(fix)
    tokens = tokenize(prose)
    if not proposed or (not code and "\n" in proposed):
        return tokens
    new, old = code_tokens(proposed), code_tokens(code) if code else ()
    new_words, old_words = {token.text for token in new}, {token.text for token in old}
    added = [token for token in new if token.text not in old_words]
    if 0 < len(added) <= MAX_CHANGED:
        tokens += tokenize("; use") + added
    # A proposal that repeats little of the quote may replace only a part of it.
    if old_words - new_words and 2 * len(old_words & new_words) > len(old_words):
        tokens += tokenize("; instead of") + [token for token in old if token.text not in new_words]
    return tokens
