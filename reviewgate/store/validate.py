"""Read files that people edit into typed values: lenient about spelling, strict about meaning."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from reviewgate.decoding.values import as_bool, as_float, as_int, as_text
from reviewgate.decoding.yaml import line_of
from reviewgate.model.errors import ReviewgateError
from reviewgate.model.scales import SEVERITIES, parse_severity

T = TypeVar("T")

_SCALARS: dict[type, tuple[Any, str]] = {
    inspect.StrType: (lambda value: value if isinstance(value, str) else as_text(value), "text"),
    inspect.IntType: (as_int, "a whole number"),
    inspect.FloatType: (as_float, "a number"),
    inspect.BoolType: (as_bool, "true or false"),
}


def conform(data: object, shape: type[T], name: str) -> Any:
    """Spell the keys and scalars of `data` as `shape` wants them. Missing keys are not added."""
    return _Reader(name).read(data, inspect.type_info(shape), "", None)


def build(data: object, shape: type[T], name: str) -> T:
    """Build the typed value of conformed data."""
    try:
        return msgspec.convert(data, shape)
    except msgspec.ValidationError as error:
        raise ReviewgateError(
            str(error).replace("`$.", "`"), remedy="Correct that entry.", where=name
        ) from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return the remedy for a word that is not among the choices."""
    from difflib import get_close_matches

    choices = list(choices)
    close = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from {', '.join(choices)}."


def _plain(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "").replace(" ", "")


class _Reader:
    def __init__(self, name: str) -> None:
        self._name = name

    def read(self, value: object, kind: inspect.Type, path: str, line: int | None) -> Any:
        if isinstance(kind, inspect.Metadata):
            return self.read(value, kind.type, path, line)
        if isinstance(kind, inspect.UnionType):
            return None if value is None else self.read(value, _chosen(kind, value), path, line)
        if isinstance(kind, inspect.StructType):
            return self._struct(self._mapping(value, path, line), kind, path, line)
        if isinstance(kind, inspect.DictType):
            mapping = self._mapping(value, path, line)
            return {
                self.read(key, kind.key_type, path, at): self.read(each, kind.value_type, f"{path}.{key}", at)
                for key, each in mapping.items()
                for at in (line_of(mapping, key),)
            }
        if isinstance(kind, inspect.VarTupleType):
            if isinstance(value, str) and isinstance(kind.item_type, inspect.LiteralType):
                value = value.split(",")
            items = value if isinstance(value, list) else [value]
            return [self.read(each, kind.item_type, path, line_of(each) or line) for each in items]
        if isinstance(kind, inspect.LiteralType):
            return self._word(value, [str(each) for each in kind.values], path, line)
        return self._scalar(value, kind, path, line)

    def _scalar(self, value: object, kind: inspect.Type, path: str, line: int | None) -> Any:
        convert, wanted = _SCALARS[type(kind)]
        if (result := convert(value)) is None:
            raise self._error(f"`{path}` is {_shown(value)}", f"Give {wanted}.", line)
        if (floor := getattr(kind, "ge", None)) is not None and result < floor:
            raise self._error(f"`{path}` is {result:g}", f"Give {wanted} of at least {floor:g}.", line)
        return result

    def _word(self, value: object, words: list[str], path: str, line: int | None) -> str:
        word = (as_text(value) or "").strip().lower()
        if set(words) == set(SEVERITIES):
            word = parse_severity(word) or word
        if word not in words:
            raise self._error(f"`{path}` cannot be {_shown(value)}", suggest(word, words), line)
        return word

    def _mapping(self, value: object, path: str, line: int | None) -> dict[str, Any]:
        if not isinstance(value, dict):
            subject = f"`{path}`" if path else "the file"
            raise self._error(f"{subject} is {_shown(value)}", "Write `key: value` pairs there.", line)
        return value

    def _struct(self, mapping: dict[str, Any], kind: inspect.StructType, path: str, line: int | None) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        result, seen = {}, set()
        for key, value in mapping.items():
            at, inner = line_of(mapping, key), f"{path}.{key}" if path else key
            if not (field := fields.get(key.lower())):
                raise self._error(f"unknown key `{inner}`", _suggest_key(key, kind), at)
            if field.name in seen:
                raise self._error(f"`{inner}` is given twice", "Keep one.", at)
            seen.add(field.name)
            if value is not None or isinstance(_bare(field.type), inspect.UnionType):
                result[field.encode_name] = self.read(value, field.type, inner, at)
        for field in kind.fields:
            if field.required and field.encode_name not in result:
                subject = f"an entry of `{path}`" if path else "the file"
                raise self._error(
                    f"{subject} has no `{field.encode_name}`", "Add it.", line_of(mapping) or line
                )
        return result

    def _error(self, cause: str, remedy: str, line: int | None) -> ReviewgateError:
        return ReviewgateError(
            cause, remedy=remedy, where=f"{self._name}, line {line}" if line else self._name
        )


def _chosen(union: inspect.UnionType, value: object) -> inspect.Type:
    """Return the union's type for a mapping or a list, if the value is one, and otherwise its first."""
    shapes = ((dict, inspect.DictType), (list, inspect.VarTupleType))
    wanted = tuple(kind for shape, kind in shapes if isinstance(value, shape))
    return next((each for each in union.types if isinstance(each, wanted)), union.types[0])


def _bare(kind: inspect.Type) -> inspect.Type:
    return kind.type if isinstance(kind, inspect.Metadata) else kind


def _suggest_key(key: str, kind: inspect.StructType) -> str:
    """A right key at the wrong depth is as common as a misspelt one."""
    level = [("", kind)]
    for prefix, struct in level:
        for field in struct.fields:
            if prefix and _plain(field.encode_name) == _plain(key):
                return f"Did you mean `{prefix}{field.encode_name}`?"
            if isinstance(inner := _bare(field.type), inspect.StructType):
                level.append((f"{prefix}{field.encode_name}.", inner))
    return suggest(key, (field.encode_name for field in kind.fields))


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return "empty" if value is None else f"`{str(value)[:60]}`"
