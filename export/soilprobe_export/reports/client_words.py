"""A survey's answers in the words and the figures of a client's report."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from soilprobe_edge.domain.depth import Depth
from soilprobe_edge.domain.targets import target_label
from soilprobe_edge.results.stocks import EQUIVALENT_MASS, FIXED_DEPTH
from soilprobe_edge.results.wording import sentence
from soilprobe_export.library.wording import some
from soilprobe_export.surveys.answers import WHOLE_FARM, Answer, Quantity

_STOCKS = {FIXED_DEPTH: "Carbon stock", EQUIVALENT_MASS: "Stock, equivalent mass"}
_MOST_DECIMALS = 6


class Figures(NamedTuple):
    """An answer as it is printed. What it does not have is empty."""

    value: str = ""
    interval: str = ""
    total: str = ""
    total_interval: str = ""
    baseline: str = ""
    detectable: str = ""


def rounded(number: float, error: float, *, signed: bool = False, like: float = 0.0) -> str:
    """To its own third digit, but to no less than the first digit of its error and no more than the second.

    The ends of an interval are rounded `like` its value.
    """

    def decimals_for(size: float, digit: int) -> int:
        return digit - 1 - math.floor(math.log10(size))

    decimals = decimals_for(abs(like or number) or 1, 3)
    if 0 < error < math.inf:
        decimals = min(max(decimals, decimals_for(error, 1)), decimals_for(error, 2))
    decimals = min(decimals, _MOST_DECIMALS)
    text = f"{round(number, decimals) + (-0.0 if signed else 0.0):{'+' * signed},.{max(decimals, 0)}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def figures(answer: Answer) -> Figures:
    if not (mean := answer.mean):
        return Figures()
    signed, error = answer.is_change, mean.half_width
    # No amount is below nothing, however wide its interval.
    is_amount = not signed and answer.quantity.unit is not None and mean.value >= 0
    ends = max(mean.low, 0) if is_amount else mean.low, mean.high

    def written(times: float) -> tuple[str, str]:
        def text(number: float) -> str:
            return rounded(times * number, times * error, signed=signed, like=times * mean.value)

        return text(mean.value), " to ".join(map(text, ends)) if answer.has_interval else ""

    total = written(answer.area_ha) if answer.area_ha and is_stock(answer.quantity) else ("", "")
    baseline = "" if answer.baseline is None else rounded(answer.baseline, error)
    can_detect = signed and answer.has_interval and not answer.confounded
    return Figures(*written(1), *total, baseline, rounded(mean.detectable, error) if can_detect else "")


def verdict(change: Answer) -> str:
    if not (change.mean and change.has_interval):
        return "Too few cores to say"
    if change.confounded:
        return "Cannot be told from a change of instrument"
    return "A gain" if change.mean.low > 0 else "A loss" if change.mean.high < 0 else "No clear change"


def title_of(answer: Answer) -> str:
    name = name_of(answer.quantity)
    if answer.is_change:
        name = "Change in stock" if is_stock(answer.quantity) else f"{name}: change"
    return f"{name}, {depth_of(answer.quantity.interval)}"


def is_stock(quantity: Quantity) -> bool:
    return quantity.name in _STOCKS


def name_of(quantity: Quantity) -> str:
    return _STOCKS.get(quantity.name) or target_label(quantity.name)


def unit_of(quantity: Quantity) -> str:
    return target_label("", quantity.unit).removeprefix(", ")


def label_of(quantity: Quantity) -> str:
    return ", ".join(filter(None, (name_of(quantity), unit_of(quantity))))


def depth_of(depth: Depth) -> str:
    return f"{depth.top_cm:g}\N{EN DASH}\N{WORD JOINER}{depth.bottom_cm:g}\N{NO-BREAK SPACE}cm"


def grounds(answers: Sequence[Answer], said_of: Sequence[Answer] = ()) -> list[str]:
    """Each phrase of the answers' basis once, with the fields and the figures that it is about if that is not all.

    What has been `said_of` other answers is left out.
    """
    said = {phrase for one in said_of for phrase in one.basis}
    about: dict[str, list[Answer]] = {}
    for answer in answers:
        for phrase in answer.basis:
            if phrase not in said:
                about.setdefault(phrase, []).append(answer)
    every_field = {one.field for one in answers} - {WHOLE_FARM}
    sentences = []
    for phrase, own in sorted(about.items(), key=_in_reading_order):
        fields = {one.field for one in own}
        there = [one for one in answers if one.field in fields]
        scope = [some(one.field for one in own)] * (not fields >= every_field)
        if {one.quantity.name for one in own} != {one.quantity.name for one in there}:
            scope.append(" and ".join(dict.fromkeys(name_of(one.quantity) for one in own)))
        if {one.quantity.interval for one in own} != {one.quantity.interval for one in there}:
            scope.append(some(depth_of(one.quantity.interval) for one in own))
        sentences.append(sentence(f"{phrase} ({'; '.join(scope)})" if scope else phrase))
    return sentences


def _in_reading_order(phrase_and_answers: tuple[str, list[Answer]]) -> tuple[bool, int]:
    """Phrases of one kind have one place in every basis."""
    phrase, (first, *_) = phrase_and_answers
    return first.field == WHOLE_FARM, first.basis.index(phrase)
