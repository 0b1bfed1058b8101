"""Handles `--junit` and `--baseline` for each command whose report passes or fails."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from softfloat.cli import common
from softfloat.errors import SoftfloatError
from softfloat.reports.baseline import Changes, changes, read_baseline
from softfloat.reports.checks import checks_in
from softfloat.system.files import PathLike, require_writable, write_whole

_OPTIONS = ("json", "junit", "baseline")  # the options that the gate takes, and the job does not
_Comparison = Callable[[dict[str, Any], dict[str, Any]], Changes]  # of the baseline and the report


class PassOrFail(common.Printable, Protocol):
    """This is any report that passes or fails."""

    @property
    def ok(self) -> bool: ...


def add_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--json`, `--junit` and `--baseline` to a command."""
    common.add_json_option(parser)
    parser.add_argument("--junit", metavar="FILE", help="also write the report as JUnit XML")
    parser.add_argument(
        "--baseline", metavar="FILE", help="an earlier --json report: fail only on what got worse"
    )


def job_options(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the options that were given for the job, without those of the gate."""
    given = vars(args).items()
    return {name: value for name, value in given if value is not None and name not in _OPTIONS}


class Gate:
    """A gate prints a job's report and decides its exit status.

    It is made before the job runs, so that a bad option loses no work. `files` are those that the
    job names, which the JUnit XML must not overwrite.
    """

    def __init__(self, command: str, args: argparse.Namespace, *files: PathLike | None) -> None:
        self._suite, self._as_json, self._junit = f"softfloat.{command}", args.json, args.junit
        if args.baseline == "-" and "-" in files:
            raise SoftfloatError("the baseline cannot come from standard input as well")
        if args.junit is not None:
            require_writable(args.junit, args.baseline, *files)
        self.baseline = None if args.baseline is None else read_baseline(args.baseline)

    def finish(
        self, report: PassOrFail, *outputs: PathLike | None, also: _Comparison | None = None
    ) -> int:
        """Prints the report, and returns the exit status.

        `outputs` are as for `common.show`. `also` finds the changes that no check shows.
        """
        found = None
        if self.baseline is not None:
            try:
                found = changes(self.baseline.checks, checks_in(report.to_dict()))
                if also:
                    found += also(self.baseline.report, report.to_dict())
            except SoftfloatError:
                common.show(report, self._as_json, self._junit, *outputs)
                raise
        shown = WithSection(report, "baseline", found) if found else report
        common.show(shown, self._as_json, self._junit, *outputs)
        if self._junit is not None:
            from softfloat.reports.junit import junit  # slow to import

            document = junit(self._suite, checks_in(report.to_dict()), found, str(shown))
            write_whole(self._junit, document)
        passes = not found.worse if found else report.ok
        return 0 if passes else 1


@dataclass(frozen=True)
class WithSection:
    """This is a report with one more section, which its JSON has under `key`."""

    report: PassOrFail
    key: str
    section: common.Printable

    @property
    def ok(self) -> bool:
        return self.report.ok

    def to_dict(self) -> dict[str, Any]:
        return self.report.to_dict() | {self.key: self.section.to_dict()}

    def __str__(self) -> str:
        return f"{self.report}\n\n{self.section}"
