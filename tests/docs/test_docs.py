"""The manual's examples run, and print what it says."""

import doctest
import re
import shlex
import subprocess

import pytest

from oracles.tools import ROOT, require_tools
from tests.jobs.survey.narrowing import survey_only, try_only_floats
from tests.support import EXAMPLES, require_device

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    found = (
        (page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)) for page in PAGES
    )
    return [(page.name, texts) for page, texts in found if texts]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)


def sessions():
    """Yields the commands that share a folder: one block's, or all of the tutorial's."""
    for name, texts in blocks("console"):
        for text in ["".join(texts)] if name == "tutorial.md" else texts:
            yield pytest.param(text, id=f"{name} {text[2:40]}")


@pytest.fixture
def shell(cli, monkeypatch):
    """Runs a command. One that surveys a device runs in this process, on a few operations."""

    def run(command):
        if not re.match(r"softfloat (survey|.* --trust) ", command):
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            return done.returncode, done.stdout, done.stderr
        survey_only("add.f32 fmod.f32 exp.f32", monkeypatch)
        # Nothing is built on what a survey trusts, so it needs fewer trials than a rewrite.
        try_only_floats(monkeypatch, 1 if "--trust" in command else 12)
        return cli(*shlex.split(command)[1:])

    return run


@pytest.mark.parametrize("block", list(sessions()))
def test_commands(block, shell):
    for kind in re.findall(r"--(?:device|against) (\w+)", block):
        require_device(kind)
    require_tools(*re.findall(r"(?:^\$|\||&&) ((?:clang|llvm-|opt|iverilog|vvp)\S*)", block, re.M))
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        status, output, errors = shell(command)
        errors = re.sub(r"(?m)^.*\.\.\.\n", "", errors)  # a slow machine shows progress
        assert (status in (0, 1), errors) == (True, ""), command
        assert doctest.OutputChecker().check_output(expected, output, doctest.ELLIPSIS), output


@pytest.mark.parametrize(("name", "texts"), [pytest.param(*b, id=b[0]) for b in blocks("pycon")])
def test_python(name, texts):
    test = doctest.DocTestParser().get_doctest("\n".join(texts), {}, name, name, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert (failed, attempted > 0) == (0, True)


def slug(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            assert not anchor or anchor in map(slug, headings), (
                page,
                anchor,
            )


def test_the_readme_lists_every_page():
    listed = re.findall(r"\]\((docs/[^)#]*\.md)", PAGES[0].read_text())
    assert {ROOT / name for name in listed} == set(PAGES[1:])
