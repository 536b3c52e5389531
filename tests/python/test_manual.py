"""The manual's examples run as they stand, and it agrees with the program. MkDocs checks its links."""

import re

import pytest

from manual import PAGES, ROOT, TUTORIALS, blocks_of, run_examples

COMMANDS = ["simulate", "image", "predict", "info", "beam"]


def options_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


@pytest.mark.parametrize("page", [page for page in PAGES if page not in TUTORIALS])
def test_the_examples_run(fringekit, page):
    run_examples(fringekit, page)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_every_option_and_invents_none(fringekit, command):
    options = options_in(fringekit.run(command, "--help").stdout)
    assert options <= options_in(" ".join((ROOT / page).read_text() for page in PAGES))
    # This reaches the examples that cannot be run.
    code = "".join(block.text for page in PAGES for block in blocks_of(page)).replace("\\\n", " ")
    assert options_in(" ".join(re.findall(rf"fringekit {command} .*", code))) <= options


def test_the_readmes_links_lead_somewhere():
    """The README is not part of the site."""
    for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (ROOT / "README.md").read_text()):
        assert (ROOT / path).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / path).read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
