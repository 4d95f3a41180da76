"""Find the files and lines that a review's text cites."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from reviewgate.adapters.fields import Place

_LINES = r"L?(?P<first>\d{1,9})(?:(?:—| ?(?:-|–|\.\.|to) ?)L?(?P<last>\d{1,9}))?"
_CITATION = (
    r"(?<![\w./\\@~+$-])(?P<path>(?<=`)[\w.-]{1,80}/[\w./ -]{1,200}\.\w{1,10}(?=[`:#])"
    r"|(?:[A-Za-z]:(?=[\\/]))?"
    r"(?:[\w.@~+$/\\-]|\[[\w.]{1,40}\](?=[/.])|\(\w{1,40}\)(?=/)){3,300}+)"
    r"(?:(?:`?:~?|#(?=L)|`? \[|`?[,:]? (?:[—–-] )?\(?(?:(?:at|on|around|near) )?~?"
    rf"(?:[Ll]ines?:? ~?|(?=L\d))){_LINES})?"
)
_SUFFIXES = (
    r"py[ix]?|[cm]?[jt]sx?|go|rs|rb|java|kts?|swift|c|cc|cpp|h|hpp|cs|php|scala|sh|bash|ps1|sql"
    r"|ya?ml|toml|json|xml"
    r"|html?|s?css|vue|svelte|mdx?|rst|txt|tf|ini|cfg|conf|lua|dart|exs?|jl|zig|proto|gradle|ipynb|sol"
    r"|prisma"
)


def unlinked(text: str, is_severity: Callable[[str], object]) -> str:
    """Replace each link by its text, and by the place that it points at."""

    def target(url: str) -> str:
        url = unquote(url.strip("<>"))
        if blob := re.search(r"/blob/[^/]+/([^?#]+)(?:\?[^#]*)?(#L\d+(?:-L\d+)?)?", url):
            return blob[1] + (blob[2] or "")
        return "" if "://" in url.removeprefix("file://") else url.removeprefix("file://")

    def link(match: re.Match[str]) -> str:
        if match[1]:  # Of an image, only a badge's severity is kept.
            return f"[{match[2].removesuffix(' Badge')}] " if is_severity(match[2]) else ""
        place, own = cited(f"`{target(match[3])}`"), cited(f"`{match[2].strip('`')}`")
        if not place.path or (own.line_start and "/" in (own.path or "")):
            return match[2]
        first, last = (own if own.line_start else place)[1:3]
        path = own.path if own.path and "/" in own.path else place.path
        where = f"`{path}{f':{first}' if first else ''}{f'-{last}' if last else ''}`"
        return where if own.path else f"{match[2]} ({where})"

    if "](" in text:
        inner = r"(?:[^\[\]\n]|\[[^\[\]\n]{0,60}\]){0,300}+"
        text = re.sub(rf"(!?)\[({inner})\]\(((?:[^()\s]|\(\w{{1,40}}\)){{1,600}}+)\)", link, text)
    return re.sub(
        r"https?://[^\s<>()`]++", lambda url: f"`{to}`" if "#L" in (to := target(url[0])) else url[0], text
    )


def cited(text: str, *, named: bool = False) -> Place:
    """Return the first place with a line, else the first file. With `named`, the text is a place."""
    first = None
    for match in re.finditer(_CITATION, text[:6000]):
        path = match["path"].rstrip(".")
        name = re.split(r"[/\\]", path)[-1]
        suffix = name.rpartition(".")[2] if "." in name else ""
        is_known = re.fullmatch(_SUFFIXES, suffix) or re.fullmatch(r"[A-Z][a-z]+file|\.env", name)
        is_file = is_known or (
            (named or match["first"] or "/" in path)
            and re.fullmatch(r"(?!(?:com|org|net|io|dev|local|internal|g|e)$)[A-Za-z]\w{0,11}", suffix)
        )
        if path.startswith("//") or not (is_file or (match["first"] and re.search(r"[a-z]/[A-Za-z]", path))):
            continue
        if match["first"]:
            return Place(path.removeprefix("@"), *_span(match))
        is_marked = named or "/" in path or text[match.start() - 1 : match.start()] == "`" or path == text
        first = first or (Place(path) if is_marked else None)
    return first or Place()


def lines_in(text: str) -> tuple[int | None, int | None]:
    """Return the lines of `L21`, `(lines 3-5)` or `` `10-12`: ``."""
    found = re.search(rf"(?:\b[Ll]ines?:? ~?|\b(?=L\d+(?::|-|\)))|^`(?=[\d-]+`:)){_LINES}", text[:600])
    return _span(found) if found else (None, None)


def _span(match: re.Match[str]) -> tuple[int | None, int | None]:
    first, last = int(match["first"]), int(match["last"] or 0)
    return first or None, last if last > first else None


def opens_with_place(text: str) -> bool:
    text = re.sub(r"^(?:In |At )?[\[(]?", "", text[:400])
    if re.match(r"(?:(?:Around )?[Ll]ines? ~?\d|L\d+[:-]|`[\d-]+`:)", text):
        return True
    first = re.match(rf"`?{_CITATION}", text)
    return bool(first and first["first"] and cited(first[0]).line_start)
