"""Know a bot by its name, where it runs under an ordinary account."""

import re

_NAMES = (
    r"(?i)\[bot\]|^(?:coderabbit|greptile|sourcery|qodo)"
    r"|^(?:codecov|coveralls|codacy|sonar(?:qube)?(?:cloud)?|snyk|netlify|vercel|renovate|dependabot)(?:$|[-_])"
)


def is_named_like_a_bot(login: str) -> bool:
    return bool(re.search(_NAMES, login))
