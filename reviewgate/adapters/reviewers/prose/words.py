"""Tell what a line of a review is: a section's label, a field or a finding's title."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from reviewgate.adapters.reviewers.prose.places import cited
from reviewgate.model.scales import SEVERITY_RANK, Severity, parse_severity

Role = Literal["findings", "advice", "notes", "checks", "recap", "praise", "about", "settled"]
"""`advice` lists wishes, and `notes` may. `checks` goes through what was asked for.

`recap` repeats findings. `about` describes the review, and like `praise` holds none.
"""
Field = Literal["place", "line", "severity", "title", "text", "fix", "status", "category", "detail"]

_LEVELS = r"critical|blockers?|high|major|medium|moderate|minor|low|trivial|p[0-3]|info(?:rmational)?"
_URGENCY: dict[str, Severity] = {
    r"must[ -](?:fix|address|change)|showstoppers?": "critical",
    r"non[ -]?blocking|not blocking|nit(?:pick)?s?|nice[ -]to[ -]haves?|optional|suggestions?"
    r"|cosmetic": "low",
    r"warnings?\W+should[ -]fix": "medium",
    r"should[ -](?:fix|address)|important|blocking|severe|serious|urgent|significant": "high",
    r"non[ -]?critical|warnings?|consider|med": "medium",
}
_CRITICAL_ABROAD = r"\b(?:kritisch|crític|critiques\b|критич)|^(?:严重|致命|重大な|치명적)\w{0,3}(?: \w{2})?$"
_GRADE = "|".join([*_URGENCY, _LEVELS])
NOUNS = (
    r"findings?|issues?|bugs?|problems?|concerns?|risks?|vulnerabilit(?:y|ies)|defects?"
    r"|weakness(?:es)?|flaws?"
    r"|violations?|smells?|comments|regressions?|errors|feedback|blockers?|nit(?:pick)?s?|warnings"
)
_FILLERS = (
    r"severity|priority|impact|level|found|identified|detected|items?|fix(?:es)?|changes|to|be|before|and|or"
    r"|merg\w+|required|improvements?|enhancements?|recommend\w+|observations?|notes?|style|polish|quality"
    r"|code|security|the"
    r"|hardening|remaining|new|open|other|additional|potential|gaps|production|release|for|address(?:ed)?"
)
_CLOSED = r"\b(?:resolved|fixed|addressed|dismissed|rejected|withdrawn|retracted|closed|applied|completed)\b"
_PAST = (
    r"already|previous(?:ly)?|prior|earlier|last|now|all|verified|confirmed|reported|as|from|since|in"
    r"|during|this|session|review|round|pass|iteration|commit|pr|were|was|have|been|what|v?\d+|found|identified"
    r"|items?|fixes|the|priority|severity|security|code|quality|candidates?"
    r"|(?:examined|evaluated|considered|investigated|checked)(?: and| but)?(?= dismissed| rejected)"
    r"|by (?:this|the) (?:pr|pull request|changes?|branch|commit)"
)
"""A heading of only these, names of findings and a word of `_CLOSED` lists what is settled."""
LEGEND = r"\b(?:legend|(?:severity|priority) (?:key|scale|levels|definitions?|guide))"
_ROLES: tuple[tuple[Role, str], ...] = (
    ("praise", rf"{LEGEND}$"),
    (
        "praise",
        r"^(?:优点|亮点|良い点|장점|плюсы|stärken|points forts|fortalezas|pontos (?:fortes|positivos))$",
    ),
    (
        "settled",
        r"false positives?|\b(?:ruled|filtered) out$|^(?:risks accepted|(?:accepted|mitigated) risks)$"
        r"|^what (?:this|the) (?:pr|pull request|change) fixes$",
    ),
    (
        "praise",
        r"\b(?:strengths?|positives?|praise|highlights|kudos|pros|commend\w+|non.?(?:issues|findings))\b"
        r"|\b(?:done|works?|working|did|does|went|doing|handled) (?:\w+ )?(?:well|right)\b|good practices"
        r"|^(?:the )?good\b|^well done|^correctly \w+$"
        r"|\b(?:is|are|s|looks?|in|verified|confirmed) (?:\w+ )?(?:good|correct|strong|solid|fine"
        r"|great|right|safe|ok)\b"
        r"|\bi (?:liked?|love)\b|^passed|checks passed|not (?:an? )?(?:issues?|bugs?|findings?)$"
        r"|^no (?:\w+ ){0,2}(?:issues|findings|concerns)",
    ),
    (
        "recap",
        r"\b(?:summary|overview|tl dr|conclusions?|verdict|next steps|action (?:plan|items?)"
        r"|roadmap|quick wins"
        r"|(?:fix|implementation|execution) (?:order|plan)|plan (?:for|of)|decision|bottom line"
        r"|checklist|recommended (?:actions?|order|priorit\w+)|top \d+"
        r"|priorit\w+ (?:\w+ )?(?:actions?|order|fixes|list|matrix|recommendations)|(?:remediation"
        r"|fix) (?:plan|priorit\w+))\b|^(?:overall|final)\b|^(?:(?:severity )?assessment|grade|recommendation"
        r"|priorities)$",
    ),
    (
        "about",
        r"^(?:review |audit )?(?:scope|context|background|method\w*|metadata|process|legend"
        r"|references?|appendix"
        r"|walkthrough|changes|metrics|statistics|scores?|contents|description)$|table of contents"
        r"|run details"
        r"|(?:files|commits|areas) (?:reviewed|changed|examined)|(?:reviewed|changed) (?:files"
        r"|changes)|(?:findings?|issues?|severity) counts?$"
        r"|^(?:build |test |local )?(?:verification|validation)(?: performed| evidence| results"
        r"| notes| run)?$|commands run"
        r"|^tests$|^(?:tests?|checks) (?:run|results|plan)$|assumptions|provenance"
        rf"|^(?!.*\b(?:{NOUNS}|suggestions|recommendations)\b).*\bquestions\b"
        r"|^residual|prompts? for"
        r"|^(?:ground )?rules$|^instructions|^autofix|^non goals|not reviewed$|^what s new"
        r"|additional comments \d",
    ),
    (
        "findings",
        rf"\b(?:{NOUNS})$|^(?:\w+ )?(?:{NOUNS}) (?:found|identified|to|by|in|and|that|requiring"
        r"|with|from)\b",
    ),
    (
        "findings",
        r"focus areas|(?:required|requested) (?:changes|fixes)|changes (?:required|requested)"
        r"|code suggestions"
        r"|needs? (?:\w+ )?(?:attention|fixing|work|improvement)|(?:areas?|room) (?:for|of"
        r"|to) (?:improve|concern)"
        r"|^(?:\w+ ){0,2}to (?:fix|address|improve)$|s wrong$|^missing \w+$|^comments (?:suppressed"
        r"|outside)",
    ),
    (
        "advice",
        r"\b(?:suggestions?|recommendations|improvements?|enhancements?|gaps|opportunities|follow ups?)\b"
        r"|^(?:suggested|recommended|proposed) |\bto (?:look at|watch|consider|check)$",
    ),
    (
        "checks",
        r"\b(?:adherence|compliance|conformance|verification|verified|invariants|acceptance criteria"
        r"|success metrics|estimates?|manual testing)\b|\b(?:plan|implementation"
        r"|requirements?) (?:status|coverage|alignment|complet\w+)",
    ),
    ("notes", r"\b(?:observations|notes|considerations)\b"),
)
_FIELDS: dict[Field, str] = {
    "place": r"(?:affected |relevant |source )?(?:files?|locations?|paths?)(?: ?\(s\)| affected| modified\S*"
    r"| path|\W{1,3}lines?)?|where|ar[cq]\w+vo|fichier|datei|файл|文件|位置|ファイル|파일",
    "line": r"lines?(?: ?\(s\)| numbers?| range)?",
    "severity": r"severity(?: level)?|sev|priority|risk level|level|criticality|s[eé]v[eé]ri\w+"
    r"|grav[ei]\w+|schweregrad|priori\w+|严重程度|重要度|심각도"
    r"|suggestion importance\[1-10\]",
    "title": r"title|headline",
    "text": r"(?:the )?(?:issue|problem|gap)|description|finding|concern|comment|bug|vulnerability"
    r"|observation|what",
    "fix": r"(?:(?:suggested|proposed|recommended|possible|required|minimal|concrete|the) )?"
    r"(?:fix(?:es)?|solution"
    r"|remediation|recommendation|suggestion|mitigation|action)|(?:suggested|proposed"
    r"|recommended) (?:change|improvement|code)"
    r"|how to fix|improvement|fix \w+|suggested|recommended|after|better",
    "status": r"status|resolution|state",
    "category": r"category|type|kind|area",
    "detail": r"impact|risk|why(?: [\w'’]+){0,4}|details?|evidence|(?:exploit|attack|failure)(?: \w+)?"
    r"|scenario|confidence"
    r"|cwe|owasp|rationale|reason(?:ing)?|explanation|example|(?:current|problematic"
    r"|vulnerable)(?: \w+)?|code|before"
    r"|effort|root cause|consequences?|repro\w*|expected|actual|proof of concept|analysis|id|原因",
}
_DECOR = r"[^\w`\[(/.]{0,12}"
_NUMBER = (
    r"(?i)(?:(?:issue|finding|bug|vuln(?:erability)?|problem|concern|comment"
    r"|suggestion) ?#?(?P<named>\d{1,4})\b[.:)]?"
    r"|#?(?P<plain>\d{1,4}(?:\.\d{1,3}){0,2})[.:)]|#(?P<hash>\d{1,4})\b|(?P<dotted>\d{1,3}\.\d{1,3})(?= )"
    r"|\[?(?P<id>(?-i:(?!P[0-3]\b(?!-\d)|L\d{2}|L\d:|UTF|SHA|CWE|CVE|ISO|RFC)[A-Z][A-Z0-9]{0,9}-\d{1,4}"
    r"|(?!P[0-3]\b|L\d{2}|L\d:|MD5|S3 |SHA|UTF|ES\d)[A-Z]{1,4}\d{1,3}(?! [a-z]{2,} )))"
    r"\b\]?[.:)]?)(?=\s|$)[\s—–:|·-]*"
)
_TAG = (
    rf"(?:(?:severity|priority|risk)\W{{1,3}})?(?P<word>(?:{_GRADE})(?:[ ]?[/–-][ ]?(?:{_LEVELS})\b)?)"
    rf"(?:[ -](?:severity|priority|risk|{NOUNS}|security|refactor)){{0,2}}(?:[ -]#?\d{{1,3}})?"
)
_TAGS = (
    rf"(?i)^{_DECOR}(?:[\[(`]{_DECOR}{_TAG}(?:[,/|:][^\])]{{0,40}})?[\])`]\W?)",
    rf"(?i)^{_DECOR}{_TAG}(?: \([^()]{{0,40}}\))?(?:\s?[:|·]|\s[—–―-]+\s|[—–]|\.\s|(?<!consider)\s(?=`))",
    rf"^{_DECOR}(?P<word>CRITICAL|BLOCKER|HIGH|MAJOR|MEDIUM|MINOR|LOW|NIT|P[0-3])(?:[.-]\d{{1,3}}[.:]?)?\s",
    rf"(?i)[\[(]{_DECOR}{_TAG}(?:[,/|;][^\])]{{0,40}})?[\])]",
    rf"(?i)\s[—–|·-]{_DECOR}{_TAG}(?:\W{{0,4}}$|\s[—–|·-]\s)",
    r"[🔴🟠🟡🟢🔵] ?(?P<word>CRITICAL|HIGH|MEDIUM|LOW)$",
    r"(?<=: )(?P<word>CRITICAL|HIGH|MEDIUM|LOW) [—–-] ",
    rf"(?i)(?<=: ){_DECOR}(?P<word>critical|blocker|high|major|medium|warning|minor|low|nit): (?!\d)",
    rf"(?i)\bseverity:{_DECOR}{_TAG}",
)
_DONE = (
    r"(?:already )?(?:fixed|resolved|done|addressed|applied|dismissed|false positive|won['’]?t fix"
    r"|not applicable|withdrawn|retracted|rejected)"
)
_MARKED_DONE = (
    rf"(?i)[\[(]\W{{0,3}}({_DONE})(?:, `\w+`)?[\])]|^(?!rejected)({_DONE})(?::| [—–-] )"
    rf"|(?:\s[—–-]|✅)\W{{1,4}}({_DONE})(?:\W*$|\s[—–(]| in \W?[0-9a-f]{{7}})"
    r"|(?-i:(?:^|[—–:(-] ?|✅ ?)(FIXED|RESOLVED|RETRACTED))(?=\W*$| ?[—–(:.-])"
    r"|: (?-i:(Fixed|Resolved|Addressed))(?:$|\.(?!.*\b(?:but|however|though|except|still|not|only)\b))"
)


class Label(NamedTuple):
    """What a section's heading says about its content."""

    role: Role
    word: str | None = None
    total: int | None = None


class Title(NamedTuple):
    """A finding's first line, taken apart."""

    text: str
    number: str | None
    word: str | None
    settled: str | None


def severity_of(word: str) -> Severity | None:
    """Return the worst level that the words name. A level outweighs a phrase, as in `Should fix (medium)`."""
    word = word[:200].lower().replace("_", " ")
    levels = re.findall(rf"(?<!non-)(?<!non )(?<!not )\b(?:{_LEVELS})\b(?! confidence|-level)", word)
    if found := [level for each in levels if (level := parse_severity(each.removesuffix("s")))]:
        return min(found, key=SEVERITY_RANK.__getitem__)
    return next((level for each, level in _URGENCY.items() if re.search(rf"\b(?:{each})\b", word)), None)


def unmarked(text: str) -> str:
    """Remove emphasis, and the emoji in front."""
    if "*" in text or "_" in text:
        emphasis = r"(`[^`]{1,500}`)|\*\*|(?<![\w*/])([*_])([^\s*_][^*_]{0,200})\2(?![\w/])"
        text = re.sub(emphasis, lambda match: match[1] or match[3] or "", text)
    return re.sub(r"^[^\w`\[(/.#\"'~@$]+", "", text)


@lru_cache(maxsize=4096)
def label_of(line: str) -> Label | None:
    """Read a heading as the name of a section. Return None if it says more, as a finding's title does."""
    if len(line) > 160 or cited(line).line_start:
        return None
    line = re.sub(r"^(?:\d{1,3}(?:\.\d{1,3})*[.)]?|[A-Z][.)]|[IVX]{1,4}\.) ", "", unmarked(line))
    count = re.search(rf"(?i)[(\[](\d{{1,5}})(?: (?:found|total|items?|{NOUNS}))?[)\]]\W*$", line)
    total = int(count[1]) if count else None
    head = re.split(r"\s[—–-]+\s|[(:]", line.lower(), maxsplit=1)[0]
    named = re.sub(r"`[^`]*`", "code", head)  # A file may be called `summary.py`.
    words, whole = (" ".join(re.findall(r"[^\W_]+", each)) for each in (named, line.lower()))
    if len(words.split()) < 4 and len(words) < 30 and re.search(_CRITICAL_ABROAD, words):
        return Label("findings", "critical", total)
    said = (
        words if re.search(_CLOSED, words) and not re.search(r"\b(?:not|partial\w*|open)\b", whole) else whole
    )
    if re.search(_CLOSED, said) and not re.sub(rf"{_CLOSED}|\b(?:{_PAST}|{_GRADE}|{NOUNS})\b| ", "", said):
        return Label("settled")
    bare = re.sub(r"\([^()]*\)", "", line.lower())
    rest = re.sub(rf"\b(?:{_GRADE}|{NOUNS}|{_FILLERS}|\d+)\b|[\W_]", "", bare)
    is_level = re.fullmatch(rf"(?:{_LEVELS})[ -](?:priority|severity)[ /&]+[a-z]+s\W*", bare)
    if (is_level or not rest) and severity_of(bare):
        is_advice = not re.search(rf"\b(?!suggestion|optional)(?:{_GRADE})\b", whole) and total is None
        return Label("advice" if is_advice else "findings", line.strip(": "), total)
    # What follows `Bug:` or `High:` is a finding's title.
    said = line[len(head) :].strip(": ")
    is_one = re.search(r"\b(?:issue|bug|problem|concern|defect)$", words) and len(said.split()) > 4
    if len(words.split()) > 7 or (
        said[:1] not in ("", "(") and (is_one or field_of(line) or title_of(line)[1:3] != (None, None))
    ):
        return None
    role = next((role for role, pattern in _ROLES if re.search(pattern, words)), None)
    if "additional comments" in words and total:
        role = "about"  # CodeRabbit confirms there that code is fine.
    is_graded = role in ("findings", "advice") and re.search(rf"(?:^|\(\W*)(?:{_GRADE})\b", line.lower())
    return role and Label(role, line.strip(": ") if is_graded and severity_of(line) else None, total)


@lru_cache(maxsize=4096)
def field_named(name: str) -> Field | None:
    name = unmarked(name[:60]).strip(": ").lower()
    return next((field for field, pattern in _FIELDS.items() if re.fullmatch(pattern, name)), None)


def field_of(line: str) -> tuple[Field, str] | None:
    """Read `**File:** a.py` as a field and its value."""
    if re.match(r"[🔵🟢🟡] ?\*\*Suggestion\*\* [—–-]", line):
        return None  # After a severity's colour, this word grades a new finding.
    text = unmarked(line)
    name, colon, value = text.partition(":")
    if bold := re.match(r"\W{0,4}\*\*([^*:]{2,40}?)\.?\*\*[\s—–-]*(?!:)", line):
        name, colon, value = bold[1], ":", unmarked(line[bold.end() :])
    if colon and len(name) < 50 and (field := field_named(re.sub(r" \([^()]{2,}\)$", "", name))):
        return field, value.strip()
    if re.fullmatch(rf"(?i)(?:{_LEVELS}) (?:severity|priority)\W*", text[:40]) and "everity" in text:
        return "severity", text
    return None


@lru_cache(maxsize=4096)
def title_of(line: str) -> Title:
    bold = re.match(rf"(?i){_DECOR}\*\*\W{{0,4}}{_TAG}\*\*(?= [^—–:(-])", line)
    text = unmarked(f"[{bold['word']}]{line[bold.end() :]}" if bold else line)
    number = word = settled = None
    if box := re.match(r"\[([ xX])\] ", text):
        text, settled = unmarked(text[box.end() :]), None if box[1] == " " else "ticked"
    if re.match(r"\W{0,4}~~.{3,500}~~", line):
        text, settled = text.replace("~~", ""), "struck out"
    for _ in range(2):
        if not number and (found := re.match(_NUMBER, text)):
            number, text = found[found.lastgroup or 0], unmarked(text[found.end() :])
            word = word or (number.partition("-")[0] if re.match(rf"(?i)(?:{_LEVELS})-", number) else None)
        tags = (re.search(tag, text[:400]) for tag in _TAGS)
        if not word and (found := next(filter(None, tags), None)):
            word, text = (
                found["word"],
                unmarked(f"{text[: found.start()].rstrip()} {text[found.end() :].lstrip()}"),
            )
    if done := re.search(_MARKED_DONE, text[:400]):
        settled = f"marked {done[done.lastindex or 0].lower()}"
    return Title(text.strip(), number, word, settled)


def is_done(status: str) -> bool:
    plainly = rf"(?i)\W*{_DONE}(?:\W*$| in \W?[0-9a-f]{{7}}| [—–(-](?!.*(?:partial|not |but )))"
    return bool(re.match(plainly, status[:200]))
