"""Tell praise, questions and cover notes from claims. Whatever is not recognised is a claim."""

import re
from collections.abc import Sequence
from typing import Literal

from reviewgate.adapters.markdown import read_body
from reviewgate.matching.severity import classify, worst_harm
from reviewgate.model.results import ReplyTarget

Reading = Literal["claim", "unsure", "remark"]
"""An `unsure` comment, such as a question, is a claim only if the agent finds a fault behind it."""

_OBJECTION = (
    r"but|however|though|although|except|unless|until|once|if|instead|should\w*|must|needs?|please"
    r"|consider|maybe|perhaps|would|could|missing|forg[eo]t\w*|not|never|\w+n't|too|only|block\w*|yet|still"
    r"|up"
)
_PROPOSAL = (
    r"should\w*|must|please|maybe|perhaps|missing|forg[eo]t\w*|\w+n't|why not|(?:how|what) about|mind"
    r"|(?:can|could|would|will) (?:you|we)(?! (?:explain|clarify|tell|say|remind|elaborate|help me))|better"
    r"|but|(?:are (?:you|we)|is (?:it|this|that)) (?:sure|intended|intentional|safe)"
)
"""A question with one of these asks for a change, or says that something is wrong."""
_ASKING = r"wh(?:at|y|ere|en|ich|o)|how|is|are|do|does|did|can|could|would|will|ha(?:s|ve)|any|right|thoughts"
"""A question with none of these is not in English, or is too short to be told from a claim."""
_MENDED = (
    r"(?:thanks|thank you) for (?:fixing|catching|closing|plugging)(?: [\w`-]+){1,4}"
    r"|(?:this|that|it) (?:fixes|fixed|solves|solved) (?:the|that|my|our)(?: [\w`-]+){1,3}"
    r"(?: (?:that )?(?:i|we) (?:was |were |have |had )?(?:seeing|seen|saw|having|had|getting|hit|reported))?"
    r"(?: for (?:me|us))?"
    r"|no more (?:crashes|leaks|errors|bugs|races)(?: here| now)?"
)
"""This praise names the fault that is gone."""
_HARMLESS = (
    r"(?:had|have) in mind|(?:can|could)(?:n't|not) (?:wait|agree more)|non-?blocking|not blocking"
    r"|no blockers?"
    r"|(?:did not|didn't) know|only (?:a few|some|minor|small|nits?)|not bad"
)
_GOOD = (
    r"nice(?:r|ly)?|great|good|clean(?:er)?|neat(?:er)?|clear(?:er)?|simpler|better|elegant|excellent|awesome"
    r"|perfect|clever|cool|beautiful|lovely|solid|brilliant|fantastic|amazing|helpful|readable|tidy|fine"
)
_VERY = r"(?:(?:so|much|very|really|way|super|far|all|a|an|lot|more|pretty|such|overall|now|also) )*"
_PRAISE = (
    rf"{_VERY}(?:{_GOOD})(?: (?!to\b)[\w-]+){{0,2}}(?: (?:on|here|with|of|than)\b.*)?"
    rf"|(?:(?:this|that|it|these|the|everything|overall)\b[\w `()-]{{0,40}}?)?"
    rf"(?:\b(?:is|are|looks?|reads?|seems?)|'s) {_VERY}(?:{_GOOD}|improvement)\b.*"
    r"|(?:i |we )?(?:really )?(?:love|like|appreciate|agree|approve)d?\b.*|(?:many )?(?:thanks?|thx"
    r"|ty|kudos)\b.*"
    r"|lgtm\b.*|sgtm|ship it|well done|makes sense|good to go|til\b.*|ok(?:ay)?|wow|oh|ah|yes|yay|1|overall"
)
_COVER = (
    r"(?:(?:i|i've|we|have|just|see|left|added|made|with|a|few|some|couple|of|my|the|minor|small|only|one|two"
    r"|three|several|more|and|first|quick|mostly|otherwise|address|find|inline|below|for you|to consider"
    r"|comments?|notes?|remarks?|nits?|nitpicks?|questions?|suggestions?|thoughts?|feedback|things?)\b ?)+"
    r"|(?:i |i've )?(?:took|taken|had|did) a (?:\w+ )?(?:look|pass)\b.*|nothing (?:major|serious|else|to add)"
    r"|no (?:\w+ )?(?:concerns|objections|issues|comments)\b.*|hi|hey|hello"
)
_REQUEST = (
    r"should\w*|must|needs?|please (?!take a look|review)|missing|forg[eo]t\w*|block(?:ing|er)|wrong|broken"
    r"|breaks?|bug|(?:do not|don't) merge|(?:can|could) (?:you|we) (?!take a look|review)"
    r"|\w+n['’]t (?:this|that|it|these|we|there)(?=[^.!?]*\?)"
)


def read_remark(origin: ReplyTarget, changed: Sequence[str], author: str) -> Reading:
    """Say what a comment is. `changed` are the request's files, and `author` is who opened it."""
    body = read_body(origin.comment.body)
    text, marker = body.claim, body.marker
    later = (read_body(reply.body).claim for reply in origin.discussion if reply.author != author)
    if origin.itemised or body.suggestion is not None or body.fix or any(map(_names_a_fault, later)):
        return "claim"
    if marker.word and marker.means != "info" and not marker.word.lower().startswith("question"):
        return "claim"
    if origin.in_conversation and (origin.comment.is_bot or origin.comment.author == author):
        # These two tell what the change does, and so name the faults that it fixes.
        is_placed = any(re.search(rf"{re.escape(path)}`?(?::|#L|,? line )\d", text) for path in changed)
        return "claim" if is_placed and _names_a_fault(text) else "unsure"
    if worst_harm(text) or (marker.means == "high" and marker.word):
        return "claim"
    reading = _by_sentences(text)
    if reading == "remark" and origin.review_state == "CHANGES_REQUESTED":
        return "unsure"
    if reading == "claim" and origin.in_conversation:
        is_pointed = any(path in text for path in changed) or re.search(rf"(?i)\b(?:{_REQUEST})\b", text)
        return "claim" if is_pointed or _names_a_fault(text) else "unsure"
    return reading


def is_disputed_praise(origin: ReplyTarget) -> bool:
    """Tell whether a thread opens with praise, and a reply finds a fault in the praised lines."""
    if origin.comment.set_aside or not read_body(origin.comment.body).is_praise:
        return False
    return any(_names_a_fault(read_body(reply.body).claim) for reply in origin.discussion)


def _names_a_fault(text: str) -> bool:
    harm = classify(text, presume=False)
    return bool(harm and harm.severity in ("critical", "high"))


def _by_sentences(claim: str) -> Reading:
    text = re.sub(r"@[\w-]+|:[a-z_+1-]+:", "", claim.lower().replace("’", "'"))
    if len(text) > 1000 or "```" in text:
        return "claim"
    reading: Reading = "remark"
    for sentence in re.split(r"(?<=[.!?])\s+|\n", re.sub(_HARMLESS, "", text)):
        is_question = bool(re.search(r"\?\W*$", sentence))
        clauses = [" ".join(re.findall(r"[\w'`()-]+", each)) for each in re.split(r"[,;:—–]| - ", sentence)]
        if is_question:
            is_plain = re.search(rf"\b(?:{_ASKING})\b", sentence)
            if not is_plain or _names_a_fault(sentence) or re.search(rf"\b(?:{_PROPOSAL})\b", sentence):
                return "claim"
            reading = "unsure"
        elif not all(map(_is_pleasantry, clauses)):
            return "claim"
    return reading


def _is_pleasantry(clause: str) -> bool:
    if re.fullmatch(rf"(?:(?:but|please) )?(?:{_COVER})|", clause):
        return True
    if re.search(rf"\b(?:{_OBJECTION})\b", clause):
        return False
    if re.fullmatch(_MENDED, clause):
        return not re.search(r"\b(?:and|by|with)\b", clause)
    return bool(re.fullmatch(_PRAISE, clause)) and not (len(clause.split()) > 3 and _names_a_fault(clause))
