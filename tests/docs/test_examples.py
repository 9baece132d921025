"""What the docs show must work: specs render, commands parse, and links lead somewhere."""

import re
import shlex
from contextlib import chdir

import click
import pytest
import yaml

import gitops
from gitops.cli.main import group
from tests.docs.pages import PAGES, blocks, prose
from tools import CHECKOUT

SPECS = [
    pytest.param(body, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, (_, body) in enumerate(blocks(page, "yaml"))
    if "apiVersion: gpu-gitops/v1\nkind: Cluster" in body
]
# A page may show only some top-level fields of a spec, which are then tried on this one.
BASE = yaml.safe_load(blocks(PAGES[0], "yaml")[0][1])
PARTS = [
    pytest.param(body, id=f"{page.stem}-{index}")
    for page in PAGES
    for index, (_, body) in enumerate(blocks(page, "yaml"))
    if not re.match(r"apiVersion:|metadata:|repos:|# shared/", body)
]
COMMANDS = [
    line
    for page in PAGES
    for _, body in blocks(page, "sh", "console")
    for line in re.findall(r"(?:^|\$ |\| )gpu-gitops ([^|>\n]*)", body.replace("\\\n", ""), re.M)
]


@pytest.mark.parametrize("spec", SPECS)
def test_a_spec_in_the_docs_renders(spec):
    assert gitops.render_spec(spec)


@pytest.mark.parametrize("part", PARTS)
def test_a_part_of_a_spec_in_the_docs_renders(part):
    assert gitops.render_spec(yaml.safe_dump(BASE) + part)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_in_the_docs_has_those_options(line):
    name, *arguments = shlex.split(line, comments=True)
    command = group.get_command(click.Context(group), name)
    assert command is not None
    _, extra, _ = command.make_parser(click.Context(command)).parse_args(arguments)
    assert extra == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"(docs/{p.name})" not in prose(PAGES[0])] == []


def test_the_python_example_passes():
    names = {}
    exec(blocks(CHECKOUT / "docs/check.md", "python")[0][1], names)
    with chdir(CHECKOUT):
        names["test_the_driver_is_pinned"]()
