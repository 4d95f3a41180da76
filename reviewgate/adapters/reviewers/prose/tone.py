"""Tell whether a remark finds fault, praises or only describes."""

import re
from functools import lru_cache

from reviewgate.adapters.reviewers.prose.words import NOUNS, unmarked
from reviewgate.matching.severity import classify, worst_harm

WISH = 2.5
"""The lean of a remark that asks for a change or makes a reservation."""
_CONTRARY = (
    r"(?i)\b(?:but|however|except|although|though|unfortunately|that said|other than|(?:apart|aside) from)\b"
)
_WISH = (
    r"(?i)\b(?:should|consider(?:ing)?|must|needs?|recommend(?:ed)?|suggest|please|worth|ideally|ought"
    r"|(?:c|w)ould (?:\w+ly |also )?(?:be|benefit|help|improve|make|use|add|reduce|simplify)"
    r"|(?:may|might) want"
    r"|I(?:['’]d| would)|can be (?:\w+ )?(?:simplified|removed|improved|extracted|replaced|merged))\b"
)
_NO_WISH = (
    r"(?i)\b(?:(?:no|not|nothing|without)\b[\w ]{0,25}?|(?:as|the) )(?:needs?|recommended)\b|\b(?:do not"
    r"|don.t) consider|\bshould be (?:approved|merged)\W*$"
)
_VERBS = (
    "add|adopt|align|apply|audit|avoid|break|bump|cache|centrali[sz]e|change|clarify|clean up|close|confirm"
    "|consolidate|convert|create|decide|define|delete|disable|do not|document|don['’]t|double.check|drop"
    "|enable|enforce|enhance|ensure|expand|expose|extend|extract|fix|gate|guard|handle|harden|implement"
    "|improve|include|increase|integrate|introduce|investigate|keep|limit|make|merge|migrate|monitor"
    "|move|normali[sz]e|optimi[sz]e|pin|prefer|provide|reduce|refactor|reject|remove|rename|replace"
    "|require|restrict|reuse|revisit|rewrite|saniti[sz]e|set|simplify|split|standardi[sz]e|strengthen"
    "|switch|tighten|unify|update|upgrade|use|validate|verify|wrap|write"
)
_COMMAND = (
    rf"(?i)\W*(?:(?:also|optionally|then|just|either|always|if [^,]{{3,80}},) )?(?:{_VERBS}) "
    r"(?!(?:of|is|are|was|has|and)\b|(?<!sure )(?<!firm )(?:\S+ ){1,2}(?:is|are)\b)"
)
_FAULT = (
    r"(?i)\b(?:missing|lack(?:s|ing)?|absent|deprecated|duplicat\w+|redundant|repeat(?:ed|s)|repetiti\w+"
    r"|unused|hard-?cod\w+|magic (?:number|string|value)s?|in(?:consisten|correct|complete|efficien"
    r"|secure|sufficient|adequate)\w*|un(?:safe|clear|bounded|handled|tested|documented|necessar"
    r"|validated|checked|reachable|protected)\w*|wrong(?:ly)?|broken|breaks|crash\w*|leak\w*|races?"
    r"|silently|swallow\w*|stale|outdated|misleading|confusing|fragile|brittle|vulnerable|risky?"
    r"|poor(?:ly)?|weak\w*|mismatch\w*|violat\w+|contradict\w+|too \w+|is (?:very |quite "
    r"|rather )?(?:long|complex|slow|verbose)|overly|excessive\w*|dead code|typos?|bugs?|gaps?"
    r"|problem(?:s|atic)?|error-prone|bypass\w*|hard(?:er)? to|difficult|(?:could|may|might|can"
    r"|will) (?:\w+ )?(?:cause|lead|fail|break|result|throw|grow)|no (?:[\w-]+ ){0,2}(?:tests?"
    r"|validation|handling|checks?|limit\w*|timeouts?|documentation|coverage))\b"
)
_DOUBT = (
    r"(?i)\b(?:instead|never|not|no(?!-)|cannot|yet|still(?! pass)|risks|throws|fails?|could|may|might|mixes"
    r"|without|assumes|ignores|limited|potential(?:ly)?|large|only)\b|n['’]t\b"
)
_PRAISE = (
    r"(?i)(?<!as )(?<!more )\b(?:good|great|excellent|nice(?:ly)?|well|clean(?:ly)?|solid|strong|sensible"
    r"|helpful|clear(?:ly)?|consistent(?:ly)?|correct(?:ly)?|proper(?:ly)?|appropriate(?:ly)?|fine|sound"
    r"|ok(?:ay)?|safe(?:ly)?|reasonable|acceptable|adequate|thorough|comprehensive|robust"
    r"|efficient(?:ly)?|graceful(?:ly)?|elegant|idiomatic|readable|straightforward|harmless|negligible"
    r"|intentional(?:ly)?|successful(?:ly)?|lgtm|thanks|pass(?:es|ed)?(?! (?:to|in|via|as|the))|succeeds"
    r"|prevent(?:s|ing)|forbids|mitigates|avoid(?:s|ing)|protect(?:s|ed)|guards|ensur(?:es|ing)"
    r"|improves|eliminates|preserve[sd]|match(?:es)|follows|align(?:s|ed)|adheres|as (?:expected|planned"
    r"|specified|intended))\b"
)
_DENIAL = r"(?i)(?:\b(?:no|not|nothing|never|without|nor|zero|lacks?|missing)|n['’]t)\b[^,.:]{0,32}$"
_ALL_WELL = (
    r"(?i)\b(?:no|not an?|not to be|without|zero) "
    r"(?:(?!which|so |allow|enabl|caus|lead|mean)[\w/-]+,? ){0,4}?"
    rf"(?:{NOUNS}|injection|secrets|impact|(?:breaking|recommended)(?: \w+)? changes"
    r"|over.?engineering)\b(?! (?:handling|tracking|message|report|are|is)\w*)"
    r"|\bno (?:[\w/-]+,? ){1,5}?(?:needed|required|necessary|detected|observed|introduced)\b"
)
_REPORT = (
    r"(?i)^(?:(?:this|the) (?:pr|pull request|change(?:set)?|patch|commit|diff|branch|review)s? (?:\w+ )?)?"
    r"(?:(?:add|implement|introduce|update|remove|replace|refactor|move|rename|improve|follow|cover|resolve"
    r"|close|extend|provide|include|support|define|create)(?:s|e?d)|fixe[sd]|addresse[sd]|check(?:ed|s)"
    r"|reviewed|verified|confirmed|examined|ran|generated|not run)\b|^this (?:document|report)|^(?:here"
    r"|below)\b|\bnow\b"
)
_OWN_WORK = (
    r"(?i)(?:^|: |, so )(?:i|we|copilot)(?:['’]ve| have| did not| didn['’]t)? (?:r[au]n|read|review"
    r"|check|examin|look|verif|trac|find)"
)
_MENDED = (
    r"(?i)\b(?:is|are|was|were|been|now) (?:(?:both|all|fully|properly|correctly) )?"
    r"(?:fixed|resolved|addressed)(?:\W*$|,| and\b| in\b| by \w+ing\b)"
    r"|\bbeen (?:fixed|resolved|addressed) (?:with|via)\b"
    r"|^th(?:e|is|ese) (?:\w+ )?(?:changes?|commits?|updates?) (?:fully )?(?:address|resolve|fix)(?:e?s)? "
    r"(?:the|both|all) [\w ]+ (?:raised|reported|flagged) (?:earlier|previously|before)\W*$"
)
HOLDS = r"\b(?:fix(?:es)?|guards?|protections?|mitigations?) (?:is |are )?still (?:there|present)\b"
_GONE = rf"(?i)(?:\bno longer (?:occurs?|happens?|appl(?:y|ies)|exists?|reproduces?)|{HOLDS})\W*$"
_EXPOSES = (
    r"(?i)(?<!that )(?<!where )(?<!no )\b(?:allow(?:s|ing)|permits|introduces|has an?"
    r"|(?<!where an )attackers? (?:can|could)(?! not?\b))\b"
)
NO_ACTION = r"\b[Nn]o (?:action|change)s? (?:is |are )?(?:needed|required)"
_IS_FINE = (
    r"(?i)(?:(?:so )?(?:this|that|it)(?: is|['’]s) (?:actually )?(?:fine|correct|acceptable|harmless"
    rf"|intentional|by design|not an? (?:bug|issue|problem))|not a bug|{NO_ACTION})"
    r"(?: here| as is)?(?:[.!]?$|(?: [—–-]|,? since|,? because) "
    r"(?!.*\b(?:if|unless|until|for now|long as)\b))"
)
_IS_FIXED_HERE = (
    r"(?i)(?:this|the) (?:pr|pull request) (?:correctly )?(?:fixes|resolves) (?:this|that|it)[.!]?$"
)
_HARDENING = r"(?i)\b(?:further (?:mitigate|harden|protect)|defen[cs]e.in.depth)"
_SIGN_OFF = (
    r"(?i)\b(?:let me know|if you(?:['’]d| would)? (?:like|want)|would you like|feel free|react with)\b"
)
_PASSED = (
    r"[✅✓✔☑👍](?!\W*(?i:confirmed|reproduced|valid\b|real\b|true pos))|(?:^|[—–:(-] ?)(?:PASS(?:ED)?|OK"
    r"|ACCEPTED|GOOD|CORRECT|DONE)\b|\. OK\.?$"
)
_QUOTED_TICK = (
    r"(?:\b(?:an?|the|green|as|with|(?:show|print|display|render|get|report)(?:s|ed|ing)?) "
    r"|[\"“'‘])[✅✓✔☑👍]"
    r"|(?<=[\w`] )[✅✓✔☑👍]\W?(?= [a-z]+ \w)"
)
"""A tick that is a word of the sentence, as in `a failed job shows ✅`."""
_FAILED = r"[❌⚠✗✘🔴🟠🟡🐛🚨]|(?:^|[—–:(-] ?)FAIL(?:ED)?\b"


def sentences(text: str) -> list[str]:
    return [each[:600] for each in re.split(r"(?<=[.!?])\s|(?<=。)", unmarked(text)) if each]


def mark(text: str) -> int:
    """Return 1 for a line with a warning sign or a cross, -1 for one with only a tick or a `PASS`, else 0."""
    text = re.sub(r"`[^`]*`|\*\*", "", text[:1200])
    if re.search(_FAILED, text):
        return 1
    text = re.sub(_QUOTED_TICK, "", text)
    if not (tick := re.search(_PASSED, text)):
        return 0
    # A tick in front speaks for the line up to a `but`, and any other only for its own clause.
    _, *rest = re.split(_CONTRARY, text)
    if re.search(r"\w", text[: tick.start()]):
        rest += [each for each in re.split(r"[.!?;] |[()](?=[^()]*\w)", text) if not re.search(_PASSED, each)]
    return 0 if any(lean(each) >= 2 for each in rest) else -1


@lru_cache(maxsize=4096)
def lean(text: str) -> float:
    """Return from 2, for a remark that finds fault, to -2, for one that praises, or else `WISH`.

    A wish, or a `but` that is no excuse, outweighs the praise around it. Otherwise the opening weighs most.
    """
    text = re.sub(r"`[^`]*`", "`code`", text[:1500])
    leans: list[float] = []
    for each in (part for line in text.split("\n") for part in sentences(line)):
        if re.search(_SIGN_OFF, each) or is_nothing(each):
            leans.append(-2)
            continue
        before, *after = re.split(_CONTRARY, each)
        if any(map(_asks, (before, *after))) or any(_clause(part) > -2 for part in after):
            return WISH
        leans.append(-1 if after else _clause(before))
    told = [each for each in leans if each] or [0]
    return max(-2, min(2, told[0] + sum(told[1:]) / 2))


def _asks(sentence: str) -> bool:
    if re.search(_WISH, re.sub(_NO_WISH, "", sentence)):
        return True
    # Two words before a colon, as in `Update logic:`, are a label.
    first, *others = re.split(r"[:;] | [—–-] ", sentence)
    clauses = others if others and len(first.split()) < 3 else [first, *others]
    return any(re.match(_COMMAND, each) for each in clauses)


def is_command(text: str) -> bool:
    """Tell whether it opens with what to do, and not with what is wrong."""
    return bool(re.match(_COMMAND, re.sub(r"^Consider ", "Add ", text[:300])))


def _clause(text: str) -> float:
    """The first word that praises or blames decides, and a denial before it turns it round."""
    if re.search(_ALL_WELL, text):
        return -2
    is_mended = re.search(_GONE, text) or (re.search(_MENDED, text) and not re.search(_DOUBT, text))
    if (is_mended or " now " in text) and any(re.search(_EXPOSES, n) and worst_harm(n) for n in parts(text)):
        return 2
    if is_mended or re.search(_OWN_WORK, text):
        return -1
    # A condition states no fault.
    text = re.sub(r"(?i)(?<=\w[ (])(?:if|when|unless) [^,.;:)]{0,50}", "", text)
    fault, praise = re.search(_FAULT, text), re.search(_PRAISE, text)
    is_report = bool(re.search(_REPORT, text))
    if fault and not (praise and praise.start() < fault.start()):
        is_denied = re.search(
            r"(?i)\b(?:no|not|without|never)\b[\w /+]{0,30}$|^no [\w /-]{0,50}$", text[: fault.start()]
        )
        return -1 if is_report or is_denied else 2
    if praise:
        return 2 if re.search(_DENIAL, text[: praise.start()]) else -2
    return -1 if is_report else 1 if re.search(_DOUBT, text) else 0


def parts(sentence: str) -> list[str]:
    return re.split(r"; |, (?:and|but|so|while|which) ", sentence)


def ends_in_dismissal(text: str) -> bool:
    """Tell whether it asks for nothing, and ends `This PR fixes it` or, naming no harm, `This is fine`."""
    *before, last = [part for line in text.split("\n") for part in sentences(line)] or [""]
    if fine := re.match(_IS_FINE, last):
        has_fault = any(_clause(each) > 1 for each in before[:-1]) or classify(text, presume=False)
        is_closed = lean(last[fine.end() :]) <= 0 and not has_fault
    else:
        is_closed = bool(re.match(_IS_FIXED_HERE, last)) and not has_contrary(text)
    return is_closed and not any(map(_asks, before))


def is_hardening(text: str) -> bool:
    """Tell whether it offers a second defence, where the reviewer found the first one sound."""
    is_offer = is_command(text) or text.startswith("Optionally")
    return is_offer and bool(re.search(_HARDENING, text[:600]))


def has_contrary(text: str) -> bool:
    return bool(re.search(_CONTRARY, text[:2000]))


def is_nothing(text: str) -> bool:
    """Tell whether this stands where findings would, and says that there are none."""
    return bool(
        re.match(
            r"(?i)\W*(?:(?:none|n/?a|nothing)(?:\W*$|[.,;(!]| [^\w`'\"]| (?:found|identified|noted"
            r"|detected|to|outstanding|blocking|significant|major|observed)\b"
            r"| (?:at|in)(?: [\w-]+){1,3}(?:\W*$|[.,;(!]| [—–-]))"
            rf"|(?:(?:(?:i|we) (?:found|see) |there (?:are|were) )?no|(?:i|we) (?:did|do)(?: not"
            rf"|n['’]t) \w+ any) (?:[\w/-]+,? ){{0,4}}?(?:{NOUNS}"
            r"|suggestions|items)"
            r"(?:\W*$|[.;!]| [—–(-]| (?:were|was|found|identified|noted|detected|observed|in|remain|met)\b))",
            text[:300],
        )
    ) and not has_contrary(text[:600])
