"""The manual against itself, and against the code that it describes."""

import re
import shlex

import typer

from tests.support.data import ROOT
from weed_tools.cli.app import build_app

DOCS, SOURCE = ROOT / "docs", ROOT / "ros2_ws" / "src"
MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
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


def commands(command, words=("weedscout",)):
    """Each command's words, and the spellings of each of its options."""
    spellings = [p.opts + p.secondary_opts for p in command.params]
    found = {words: [names for names in spellings if names[0].startswith("--")]}
    for name, child in getattr(command, "commands", {}).items():
        found |= commands(child, (*words, name))
    return found


COMMANDS = commands(typer.main.get_command(build_app()))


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
