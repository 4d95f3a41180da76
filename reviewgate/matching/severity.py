"""Grade a claim that states no severity by the harm that its words describe."""

import re
from typing import Literal, get_args

from msgspec import Struct

from reviewgate.model.scales import Category, Severity

Dimension = Literal[
    "correctness",
    "security",
    "encapsulation",
    "spec",
    "nih",
    "efficiency",
    "telemetry",
    "complexity",
    "deslop",
    "assertions",
]
Level = Literal["low", "medium", "high", "blocker"]
Location = Literal["class", "module", "cross-module", "contract"]
CostNow = Literal["contained", "moderate", "sprawling"]
CostLater = Literal["contained", "spreading", "structural"]
Standing = Literal["grounded", "needs-investigation", "wrong", "too-large"]

LEVELS: tuple[Level, ...] = get_args(Level)
LEVEL_OF: dict[Severity, Level] = {
    "critical": "blocker",
    "high": "high",
    "medium": "medium",
    "low": "low",
    "info": "low",
}
CATEGORY_OF: dict[Dimension, Category] = {
    "correctness": "correctness",
    "spec": "correctness",
    "security": "security",
    "efficiency": "performance",
    "deslop": "style",
}
_WORSE_AT_A_CONTRACT = get_args(Dimension)[:7]


class Grade(Struct, frozen=True, kw_only=True):
    standing: Standing
    dimension: Dimension
    level: Level
    location: Location | None = None
    cost_now: CostNow | None = None
    cost_later: CostLater | None = None
    reason: str = ""
    recommendation: str = ""
    reply: str = ""
    """The draft for a claim that is rejected."""
    certain: bool = False
    by_agent: bool = False

    @property
    def rejected(self) -> bool:
        return self.standing in ("wrong", "too-large")


def level_of(base: Level, dimension: Dimension, location: Location, cost_later: CostLater) -> Level:
    """One step up at a contract, and one if waiting makes it structural."""
    steps = (location == "contract" and dimension in _WORSE_AT_A_CONTRACT) + (cost_later == "structural")
    return LEVELS[min(LEVELS.index(base) + steps, len(LEVELS) - 1)]


Harm = tuple[Dimension, Level]

_NEAR = r"[^.;\n]{0,60}?"
_FEW = r"(?:[\w'’-]+ ){0,4}"
_SECRET = (
    r"(?:secrets?|credentials?|passwords?|(?:api|private|access|secret|signing|aws|ssh)[ _-]?(?:key|token)s?)"
)
_STORED = (
    r"(?:data|records?|rows?|messages?|writes?|updates?|backups?|uploads?|orders?|payments?|edits?|jobs?"
    r"|events?|(?:unsaved|pending|users?['’]?s?|customers?['’]?s?) (?:changes|work|files?|input|settings))"
)
_GUARD = (
    r"(?:auth(?:[nz]|entication|ori[sz]ation)?|permissions?|access controls?|login|2fa|mfa|signature"
    r"|(?:tls|ssl|certificate) \w+)"
)
_FOREIGN_INPUT = (
    r"(?:(?:user|attacker|client)[ -](?:input|controlled|supplied|provided)"
    r"|untrusted|unsaniti[sz]ed|request body)"
)
_SINK = r"(?:sql|query|shell|command|eval|exec|innerhtml|html|pickle|subprocess|os\.system|file ?path)"

_EXPLOIT = (
    # By its name.
    r"(?:sql|nosql|command|shell|code|template|header|ldap|xml|html|script|prompt)[ -]injection|injectable"
    r"|sqli|rce|(?:xss|ssrf|csrf)(?! (?:middleware|token|filter|test|protection|helper))|xxe|idor|backdoor"
    r"|cross[ -]site|open redirect|zip[ -]slip|prototype pollution|man.in.the.middle|mitm|timing attack"
    r"|code execution|(?:path|directory) traversal|(?:buffer|heap) over(?:flow|run)|use[ -]after[ -]free"
    r"|(?:unsafe|insecure) deseriali[sz]ation|exploit(?:able|ed)|(?:an|to|can|could) exploit|impersonat\w+"
    r"|hijack\w*|exfiltrat\w+|forged?|spoof\w*|takeover|taken over|security hole|privilege escalation"
    r"|escalate \w* ?privileges?|unauthori[sz]ed (?:access|users?)|data exposure"
    # By who can do what.
    r"|arbitrary (?:\w+ )?(?:code|command|file|sql|script|javascript)s?|(?:run|execute) code"
    r"|(?:attackers?|malicious \w+)[^.\n]{0,40}? (?:can|could|may|to)"
    rf"|(?:lets?|allow\w*) {_FEW}(?:attackers?|anyone|anybody)"
    r"|(?:anyone|anybody|any (?:[\w-]+ )?(?:user|member|caller|visitor|client)"
    r"|(?:unauthenticated|anonymous) \w+)"
    rf"(?! reading){_NEAR} (?:can|could) {_FEW}"
    r"(?:read|see|view|access|delete|edit|change|download|run|log|reset|become|call|make|set|get)"
    rf"|(?:read|see|view|access|delete|edit|modify|download|expose|leak|return|get)\w* {_FEW}"
    r"(?:(?:another|other) (?:user|customer|tenant|account|people)\w*|someone else)['’]s?"
    # By the guard that is gone.
    rf"|(?:bypass|circumvent|skip|disabl)\w* {_FEW}{_GUARD}"
    rf"|{_GUARD} (?:\w+ ){{0,2}}(?:bypass(?:ed)?|skipped|disabled|turned off)"
    rf"|{_GUARD} {_FEW}(?:not|never|\w+n['’]t) (?:verified|checked|validated|enforced)"
    r"|(?:no|missing|without|lacks) (?:any |an? )?"
    r"(?:auth(?:entication|ori[sz]ation)|(?:auth|permission|ownership|access) check|csrf \w+)"
    rf"|(?:not|never|\w+n['’]t) (?:check|verif)\w* {_FEW}(?:{_GUARD}|owns|owner(?:ship)?)"
    rf"|(?:hard-?cod\w+|committed|plain[ -]?text) (?:\w+ )?{_SECRET}"
    rf"|{_SECRET} {_FEW}(?:hard-?coded|committed|leaked|exposed|(?:in|as) (?:plain|clear)[ -]?text)"
    rf"|(?:token|password|secret|session id)s? {_FEW}(?:predictable|guessable)"
    # By where the input goes.
    rf"|{_FOREIGN_INPUT}{_NEAR} (?:in|into|to|reaches) {_FEW}{_SINK}"
    rf"|{_SINK}{_NEAR} (?:from|with|on) {_FEW}{_FOREIGN_INPUT}"
    rf"|(?:concatenated|interpolated|straight|directly|unescaped) {_FEW}into {_FEW}(?:sql|query|shell"
    r"|command)"
    rf"|(?:rendered|inserted) {_FEW}(?:unescaped|without escaping)"
    rf"|escapes? (?:from )?the {_FEW}(?:folder|directory|root|sandbox)"
)
_LOSS = (
    r"(?:data|message|record) loss|loss of (?:\w+ )?data|corrupt(?:s|ing|ion)|unrecoverabl[ey]|rm -rf"
    r"|(?:be|is|are|gets?|can|could|will|may|or) corrupt(?:ed)?|irreversibl[ey]|only copy"
    r"|gone for(?: good|ever)"
    rf"|double[ -](?:charg|bill)\w+|(?:charg|bill)\w+ {_FEW}twice"
    rf"|(?:loses?|losing|destroy\w*|wip(?:es?|ing)|eras(?:es?|ing)|clobber\w*) {_FEW}{_STORED}"
    rf"|(?:silently|permanently) (?:drop|discard|delet|overwrit|truncat)\w* {_FEW}{_STORED}"
    rf"|{_STORED} {_FEW}(?:lost|wiped|destroyed|erased|(?:silently|permanently) (?:dropped|deleted))"
    r"|(?:deletes|drops|wipes|truncates|overwrites) (?:all|every|the (?:whole|entire|production)) "
    rf"{_FEW}(?:{_STORED}|tables?|database|disk|bucket|files?|users?|accounts?)"
    rf"|(?:drop|delet|remov|truncat)\w+ {_FEW}before {_FEW}(?:copied|backed up|saved|migrated|stored)"
)
_WEAKNESS = (
    r"security|vulnerab\w+|insecure|inject(?:ion|able)|secrets?|credentials?|passwords?|pii|sensitive"
    r"|unauth\w+|saniti[sz]\w+|attack(?:er)?s?|malicious|privileges?|as root|unescaped|untrusted|unencrypted"
)
_FAULT = (
    r"crash\w*|panic\w*|undefined|off.by.one|races?|racy|deadlock\w*|overflow\w*|leak\w*|hangs?|infinite"
    r"|fail(?:s|ing)?|break(?:s|ing)?|throw(?:s|n|ing)?|rais(?:es?|ing)|silently|swallow\w*"
    r"|ignor(?:e[sd]|ing)"
    r"|(?:null|nil|none)[ -](?:pointer|deref\w*|check|reference)|(?:is|be|returns?) (?:null|nil|none)|npe"
    r"|by zero|out of (?:range|bounds)|mismatch\w*|skip(?:s|ped)|unhandled|uncaught|stale|twice|regression"
    r"|compil(?:e|ation) (?:error|failure)|(?:not |un)(?:thread.?safe|synchroni[sz]ed)|non-?deterministic"
    r"|(?:does not|doesn['’]t|won['’]t|will not|no longer|never|not) (?:be )?(?:\w+ly )?"
    r"(?:match|handle|work|compile|respect|clos|releas|await|set|run|produc|initiali[sz]|validat|updat"
    r"|preserv|propagat|return|appl|reset|invalidat|support)\w*"
    r"|always (?:returns?|be|evaluates?|true|false)|without (?:\w+ )?(?:check|validat|verify|lock)\w*"
    r"|(?-i:(?!Base)[A-Z]\w+(?:Error|Exception))"
)
_WRONG = (
    r"bugs?|wrong(?:ly)?|incorrect\w*|broken|invalid|inconsistent\w*|inverted|swapped|unexpected\w*"
    r"|instead of (?:\w+ )?(?:add|subtract|return)ing|caus(?:es?|ing)|leads? to|leading to"
    r"|mis(?:class|behav)\w+"
)
_BEHAVIOUR = r"when|if|will|may|might|never|always|only|returns|so|because|allow(?:s|ing)|before|after"
_NIT = r"nit(?:pick)?|typos?|spel(?:ling|t|led)|misspel\w+|grammar|renamed?|naming|wording|cosmetic"
_UPKEEP: tuple[tuple[Harm, str], ...] = (
    (
        ("efficiency", "medium"),
        r"performance|slow\w*|quadratic|n\+1|inefficien\w+|every iteration|allocat\w+",
    ),
    (
        ("assertions", "medium"),
        r"test coverage|(?:no|add|missing|lacks?|without) (?:\w+ ){0,2}tests?|untested",
    ),
    (("telemetry", "medium"), r"logging|metrics?|tracing|observability"),
    (("encapsulation", "medium"), r"encapsulat\w+|coupl(?:ing|ed)|internals?|private"),
    (("nih", "medium"), r"reinvent\w*|re-?implement\w*|standard library|existing helper"),
    (
        ("complexity", "medium"),
        r"duplicat\w+|refactor\w*|complex\w*|simplif\w+|extract|nested|hard-?cod\w+"
        r"|guidelines?|conventions?|documentation",
    ),
    (
        ("deslop", "low"),
        r"style|trailing whitespace|formatting|indentation|docstrings?|unused|(?:not|never) used|unreachable"
        r"|dead (?:code|assignment)|readab\w+|blank lines?|explanatory comment|(?:better|clearer) name",
    ),
)

# Parts of words, since many languages inflect them or write no spaces.
_EXPLOIT_ABROAD = (
    r"sql.?(?:注入|инъекц|injek|インジェクション|인젝션)|(?:命令|代码|脚本)注入|安全漏洞|越权|提权|攻击者"
    r"|任意(?:代码|命令|文件)"
    r"|绕过.{0,6}(?:认证|鉴权|权限)|脆弱性|攻撃者|認証.{0,6}(?:回避|バイパス)|취약점|공격자|уязвим"
    r"|злоумышленник|инъекци"
    r"|sicherheitslücke|schwachstelle|angreifer|injection (?:sql|de code)|faille|vulnérabilit|attaquant"
    r"|(?:inyección|injeção|iniezione) (?:de |di )?(?:sql|c[oó]d|comand)|vulnerabili(?:dad|tà)|atacante"
    r"|attaccante"
)
_LOSS_ABROAD = (
    r"(?:数据|资料|資料|數據|记录).{0,8}(?:丢失|遺失|损坏|清空)|(?:丢失|损坏).{0,6}数据"
    r"|データ.{0,8}(?:失われ|消え|損失|消失|破損)"
    r"|데이터.{0,10}(?:손실|유실|손상|사라)|(?:потер|теря|поврежд)\w* (?:\w+ )?данн"
    r"|данные (?:\w+ ){0,3}(?:потер|теря)"
    r"|datenverlust|daten (?:\w+ ){0,4}verloren"
    r"|(?:perte|pérdida|perda|perdita) d\w+ (?:données|datos|dados|dati)"
    r"|(?:données|datos|dados|dati) (?:\w+ ){0,4}(?:perd|pierd|persi)"
    r"|(?:perd|pierd)\w* (?:\w+ ){0,2}(?:données|datos|dados|dati)"
)
_NIT_ABROAD = (
    r"拼写|错别字|命名|缩进|タイポ|誤字|오타|опечатк|переимен|tippfehler|umbenenn|coquille"
    r"|faute de frappe|renommer"
    r"|errata|ortogr[aá]f|renombr|renome|refuso"
)
_ENGLISH = (
    r"the|this|that|these|it|is|are|be|to|of|and|for|with|not|should|can|could|please|use|add|remove|why|what"
    r"|when|if|here|has|have|does|from|on|at|by|we|you|missing"
)
_DENIAL = (
    r"(?i)(?:\bno(?: (?:risk|danger|chance) of)?|\bnot(?: an?| vulnerable to| open to)?|n['’]t an?"
    r"|\b(?:safe|protected) (?:from|against)|(?:not|n['’]t) (?:cause|allow|lead to)(?: any)?"
    r"|\b(?:fixes|fixed|fixing) th(?:e|at)) $"
)
_WORST: tuple[tuple[Dimension, str, str], ...] = (
    ("security", _EXPLOIT, _EXPLOIT_ABROAD),
    ("correctness", _LOSS, _LOSS_ABROAD),
)
_LESSER: tuple[tuple[Harm, str], ...] = (
    (("security", "high"), _WEAKNESS),
    (("correctness", "high"), _FAULT),
    (("deslop", "low"), _NIT),
    (("correctness", "high"), _WRONG),
    *_UPKEEP,
)
"""The first that a claim names counts. "Wrong" comes late, since a typo is wrong too."""


def worst_harm(claim: str) -> Harm | None:
    """An exploit or lost data, wherever the text names it without denying it."""
    text = claim[:6000].replace("`", "")
    for dimension, english, abroad in _WORST:
        for match in re.finditer(rf"(?i)(?a:\b)(?:{english})(?a:\b)|{abroad}", text):
            if not re.search(_DENIAL, text[max(match.start() - 30, 0) : match.start()]):
                return dimension, "blocker"
    return None


def harm_of(claim: str) -> Harm | None:
    """None if the words do not tell. Short of the worst, the opening says what the claim is about."""
    if worst := worst_harm(claim):
        return worst
    text = re.sub(r"`[^`\n]*`", lambda code: code[0] if _has(r"\w+Error", code[0]) else " ", claim[:3000])
    opening = re.split(r"(?<=[.!?])\s|\n", text.strip(), maxsplit=1)[0]
    named = [next((harm for harm, words in _LESSER if _has(words, part)), None) for part in (opening, text)]
    # "Rename this. Also, it crashes."
    is_hidden = named[0] and named[0][1] == "low" and (_has(_FAULT, text) or _has(_WEAKNESS, text))
    if harm := named[1] if is_hidden else named[0] or named[1]:
        return harm
    return ("deslop", "low") if re.search(f"(?i){_NIT_ABROAD}", opening) else None


def presumed_harm(claim: str) -> Harm | None:
    """For a claim that names none. If it tells what happens, or cannot be read, it may be of a fault."""
    text = re.sub(r"`[^`\n]*`", " ", claim[:3000])
    is_behaviour = len(text.split()) >= 10 and _has(_BEHAVIOUR, text)
    return ("correctness", "high") if is_behaviour or _is_foreign(text) else None


def _is_foreign(claim: str) -> bool:
    """Whether it is in a language of which only a few words are known here."""
    words = re.findall(r"[^\W\d_]+", claim)
    letters = "".join(words)
    if 3 * sum(letter > "\u036f" for letter in letters) > len(letters):
        return True
    return len(words) >= 6 and not _has(_ENGLISH, " ".join(words))


def _has(words: str, text: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{words})\b", text))
