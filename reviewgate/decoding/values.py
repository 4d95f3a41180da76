"""Read one value leniently. Each function returns None for what it cannot read, and never raises."""

import math

_LARGEST = 2**53
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def as_text(value: object) -> str | None:
    """Return a scalar as it was written, white space included, or None if it is blank."""
    if value is None:
        return None
    if isinstance(value, str):
        return value if value and not value.isspace() else None
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(value) if isinstance(value, int | float) else None


def as_float(value: object) -> float | None:
    """Return a finite number, also from a string."""
    if value is None or isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def as_int(value: object) -> int | None:
    """Return a whole number that every JSON reader can hold, also from `"12"` or `12.0`."""
    if type(value) is int:
        return value if -_LARGEST < value < _LARGEST else None
    number = as_float(value)
    return int(number) if number is not None and number.is_integer() and abs(number) < _LARGEST else None


def as_bool(value: object) -> bool | None:
    """Return a truth value, also from `yes`, `False` and the like."""
    if isinstance(value, bool):
        return value
    return _BOOLEANS.get(value.strip().lower()) if isinstance(value, str) else None
