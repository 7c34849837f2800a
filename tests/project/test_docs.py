"""The manual is true: its links lead somewhere, its commands parse, and its programs run."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib.cbook
import pytest

from impasto.cli.main import COMMANDS, main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_named_source_files_exist(page):
    folders = "|".join(path.name for path in ROOT.iterdir() if any(path.glob("*.py")))
    for name in re.findall(rf"[` ]((?:{folders})/[\w/]+\.py)\b", page.read_text()):
        assert (ROOT / name).is_file(), name


def test_every_command_in_the_manual_parses(monkeypatch, capsys):
    for command in COMMANDS:
        monkeypatch.setattr(command, "run", lambda args: 0)
    text = "".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", "")
    lines = re.findall(r"^impasto (.*)", text, re.M)
    assert len(lines) > 15
    for line in lines:
        words = shlex.split(re.split(r" [|>&]", line)[0], comments=True)
        assert main(words) == 0, (line, capsys.readouterr().err)


# The other pages' programs need a dataset or models, and run beside the tests that make those.
@pytest.mark.parametrize("name", ["renderer", "method", "guides"])
def test_programs_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), "portrait.jpg")
    [program] = blocks(ROOT / "docs" / f"{name}.md", "python")
    exec(program, {})
