"""Whether a reply's place on the page, or its length, moved its rating."""

import numpy as np
from scipy import sparse

from metrics.statistics.arrays import Floats, Ints, groups, sums
from metrics.statistics.estimate import Estimate
from metrics.statistics.intervals import clustered, t_estimate
from metrics.statistics.sample import Sample


def slope(sample: Sample, by_row: Floats | None, column: str) -> Estimate:
    """The change in rating for one unit of `by_row`, within a page and with systems held equal.

    Least squares with an effect for each page and each system. A reply that several systems
    share belongs to none of them alone, so it is left out.
    """
    if by_row is None:
        return Estimate.undefined(f"the table has no {column} column")
    judgment = sample.judgment
    sample = sample.where(~np.isnan(by_row[sample.row]) & (sums(judgment)[judgment] == 1))
    if not len(sample):
        return Estimate.undefined(f"no rating has a {column} of its own")
    page = sample.page if sample.named else groups(sample.item)
    x, y = _residuals((by_row[sample.row], sample.value), page, groups(sample.system))
    leverage = x**2
    if leverage.sum() < 1e-9:
        return Estimate.undefined(f"the {column} does not vary apart from the system")
    value = float(x @ y / leverage.sum())
    influence = x * (y - value * x) / leverage.sum()
    annotator = sample.annotator if sample.named else np.full(len(sample), -1)
    spread = clustered(influence, (leverage > 1e-12).astype(float), sample.dialogue, annotator)
    return t_estimate(value, spread, len(sample), test=True)


def _residuals(columns: tuple[Floats, ...], page: Ints, system: Ints) -> list[Floats]:
    size = sums(page)
    shown = sparse.csr_array((np.ones(len(page)), (page, system)))
    normal = np.diag(sums(system)) - (shown.T @ (shown / size[:, None])).toarray()

    def within_page(values: Floats) -> Floats:
        return values - (sums(page, values) / size)[page]

    inverse = np.linalg.pinv(normal, rcond=1e-10, hermitian=True)
    return [within_page(v - (inverse @ sums(system, within_page(v)))[system]) for v in columns]
