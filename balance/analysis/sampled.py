"""What one parameter does across a sample in which all the others vary too."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from balance import results
from balance.analysis import summary
from balance.params import show

_BINS = 4
_FEWEST = 4  # samples in a bin


def effect_across_samples(own: xr.Dataset, name: str, significance: float) -> tuple[str, str]:
    """A kind and a sentence, from a Kruskal-Wallis test over quarters of the parameter's range."""
    means = summary.mean_interval(own["score"].values)[0]
    table = pd.DataFrame(
        {"value": own[name].values, "mean": means, "capped": own["capped"].any("episode")}
    ).dropna()
    is_fine = own[name].dtype.kind in "if" and table.value.nunique() > _BINS
    table["rank"] = table["mean"].rank()
    groups = table.groupby(
        pd.qcut(table.value, _BINS, duplicates="drop") if is_fine else table.value, observed=True
    )
    if groups.ngroups < 2 or groups.size().min() < _FEWEST:
        return "unclear", f"there are too few samples to tell what {name} does."
    if table["rank"].var() == 0:
        return "flat", f"every sample scored the same, whatever its {name}."
    explained = groups["rank"].transform("mean").var() / table["rank"].var()
    if chdtrc(groups.ngroups - 1, (len(table) - 1) * explained) * len(results.swept(own)) > significance:
        return (
            "unclear",
            f"{name} has no clear effect of its own across {len(table):,} samples; "
            "it may still act with others.",
        )

    def describe(place: np.intp) -> str:
        group = list(groups)[place][1]
        low, high = group.value.min(), group.value.max()
        where = show(low) if low == high else f"{low:.3g} to {high:.3g}"
        score = summary.score_text(
            group["mean"].mean(), group.capped.mean(), own["score"].attrs.get("only_rises", 0), words=True
        )
        return f"{score} with {name} {where}"

    averages = groups["mean"].mean().to_numpy()
    return (
        "differs",
        f"the score averages {describe(averages.argmax())}, against {describe(averages.argmin())}.",
    )
