"""Run the manual: each page's `sh` and `python` blocks, in order, in an empty folder.

An `output` block shows part of what the block before it prints.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED = sorted((ROOT / "tests/release/examples").glob("*.md"))
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
RUNNERS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [block for block in found if block[1] or block[0] in (*RUNNERS, "output")]


def pages_to_run():
    """Today's pages, and the released ones whose examples no page of today has."""
    current = [page for page in PAGES if blocks(page)]
    return current + [page for page in RELEASED if blocks(page) not in map(blocks, current)]


@pytest.mark.parametrize("page", pages_to_run(), ids=lambda page: f"{page.parent.name}/{page.name}")
def test_the_examples_run(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if any(title.startswith("efbench/") for _, title, _ in blocks(page)):  # The page adds to the package itself.
        shutil.copytree(ROOT / "efbench", tmp_path / "efbench")
        environment["PYTHONPATH"] = str(tmp_path)
    printed = ""
    for language, title, code in blocks(page):
        if title:
            (tmp_path / title).write_text(code, encoding="utf-8")
        elif language == "output":
            assert " ".join(code.split()) in " ".join(printed.split()), printed
        else:
            command = [*RUNNERS[language], code]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            printed = done.stdout


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / (target or page.name)
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings], anchor
