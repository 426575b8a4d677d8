"""A Cubist model's text as arrays, and prediction from them."""

import re
from dataclasses import dataclass

import numpy as np

from soilprobe_edge.arrays import Floats, Integers
from soilprobe_export.graphs.builder import Tensor

_FIELD = re.compile(r'(\w+)="([^"]*)"')


@dataclass(frozen=True)
class Rules:
    """A condition is `feature > cut`. It counts +1 toward a rule that needs it, and -1 if it must fail."""

    condition_features: Integers
    cuts: Floats
    votes: Floats
    """[conditions, rules]."""
    coefficients: Floats
    """[features, rules]."""
    intercepts: Floats
    limits: Floats
    """[2, rules]."""
    membership: Floats
    """[rules, committee members]."""
    global_mean: float
    floor: float
    ceiling: float
    feature_sd: Floats

    @classmethod
    def parse(cls, text: str) -> "Rules":
        lines = [fields for line in text.splitlines() if (fields := _FIELD.findall(line))]
        header = {key: value for fields in lines[:2] for key, value in fields}
        features = [dict(fields) for fields in lines if fields[0][0] == "att"][1:]
        column_of = {feature["att"]: column for column, feature in enumerate(features)}
        count = sum(fields[0][0] == "conds" for fields in lines)

        coefficients = np.zeros((len(features), count))
        intercepts, limits = np.zeros(count), np.zeros((2, count))
        # A condition that no rule uses keeps the arrays from being empty.
        votes: dict[tuple[int, float], Floats] = {(0, np.inf): np.zeros(count)}
        member_of: list[int] = []
        members = 0
        for fields in lines:
            named, rule = dict(fields), len(member_of) - 1
            match fields[0][0]:
                case "rules":
                    members += 1
                case "conds":
                    member_of.append(members - 1)
                    limits[:, rule + 1] = _limits(
                        *(float((header | named)[k]) for k in ("loval", "hival", "extrap"))
                    )
                case "type":
                    condition = column_of[named["att"]], float(np.float32(named["cut"]))
                    votes.setdefault(condition, np.zeros(count))[rule] = 1 if named["result"] == ">" else -1
                case "coeff":
                    intercepts[rule] = float(fields[0][1])
                    for (_, name), (_, coefficient) in zip(fields[1::2], fields[2::2], strict=True):
                        coefficients[column_of[name], rule] = float(coefficient)
        columns, cuts = map(np.array, zip(*votes, strict=True))
        return cls(
            columns,
            cuts,
            np.array(list(votes.values())),
            coefficients,
            intercepts,
            limits,
            np.eye(members)[member_of],
            float(header["globalmean"]),
            float(header["floor"]),
            float(header["ceiling"]),
            np.array([float(feature["sd"]) for feature in features]),
        )

    def by_member(self, x: Tensor) -> Tensor:
        """[rows, members]: the mean of each member's rules that apply."""
        passed = (x[:, self.condition_features] > self.cuts).astype(np.float64)
        applies = (passed @ self.votes > (self.votes > 0).sum(axis=0) - 0.5).astype(np.float64)
        values = (x @ self.coefficients + self.intercepts).clip(*self.limits)
        counts = applies @ self.membership
        means = (applies * values) @ self.membership / np.maximum(counts, 1.0)
        return np.where(counts > 0.5, means, self.global_mean)


def _limits(low: float, high: float, extrapolation: float) -> tuple[float, float]:
    """A rule may extrapolate beyond the values that it covered, but never across zero."""
    reach = extrapolation * (high - low)
    floor = max(low - reach, 0) if low >= 0 else low - reach
    ceiling = min(high + reach, 0) if high <= 0 else high + reach
    return floor, ceiling
