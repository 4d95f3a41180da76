"""Undoes what a formatter does besides moving whitespace."""

import re

_TOKEN = r'"(?:[^"\n\\]|\\.){0,200}"|[()]'
_OPENS_VALUE = r"(?:[=,(\[{:]|\b(?:return|yield|in|import|assert|if|elif|while|with|and|or|else))$"
_CONTINUES = r"\s{0,200}(?:(?:and|or|else|[-+*/%|&]) |if [^\n]{0,200}[\w)\]]\n)"
_ENDS_VALUE = r"\s{0,200}[)\]},:;]| =[^=]|[ \t]{0,200}(?:\Z|#|//|\n(?!" + _CONTINUES + "))"


def without_style(code: str) -> str:
    """The same lines with one kind of quotation mark, and no needless backslash, bracket or comma."""
    code = code.replace("'", '"').replace("\\\n", "\n")
    opens_value, ends_value = re.compile(_OPENS_VALUE), re.compile(_ENDS_VALUE)
    opened: list[int] = []
    needless = []
    for token in re.finditer(_TOKEN, code):
        if token[0] == "(":
            opened.append(token.start())
        elif token[0] == ")" and opened:
            start = opened.pop()
            before = code[max(start - 120, 0) : start]
            is_target = before.rstrip(" \t").endswith("\n") and code.startswith(" = ", token.end())
            is_value = opens_value.search(before.rstrip()[-8:]) and ends_value.match(code, token.end())
            if token.start() > start + 1 and (is_target or is_value):
                needless += [start, token.start()]
    cuts = sorted(needless + [comma.start() for comma in re.finditer(r",\s{0,200}[)\]}]", code)])
    kept = (code[start + 1 : end] for start, end in zip([-1, *cuts], [*cuts, len(code)], strict=True))
    return " ".join(kept)
