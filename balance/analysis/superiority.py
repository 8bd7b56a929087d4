"""Whether one player scores more than another on the same seeds, whatever the shape of the scores."""

from typing import Literal

import numpy as np

FEWEST_PAIRS, _FEWEST_UNPAIRED = 12, 3
_MOST_PAIRS = 0.8  # share of all pairs of episodes that must be won, a tie counting half
_SURE = 3.3  # standard errors; chance gives such a lead less than 1 time in 2,000
_MANY_TIES = 1 / 3  # of all pairs of episodes
_FAR_AHEAD = 1.2  # standard deviations; a bell curve that far ahead of another wins 80% of pairs
_MATERIAL = 0.15  # lead in the share of episodes that pass some score, such as a win


def evidence(first: np.ndarray, second: np.ndarray) -> float:
    """Return a z-score for how far `first` is ahead of `second`, from a paired sign-flip test.

    Each has one score per seed, with no NaN. If `first` has the higher mean, the test is also run on ranks
    and the larger z-score is returned, so that one outlier cannot hide a lead.
    """
    ordered = np.sort(both := np.array([first, second]), axis=None)
    ranks = ordered.searchsorted(both) + ordered.searchsorted(both, "right")  # twice the mid-ranks
    by_score, by_rank = (
        float(lead.sum() / (np.linalg.norm(lead) or 1)) for lead in (first - second, ranks[0] - ranks[1])
    )
    return max(by_score, by_rank) if by_score > 0 else by_score


def is_sure_unpaired(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether `first` clearly beats `second`, without pairing episodes by seed.

    It must win at least 80% of all pairs of episodes, and a Mann-Whitney test must be significant.
    """
    from scipy import stats  # late, since its import would be a fifth of a small sweep's time

    if min(len(first), len(second)) < _FEWEST_UNPAIRED:
        return False
    test = stats.mannwhitneyu(first, second, alternative="greater")
    wins_most = test.statistic >= _MOST_PAIRS * len(first) * len(second)
    return bool(wins_most and test.pvalue < stats.norm.sf(_SURE))


def verdict(first: np.ndarray, second: np.ndarray) -> Literal["clear", "slight", "unproven"]:
    """Classify the lead of `first`: "clear" if significant and large, "slight" if significant but small."""
    if len(first) < FEWEST_PAIRS:
        return "unproven"
    signs = np.sign(first[:, None] - second)
    if (signs.mean() + 1) / 2 >= _MOST_PAIRS:
        return "clear"
    if evidence(first, second) < _SURE:
        return "unproven"
    from scipy import stats

    # Where scores are wins and losses, or a few long games make the mean, a good player wins few pairs.
    is_tied, is_far = (signs == 0).mean() >= _MANY_TIES, (first - second).mean() >= _FAR_AHEAD * second.std()
    lead = stats.ks_2samp(first, second, alternative="less", method="asymp").statistic
    return "clear" if (is_tied or is_far) and lead >= _MATERIAL else "slight"
