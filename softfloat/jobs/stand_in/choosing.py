"""Applies --only, which is meant for all of an application's programs, to one of them."""

from __future__ import annotations

from softfloat.codegen.rewriter import Rewriter
from softfloat.jobs.stand_in.settings import StandInSettings, names_line


def chosen_sites(rewriter: Rewriter, settings: StandInSettings) -> list[str] | None:
    """Returns the items of --only that concern this module."""
    if settings.only is None:
        return None
    items = rewriter.present(settings.only, settings.fmuladd)
    if settings.needs_lines and _lacks_lines(rewriter):  # those of clspv's module mean nothing
        items = [item for item in items if not names_line(item)]
    if settings.all_ops or settings.trust:
        return items
    # The rewriter refuses these with advice. Dropping them would give other bits in silence.
    needing_all_ops = {site.operation for site in rewriter.unmodelled}
    return items + [item for item in settings.only.split(",") if item in needing_all_ops]


def warnings_on_places(rewriter: Rewriter, settings: StandInSettings) -> list[str]:
    """Returns a warning if --only names a line or a column, and no site has one."""
    if not settings.needs_lines or not rewriter.found:
        return []
    if _lacks_lines(rewriter):
        return ["warning: the program has no line numbers for --only; compile its source with -g"]
    if ":" in str(settings.only) and not any(site.column for site, _ in rewriter.found):
        return ["warning: the program has no columns for --only; give a line alone"]
    return []


def _lacks_lines(rewriter: Rewriter) -> bool:
    return not any(site.file for site, _ in rewriter.found)
