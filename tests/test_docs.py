"""The manual against itself, and against the code that it describes."""

import re
import shlex

import pytest

from tests.support.data import ROOT
from tools.reference import PAGES, REFERENCE, render, walk_commands

DOCS, SOURCE = ROOT / "docs", ROOT / "ros2_ws" / "src"
MANUAL = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
CARDS = sorted((SOURCE / "weed_core" / "weed_core" / "models").glob("*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!https?://)([^)\s]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


COMMANDS = {
    words: [p.opts + p.secondary_opts for p in command.params] for words, command in walk_commands()
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.ros] if name == "launch.md" else []) for name in PAGES],
)
def test_the_generated_reference_is_current(name):
    assert (REFERENCE / name).read_text(encoding="utf-8") == render(name), "run make docs"


def test_pages_that_the_code_names_exist():
    folders = ("benchmarks", "docker", "firmware", "station", "systemd", "tests", "training")
    named = {
        page
        for folder in (SOURCE, *(ROOT / name for name in folders))
        for file in folder.rglob("*")
        if file.suffix in (".py", ".md", ".yaml", ".service")
        for page in re.findall(r"docs/[\w/-]+\.md", file.read_text(encoding="utf-8"))
    }
    assert named
    assert not {page for page in named if not (ROOT / page).exists()}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in [*MANUAL, *CARDS, ROOT / "CHANGELOG.md"]
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    assert not set(MANUAL[1:]) - {file for file, _ in links(MANUAL[0])}


def test_examples_use_commands_and_options_that_exist():
    text = "\n".join(page.read_text() for page in MANUAL).replace("\\\n", " ")
    blocks = "".join(re.findall(r"```(?:sh|bash)\n(.*?)```", text, flags=re.DOTALL))
    examples = re.findall(r"(?:^ *|bin/|python )(weedscout .*)", blocks, flags=re.MULTILINE)
    examples += re.findall(r"`(weedscout [^`]*)`", text)
    assert len(examples) > len(COMMANDS)
    for example in examples:
        words = tuple(shlex.split(example, comments=True))
        options = COMMANDS.get(words[:3], COMMANDS.get(words[:2], COMMANDS[words[:1]]))
        assert words[:2] in COMMANDS or words[1].startswith("--"), example
        known = {"--help"}.union(*options)
        assert {word for word in words if word.startswith("--")} <= known, example


def test_the_simulators_public_names_import():
    from weed_core.sim.radio.air import Air

    from weed_core.sim.drive import DriveSettings, simulate_drive
    from weed_core.sim.examples import main
    from weed_core.sim.stock import photo_stock

    for name in (DriveSettings, simulate_drive, main, Air, photo_stock):
        assert name.__module__.startswith("weed_sim.")
