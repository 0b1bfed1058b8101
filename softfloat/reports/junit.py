"""Writes JUnit XML, with a test case for each check."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from softfloat.reports.baseline import Changes
from softfloat.reports.checks import Check
from softfloat.reports.wording import counted, counted_mismatches
from softfloat.system.files import printable


def junit(suite: str, checks: Sequence[Check], changes: Changes | None, text: str) -> bytes:
    """Returns the XML, with the whole report as `text`. A baseline's known failure is a skip."""
    by_name = {check.name: check for check in checks}
    worse: dict[str, list[str]] = {}
    for name, what in changes.worse if changes else ():
        by_name.setdefault(name, Check(name))
        worse.setdefault(name, []).append(what)

    root = Element("testsuites")
    tests = SubElement(root, "testsuite", name=suite, tests=str(len(by_name)))
    for name, check in by_name.items():
        case = SubElement(tests, "testcase", classname=suite, name=printable(name))
        if verdict := _verdict(check, worse.get(name, []), has_baseline=changes is not None):
            tag, message = verdict
            details = check.text or (text if len(checks) == 1 else "")
            SubElement(case, tag, message=printable(message)).text = printable(details)
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        tests.set(count, str(len(tests.findall(f"testcase/{tag}"))))
    SubElement(tests, "system-out").text = printable(text)
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _verdict(check: Check, worse: list[str], has_baseline: bool) -> tuple[str, str] | None:
    """Returns the tag and the message for a check, or None if it passed."""
    if worse:
        return "failure", "; ".join(worse)
    if check.ok:
        return ("skipped", check.skipped) if check.skipped else None
    counts = f"{counted_mismatches(check.mismatches)} in {counted(check.cases, 'case')}"
    if check.verdict:
        counts = f"{check.verdict}, with {counts}"
    if has_baseline:
        return "skipped", f"no worse than the baseline: {check.error or counts}"
    return ("error", check.error) if check.error else ("failure", counts)
