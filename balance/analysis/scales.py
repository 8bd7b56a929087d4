"""Linear and log-like scales, for fitting curves to parameters and metrics."""

import math
from typing import Any, NamedTuple

import numpy as np

from balance.analysis.intervals import UNBOUNDED, Bounds

_KNEE = 0.05  # of the usual value


class Scale(NamedTuple):
    """An arcsinh scale: linear within `knee` of zero, and logarithmic beyond. A knee of 0 is all linear."""

    knee: float = 0.0

    @classmethod
    def of_range(cls, low: float, high: float) -> "Scale":
        """Return the scale of a parameter: logarithmic, unless its range reaches zero."""
        return cls(min(abs(low), abs(high)) / 1000 if low * high > 0 else 0.0)

    @classmethod
    def of_metric(cls, values: np.ndarray, usual: float, bounds: Bounds = UNBOUNDED) -> "Scale":
        """Return the scale of a metric: logarithmic, unless its values are bounded or change sign."""
        seen = values[np.isfinite(values)]
        if math.isfinite(bounds[1] - bounds[0]) or not seen.any() or seen.min() < 0 < seen.max():
            return cls()
        return cls(_KNEE * max(abs(usual), _KNEE * float(np.abs(seen).mean())))

    def to(self, values: Any) -> Any:
        """Transform values to this scale."""
        return np.arcsinh(np.divide(values, self.knee)) if self.knee else np.asarray(values, float)

    def back(self, scaled: Any) -> Any:
        """Transform scaled values back to their original units."""
        return self.knee * np.sinh(scaled) if self.knee else np.asarray(scaled, float)

    def slope(self, values: Any) -> Any:
        """Return the derivative of the scale's transform at these unscaled values."""
        return 1 / np.hypot(values, self.knee) if self.knee else np.ones_like(values, float)
