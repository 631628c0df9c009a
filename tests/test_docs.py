"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from helpers import cli

import gputrigger as gt
from gputrigger.cli import app
from gputrigger.io.mapping import read_mapping

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").glob("*.md"))
TOML_READERS = {
    "menus": lambda path: gt.Trigger(menu=path).run(gt.simulate(5)),
    "physics": gt.Detector.from_toml,
    "files": read_mapping,
}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_examples(page, tmp_path):
    for kind, text in blocks(page):
        if kind == "sh":
            for words in filter(None, (shlex.split(line, comments=True) for line in text.splitlines())):
                assert words[0] == "gputrigger"
                cli(*words[1:], cwd=tmp_path)
        elif kind == "python":
            subprocess.run([sys.executable, "-c", text], cwd=tmp_path, check=True)
        elif kind == "toml":
            (tmp_path / "example.toml").write_text(text)
            assert TOML_READERS[page.stem](tmp_path / "example.toml")


def test_the_readmes_python_runs_inside_the_clone():
    (text,) = [text for kind, text in blocks(ROOT / "README.md") if kind == "python"]
    assert len(subprocess.check_output([sys.executable, "-c", text], cwd=ROOT).split()) == 2


@pytest.mark.parametrize("page", [ROOT / "README.md", *PAGES], ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            assert anchor in [
                title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            ]


def test_the_reference_names_every_command_and_public_name():
    commands = typer.main.get_command(app).commands
    names = [f"{name} {inner}".strip() for name, own in commands.items() for inner in getattr(own, "commands", [""])]
    text = (ROOT / "docs/reference.md").read_text()
    assert [name for name in names + gt.__all__ if f"`{name}`" not in text] == ["__version__", "stats", "training"]
