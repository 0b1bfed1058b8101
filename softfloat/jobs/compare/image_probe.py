"""Writes the part of `source_probe`'s kernel that repeats a kernel's reads of images."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from softfloat.jobs.compare.records import TracedSite
from softfloat.jobs.compare.runner import StoredBuffer, StoredLaunch
from softfloat.jobs.compare.traces import Tracer
from softfloat.spec.images import NO_SAMPLER, Sampler
from softfloat.tolerance.images import ImageAccess

_COORDINATES = 3  # their place in a record, after the site's number, the image and the sampler


class ImageReads:
    """Has the `cases` for the reads in the model's trace, and the images and samplers they take."""

    def __init__(self, tracer: Tracer, launch: StoredLaunch) -> None:
        self._launch = launch
        self._handles: dict[str, StoredBuffer | Sampler] = {}  # by their declarations
        pairs = defaultdict[int, set[tuple[int, int]]](set)  # of an image and a sampler, by site
        for each in tracer.executions(tracer.of_model):
            if isinstance(access := each.site.computation, ImageAccess) and not access.writes:
                met = np.unique(each.records[:, 1:_COORDINATES], axis=0)
                pairs[each.number].update(map(tuple, met.tolist()))
        self.cases = "".join(
            f"case {number}: {''.join(self._read(tracer.sites[number], *x) for x in sorted(own))}"
            "break;\n"
            for number, own in pairs.items()
        )
        self.parameters = "".join(f", {declaration}" for declaration in self._handles)
        self.arguments = list(self._handles.values())

    def _read(self, site: TracedSite, position: int, sampler: int) -> str:
        """Returns the statement for the records of a site that have that image and that sampler."""
        image, handles = self._launch.arguments[position], f"image{position}"
        assert isinstance(image, StoredBuffer) and image.image
        self._handles[f"read_only image{image.image.kind}_t image{position}"] = image
        if sampler != NO_SAMPLER:
            self._handles[f"sampler_t sampler{sampler}"] = Sampler.from_bits(sampler)
            handles += f", sampler{sampler}"
        lanes = site.inputs[-1].lanes or ""
        words = f"vload{lanes}(0, word + {_COORDINATES})" if lanes else f"word[{_COORDINATES}]"
        coordinates = f"as_{site.computation.operands[-1].opencl}{lanes}({words})"
        colour = f"as_uint4({site.computation.function}({handles}, {coordinates}))"
        return (
            f"if (word[1] == {position} && word[2] == {sampler}) "
            f"vstore4({colour}, 0, word + {site.first_output});\n"
        )
