"""Which of several scales for one wall to believe."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crackline.geometry import Floats
from crackline.notices import NoScale, Notices, ScalesDisagree, some

_AGREEING_SDS, _LEAST_DISAGREEMENT = 3, 0.03
_MOST_SPREAD = 0.2


@dataclass(frozen=True)
class Vote:
    size: float | None
    """None if they lie far apart, and no majority says which are wrong."""
    sd: float
    shares: Floats
    """Of each in the mean. 0 for those that were outvoted."""
    notices: Notices = ()


def vote(names: Sequence[str], logs: Floats, own_sds: Floats, shape_variances: Floats, covariance: Floats) -> Vote:
    """`logs` are the logarithms of the sizes. The last two say how well the fit knows each photo's own size."""
    apart = covariance.diagonal() + covariance.diagonal()[:, None] - 2 * covariance
    apart += (variances := own_sds**2 + shape_variances) + variances[:, None]
    agree = np.abs(logs - logs[:, None]) <= np.maximum(_AGREEING_SDS * np.sqrt(apart), _LEAST_DISAGREEMENT)
    kept, spread = agree[agree.sum(axis=1).argmax()], float(np.expm1(np.ptp(logs)))
    if 2 * kept.sum() <= len(kept):
        kept = np.ones(len(kept), bool)
        if spread > _MOST_SPREAD:
            cause = f"the scales of its photos {some(names)} differ by {spread:.0%}"
            return Vote(None, 0, np.zeros(len(kept)), (NoScale(cause=cause, remedy="Give only one that is right"),))
    shares = kept / variances / (kept / variances).sum()
    mean = shares @ logs
    # Scales that were had in one way err together, so more of them are no surer than one.
    sd = np.sqrt(max(shares @ own_sds**2, shares @ (logs - mean) ** 2))
    left_out = some([name for name, is_kept in zip(names, kept, strict=True) if not is_kept])
    notices = () if agree.all() else (ScalesDisagree(percent=round(100 * spread), left_out=left_out),)
    return Vote(float(np.exp(mean)), float(sd), shares, notices)
