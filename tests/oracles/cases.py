"""Hard cases in bulk."""

import numpy as np

from softfloat.vectors.stream import Stream, families


def hard_cases(operation, count, seed=1):
    """At least that many, and no random fill."""
    quotas, stream = families(operation), Stream(operation, seed)
    scale = count / sum(quotas.values())
    parts = [stream.family(f, np.arange(int(quota * scale) + 1)) for f, quota in quotas.items()]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
