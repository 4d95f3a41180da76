"""Writing YAML. Callers use `yaml.dump_yaml`, which loads this module and PyYAML only when needed."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

import yaml

from reviewgate.decoding.text import mend_surrogates

_RETYPED_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
# YAML 1.1 and 1.2 disagree on which of these end a line, so they are only safe as escapes.
_NEEDS_ESCAPES = re.compile("[\r\x85\u2028\u2029\ufeff]")
_LIKE_AN_EXPONENT = re.compile(r"[eE][-+]?\d+")


def emit(data: object) -> str:
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(data)]
    events += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    text: str = yaml.emit(events, Dumper=dumper, allow_unicode=True, width=2**30)
    return text


def _events(value: object) -> Iterator[yaml.Event]:
    if isinstance(value, str):
        yield _string(value)
    elif isinstance(value, Mapping):
        yield yaml.MappingStartEvent(None, None, True, flow_style=False)
        for key, item in value.items():
            yield _string(str(key))
            yield from _events(item)
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True, flow_style=False)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    else:
        yield _other(value)


@lru_cache(maxsize=1024)
def _string(text: str) -> yaml.Event:
    text = mend_surrogates(text)
    style = None
    if _NEEDS_ESCAPES.search(text):
        style = '"'
    elif "\n" in text:
        # The emitter falls back on quotes by itself where a block cannot hold the text.
        style = "|" if text[0] != "\n" and not text.endswith("\n\n") else '"'
    plain = (
        text[:1].isalpha() and text.lower() not in _RETYPED_WORDS and not _LIKE_AN_EXPONENT.fullmatch(text)
    )
    return yaml.ScalarEvent(None, None, (plain, True), text, style=style)


def _other(value: object) -> yaml.Event:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        text = "null"
    elif isinstance(value, bool | int | float):
        text = repr(value).lower()
    else:
        raise TypeError(f"{type(value).__name__} is not JSON data")
    if isinstance(value, float) and "e" in text and "." not in text:
        # YAML 1.1 needs the point, and with it the spelling is no longer the canonical one.
        return yaml.ScalarEvent(None, "tag:yaml.org,2002:float", (False, False), text.replace("e", ".0e"))
    return yaml.ScalarEvent(None, None, (True, False), text)
