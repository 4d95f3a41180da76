"""Find the JSON in a model's answer, and hold it to a schema."""

import json
import re
from typing import TypeVar

import msgspec

T = TypeVar("T", bound=msgspec.Struct)

_MOST_ATTEMPTS = 2000


def parse_answer(text: str, schema: type[T]) -> T:
    """Raises `ValueError`, in words that are fit to send back to the model.

    The longest object with a key of the schema is the answer, even if it is broken. So an empty example in
    the prose never stands in for findings that were cut off or malformed.
    """
    text = text.rpartition("</think>")[2].strip() if text.lstrip().startswith("<think>") else text.strip()
    fields = msgspec.structs.fields(schema)
    keys = {field.encode_name for field in fields}
    required = [field.encode_name for field in fields if field.required]
    bare = text.removeprefix("```json").strip("`\n ")
    if len(required) == 1 and bare.startswith("[") and bare.endswith("]") and f'"{required[0]}"' not in bare:
        text = f'{{"{required[0]}": {bare}}}'
    decoder = json.JSONDecoder(strict=False)
    longest, end = 0, 0
    best: object = ValueError(f"it holds no JSON object with the key `{(required or sorted(keys))[0]}`")
    for attempt, match in enumerate(re.finditer(r'\{\s*"([^"\n]{0,80})"', text)):
        if match.start() < end:
            continue
        if attempt > _MOST_ATTEMPTS and longest == 0:
            break
        try:
            value, end = decoder.raw_decode(text, match.start())
            size = end - match.start() if keys & value.keys() else 0
        except json.JSONDecodeError as error:
            value = ValueError(f"its JSON is broken: {error.msg.removesuffix(' at').lower()}")
            reach = len(text) if error.msg.startswith("Unterminated") else error.pos
            size = reach - match.start() if match[1] in keys else 0
        except RecursionError:
            raise ValueError("its JSON is nested too deeply") from None
        if size > longest:
            longest, best = size, value
    if isinstance(best, ValueError):
        raise best
    try:
        # By way of UTF-8, since a lone surrogate could not be written to any report.
        data = json.dumps(best, ensure_ascii=False).encode("utf-8", "replace")
        return msgspec.json.decode(data, type=schema, strict=False)
    except msgspec.DecodeError as error:
        raise ValueError(f"it does not fit the schema: {error}") from None
