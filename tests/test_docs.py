"""The manual's examples run, and print what it says."""

import doctest
import re
import subprocess

import numpy as np
import pytest

from softfloat.model import Model
from softfloat.profiles import PROFILES, Fault
from tests.support import EXAMPLES, ROOT, require_device

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    found = (
        (page, re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.S)) for page in PAGES
    )
    return [(page.name, texts) for page, texts in found if texts]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "block", [text for _, texts in blocks("console") for text in texts], ids=lambda text: text[2:40]
)
def test_commands(block):
    if "--device vulkan" in block:
        require_device("vulkan")
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        assert (done.returncode in (0, 1), done.stderr) == (True, ""), command
        assert doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS), (
            done.stdout
        )


@pytest.mark.parametrize(("name", "texts"), blocks("pycon"), ids=lambda value: str(value)[:9])
def test_python(name, texts):
    test = doctest.DocTestParser().get_doctest("\n".join(texts), {}, name, name, 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("fault", Fault, ids=lambda fault: fault.label)
def test_the_table_of_faults(fault):
    pattern = rf"\| `{fault.label}` \| `(\S+)` \| `(.*?) -> (\w+) \((\w+)\)` \| (.*?) \|"
    word, case, faulty, exact, builds = re.search(
        pattern, (ROOT / "docs/profiles.md").read_text()
    ).groups()
    profiles = list(PROFILES)[1:] if builds == "all" else builds.split(", ")
    assert profiles == [name for name, faults in PROFILES.items() if fault in faults]
    operands, ftz = [int(x, 16) for x in case.split()], fault is Fault.FMOD_UNFLUSHED_DIVIDEND
    assert Model.of(word, ftz=ftz).reference(*operands) == int(exact, 16)
    for model in (Model.of(word, profile, ftz) for profile in profiles):
        columns = np.array(operands, model.operation.operand.bits_dtype)[:, None]
        if faulty == "undefined":
            assert model.undefined(*columns)[0]
        else:
            assert model.reference(*operands) == int(faulty, 16)
            assert model.faults_at(*columns)[fault][0]


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [h.lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )
