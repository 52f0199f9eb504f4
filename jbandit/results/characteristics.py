"""A trial's operating characteristics, as one table for its protocol."""

import pandas as pd

from jbandit.results.decisions import COLUMNS
from jbandit.results.statistics import Estimate
from jbandit.results.titles import number_text, symbol, title_of
from jbandit.results.typeset import Cells

# Each quantity that is shown, its row's heading, and whether it is a chance or a share.
_ROWS = {
    "size": ("Patients, {}", False),
    "reason": ("Ends for {}", True),
    "control": ("Control is {}", True),
    "last look": ("Stops at look {}", True),
    "chosen": ("Names arm {}", True),
    "no arm": ("Names no arm", True),
    "best arm": ("Patients on a best arm", True),
    "patients": ("Patients on arm {}", False),
    "effect bias": ("Bias of the effect of arm {}", False),
    "effect rmse": ("RMSE of the effect of arm {}", False),
    "bias": ("Bias for arm {}", False),
    "rmse": ("RMSE for arm {}", False),
}
_HEADINGS: dict[object, str] = {
    ("size", "q05"): "Patients, 5th percentile",
    ("size", "q95"): "Patients, 95th percentile",
    ("reason", "horizon"): "Ends undecided",
}


def with_case_names(decisions: pd.DataFrame, swept: set[object]) -> pd.DataFrame:
    """The table in the order of its problems, with each design and scenario named as `case`."""
    keys = [
        name for name in decisions if name not in COLUMNS and decisions[name].nunique(False) > 1
    ]
    if "policy" in keys:  # whose label is left to say what sets a design apart
        keys = [key for key in keys if key == "policy" or key in swept]
    keys = sorted(keys or ["policy"], key=lambda name: name != "problem")
    table = decisions.assign(case=list(map(case_name, decisions[keys].to_dict("records"))))
    order = table.groupby(keys[0], sort=False, dropna=False).ngroup()
    return table.loc[order.sort_values(kind="stable").index]


def case_name(values: dict[object, object]) -> str:
    return ", ".join(
        title_of(x) if isinstance(x, str) else f"{symbol(str(name))} = {number_text(x)}"
        for name, x in values.items()
        if x == x  # a design that lacks the parameter has NaN
    )


def cells(table: pd.DataFrame, confidence: float) -> Cells:
    """A column for each case. With a control, the errors are those of the effects against it."""
    cases = list(table.case.unique())
    rows = [[f"Estimate ({confidence * 100:g}% interval)", *cases]]
    for quantity, (heading, is_share) in _ROWS.items():
        if quantity in ("bias", "rmse") and (table.quantity == "effect bias").any():
            continue
        for of, same in table[table.quantity == quantity].groupby("of", sort=False):
            if of in ("q25", "q75") or (quantity in ("reason", "no arm") and not same.value.any()):
                continue
            found = {x.case: Estimate(x.value, x.low, x.high) for x in same.itertuples()}
            texts = (_text(found[case], is_share) if case in found else "" for case in cases)
            rows.append([_HEADINGS.get((quantity, of), heading.format(of)), *texts])
    return Cells(rows, 1)


def _text(estimate: Estimate, is_share: bool) -> str:
    if is_share:
        return "{:.1f}% ({:.1f} to {:.1f})".format(*(100 * x for x in estimate))
    return str(estimate).replace("-", "−")
