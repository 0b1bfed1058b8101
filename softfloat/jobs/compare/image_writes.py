"""Fills in what a traced kernel's writes stored, from its images after the run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from softfloat.jobs.compare.records import TracedSite
from softfloat.spec.formats import Array
from softfloat.tolerance.images import ImageAccess, Writes
from softfloat.tolerance.sites import DeviceRules, grade_site


class _Batch(NamedTuple):
    """These are one site's writes inside one image."""

    site: TracedSite
    rows: Array  # among the records
    position: int  # of the image
    texels: Array  # the number of each one's texel
    stored: Array  # the colour that each texel has after the run
    fits: Array  # whether the write could have stored that


class StoredColours:
    """Knows which texels a traced run left right. `images` are the arrays that it left.

    Several writes may reach one texel, so the last is blamed only if none could have stored it.
    """

    def __init__(
        self, sites: Iterable[TracedSite], rules: DeviceRules, images: Mapping[int, Array]
    ) -> None:
        self.sites = [
            x for x in sites if isinstance(x.computation, ImageAccess) and x.computation.writes
        ]
        self._rules, self._images = rules, images
        self._is_right = {i: np.zeros(x.size, bool) for i, x in images.items()}

    def note(self, records: Array) -> None:
        """Takes note of the texels that these writes account for. Call it for all records first."""
        for batch in self._batches(records):
            self._is_right[batch.position][batch.texels[batch.fits]] = True

    def filled_in(self, records: Array, may_blame: bool) -> Array:
        """Returns the records with the stored colour as the result of each write that shows."""
        batches, records = list(self._batches(records)), records.copy()
        last = {i: np.full(len(is_right), -1) for i, is_right in self._is_right.items()}
        for batch in batches:
            np.maximum.at(last[batch.position], batch.texels, batch.rows)
        for site, rows, position, texels, stored, fits in batches:
            is_blamed = ~self._is_right[position][texels] & (last[position][texels] == rows)
            shows = fits | (is_blamed & may_blame)
            records[rows[shows], site.first_output : site.width] = stored[shows]
        return records

    def _batches(self, records: Array) -> Iterator[_Batch]:
        for site in self.sites:
            own = np.flatnonzero(records[:, 0] == site.site.number)
            for position in np.unique(records[own, 1]).tolist():
                yield self._batch(site, records, own[records[own, 1] == position], position)

    def _batch(self, site: TracedSite, records: Array, rows: Array, position: int) -> _Batch:
        access = site.computation
        assert isinstance(access, ImageAccess)
        image, sizes = access.images[position], access.images[position].layout.sizes
        coordinates = site.operands(records[rows])[1][:, : len(sizes)]
        is_inside = (coordinates < sizes).all(axis=1)
        rows, operands = rows[is_inside], site.operands(records[rows[is_inside]])
        texels = np.ravel_multi_index(tuple(coordinates[is_inside].T[::-1]), sizes[::-1])
        after = self._images[position].reshape(-1, image.layout.shape[-1])
        stored = Writes(image, operands[-1]).colours_of(after[texels])
        grades = grade_site(access, self._rules, operands, [stored], access.expected)
        fits = np.logical_not(grades.wrong.any(axis=1))
        return _Batch(site, rows, position, np.asarray(texels), stored, fits)
