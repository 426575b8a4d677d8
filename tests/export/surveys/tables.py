"""Small tables of cores, whose right answers can be worked by hand."""

import numpy as np
import pandas as pd

import soilprobe

MEANS = "--means", "0-30", "--target", "oc_pct"
STOCKS = "--stocks", "0-30", "--carbon", "oc_pct"


def measured(values, **columns):
    names = [f"c{number}" for number in range(1, len(values) + 1)]
    layers = {
        "core": names,
        "field": "north",
        "top_cm": 0,
        "bottom_cm": 30,
        "oc_pct": np.array(values, float),
    }
    return pd.DataFrame(layers | columns)


def scanned(values, lab=(), half_width=0.5, **columns):
    """The first cores have the `lab` values."""
    table = measured(values, **columns)
    low, high = table.oc_pct - half_width, table.oc_pct + half_width
    return table.assign(oc_pct_low=low, oc_pct_high=high, oc_pct_lab=pd.Series(lab, dtype=float))


def means(cores, **options):
    return soilprobe.survey(cores, means="0-30", targets="oc_pct", **options)


def mean(cores, **options):
    """The last row: the one field's mean, or its change, or the whole farm's."""
    return means(cores, **options).iloc[-1]


def stocks(cores, interval="0-30", **options):
    return soilprobe.survey(cores, stocks=interval, carbon="oc_pct", **options).set_index("quantity")


def saved(table, name="cores.csv"):
    table.to_csv(name, index=False)
    return name
