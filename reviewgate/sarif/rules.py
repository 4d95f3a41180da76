"""Read a run's rules, and what a rule or a result says of its kind: category, CWEs and secrets."""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from reviewgate.decoding.values import as_float, as_text
from reviewgate.model.member import Json
from reviewgate.model.scales import (
    CATEGORIES,
    Category,
    parse_category,
)
from reviewgate.sarif.access import NOTHING, array, at, obj, parse_cwes, text_of, word
from reviewgate.sarif.build import KEY, NO_RULE

_CWE_KEYS = ("cwe", "CWE", "cwes", "cweIds")
LABEL_KEYS = frozenset({KEY, "tags", "category", *_CWE_KEYS})
"""The properties that may say what kind of problem a result is."""

_SECRET_CWES = frozenset({259, 321, 798})
_SECRET_SCANNERS = (
    "gitleaks|betterleaks|trufflehog|detect.?secrets|ggshield|gitguardian|secretlint|nosey.?parker|kingfisher"
    "|talisman|git.?secrets|credscan|credsweeper|secret.?scan"
)
_SECRET_RULES = (
    r"^(?:[bs]10[567]|g101|ckv_secret_\d+)$|(?:^|[./:@])(?:no-)?secrets?(?:[./:]|$)|:s(?:2068|6418)$"
    r"|(?:hard.?coded?|leaked|exposed|embedded|committed).{0,16}(?:secret|passw|credential|token|key)"
    r"|(?:secret|credential)s?.(?:leak|exposure|in.(?:code|source))"
)
_TAG_CATEGORIES: dict[str, Category] = {
    "reliability": "correctness",
    "error prone": "correctness",
    "errorprone": "correctness",
    "logic error": "correctness",
    "codestyle": "style",
    "code style": "style",
    "readability": "style",
    "naming": "style",
}


class Rule(Struct, frozen=True, kw_only=True, eq=False, gc=False):
    id: str | None
    metadata: Json
    component: Json
    level: str | None
    security_severity: float | None
    cwes: tuple[int, ...]
    category: Category | None
    secret: bool


class Rules:
    """The rules of one run."""

    def __init__(self, run: Json) -> None:
        tool = obj(run, "tool")
        self._driver = obj(tool, "driver")
        self._extensions = array(tool.get("extensions"))
        self._invocations = array(run.get("invocations"))
        self._scanner = re.search(_SECRET_SCANNERS, str(self._driver.get("name")).lower()) is not None
        self._known: dict[Any, Rule] = {}
        self._owners: dict[str, Json] = {}
        self.by_id: dict[str, Json] = {}
        for component in (self._driver, *map(obj, self._extensions)):
            for metadata in map(obj, array(component.get("rules"))):
                if (rule_id := word(metadata.get("id"))) and rule_id not in self.by_id:
                    self.by_id[rule_id], self._owners[rule_id] = metadata, component
        self._overrides = {
            (number, self.of({"rule": override.get("descriptor")}).id): level
            for number, invocation in enumerate(self._invocations)
            for override in map(obj, array(obj(invocation).get("ruleConfigurationOverrides")))
            if (level := word(obj(override, "configuration").get("level")))
        }

    def of(self, result: Json) -> Rule:
        """Return a result's rule. Its id outranks its index, which some tools get wrong."""
        rule_id = result.get("ruleId")
        if type(rule_id) is str and (rule := self._known.get(rule_id)):
            return rule
        reference = obj(result, "rule")
        rule_id = word(rule_id) or word(reference.get("id"))
        metadata, component = self._by_name(rule_id) if rule_id else (NOTHING, self._driver)
        key: object = rule_id
        if not metadata:
            component = self._component(obj(reference, "toolComponent"))
            indexed = at(array(component.get("rules")), result.get("ruleIndex", reference.get("index")))
            if not rule_id:
                metadata, rule_id, key = indexed, word(indexed.get("id")), id(indexed)
        if key not in self._known:
            self._known[key] = self._describe(rule_id, metadata, component)
        return self._known[key]

    def default_level(self, result: Json, rule: Rule) -> str:
        """Return the level of a result that states none."""
        if self._overrides:
            sole = 0 if len(self._invocations) == 1 else None
            number = obj(result, "provenance").get("invocationIndex", sole)
            if isinstance(number, int) and (level := self._overrides.get((number, rule.id))):
                return level
        return rule.level or "warning"

    def message(self, result: Json, rule: Rule) -> str | None:
        """Return a result's message, with its template filled in and its links to locations made plain."""
        message = result.get("message")
        plain = message.get("text") if type(message) is dict and len(message) == 1 else None
        if type(plain) is str and "](" not in plain:
            return plain.strip() or None
        text = text_of(message)
        if isinstance(message, dict):
            if text is None and (name := word(message.get("id"))):
                own = obj(rule.metadata, "messageStrings").get(name)
                shared = (obj(c, "globalMessageStrings").get(name) for c in (rule.component, self._driver))
                text = next(filter(None, map(text_of, (own, *shared))), None)
            if text and ("arguments" in message or "text" not in message):
                text = _fill(text, array(message.get("arguments")))
        if text and "](" in text:
            text = re.sub(r"(?<![\w\]])\[((?:[^\[\]\\]|\\.){1,500})\]\(\d+\)", r"\1", text)
        return (text.strip() or None) if text else None

    def _by_name(self, rule_id: str) -> tuple[Json, Json]:
        for name in (rule_id, rule_id.rpartition("/")[0]):
            if name in self.by_id:
                return self.by_id[name], self._owners[name]
        return NOTHING, self._driver

    def _component(self, reference: Json) -> Json:
        if not reference:
            return self._driver
        named = (
            extension
            for extension in map(obj, self._extensions)
            if any(key in reference and reference[key] == extension.get(key) for key in ("guid", "name"))
        )
        return at(self._extensions, reference.get("index")) or next(named, self._driver)

    def _describe(self, rule_id: str | None, metadata: Json, component: Json) -> Rule:
        properties = obj(metadata, "properties")
        labels = labels_of(properties)
        related = [obj(each, "target") for each in array(metadata.get("relationships"))]
        cwes = cwes_of(properties, related)
        score = security_severity(properties)
        prefix = rule_id.partition("/")[0] if rule_id and "/" in rule_id else ""
        names = (rule_id or "", word(metadata.get("name")) or "", *labels)
        return Rule(
            id=None if rule_id == NO_RULE else rule_id,
            metadata=metadata,
            component=component,
            level=word(obj(metadata, "defaultConfiguration").get("level")),
            security_severity=score,
            cwes=cwes,
            category="security" if score else category_of([*labels, prefix]),
            secret=self._scanner or names_a_secret(names, cwes),
        )


def labels_of(properties: Json) -> list[str]:
    """Return the tags and categories of a rule or a result."""
    labels = (*array(properties.get("tags")), *array(properties.get("category")))
    return [label for label in labels if isinstance(label, str)]


def category_of(labels: list[str]) -> Category | None:
    """Return the weightiest category that the labels name."""
    named = {parse_category(label) or _TAG_CATEGORIES.get(label.lower()) for label in labels if label}
    return next((category for category in CATEGORIES[:-1] if category in named), None)


def cwes_of(properties: Json, taxa: list[Any]) -> tuple[int, ...]:
    """Return the CWEs in properties, in tags and in references to a taxonomy."""
    named: list[Any] = [label for label in labels_of(properties) if "cwe" in label.lower()]
    for key in filter(properties.__contains__, _CWE_KEYS):
        named += array(properties[key])
    for taxon in map(obj, taxa):
        if "cwe" in f"{obj(taxon, 'toolComponent').get('name')} {taxon.get('id')}".lower():
            named.append(taxon.get("id"))
    return tuple(parse_cwes(named)) if named else ()


def security_severity(properties: Json) -> float | None:
    """Return GitHub's score. Tools write 0 for "not rated", which must not lower a finding."""
    score = as_float(properties.get("security-severity"))
    return score if score is not None and 0 < score <= 10 else None


def names_a_secret(names: tuple[str, ...] | list[str], cwes: tuple[int, ...]) -> bool:
    """Tell whether a rule or a finding with these names and CWEs points at a credential."""
    return not _SECRET_CWES.isdisjoint(cwes) or any(map(_is_secret_name, names))


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return re.search(_SECRET_RULES, name[:300].lower()) is not None


def _fill(template: str, arguments: list[Any]) -> str:
    room = len(template) + 4 * sum(len(str(argument)) for argument in arguments) + 10_000

    def replace(found: re.Match[str]) -> str:
        nonlocal room
        if found[1] is None:
            return found[0][0]
        # The room keeps a template that repeats one long argument from multiplying the input.
        if int(found[1]) >= len(arguments) or room < 0:
            return found[0]
        text = as_text(arguments[int(found[1])]) or ""
        room -= len(text)
        return text

    return re.sub(r"\{\{|\}\}|\{([0-9]{1,4})\}", replace, template)
