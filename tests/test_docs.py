"""Every `python` and `console` block in the README and docs runs, and every link leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RECIPES = sorted(ROOT.glob("integrations/*/README.md"))
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def script_for(page):
    """Return one program that runs the page's blocks in order."""
    lines = ["import subprocess", "page = {'__name__': '__main__'}"]
    for number, (language, code) in enumerate(BLOCK.findall(page.read_text(encoding="utf-8")), 1):
        assert language in ("python", "console", "sh", "text", "json", "toml", "ts"), (
            f"block {number} has no language"
        )
        if language == "python":
            lines.append(f"exec(compile({code!r}, 'block {number}', 'exec'), page)")
        elif language == "console":
            commands = re.findall(r"^\$ ((?:.*\\\n)*.*)$", code, re.MULTILINE)
            lines.append(f"subprocess.run(['bash', '-exc', {chr(10).join(commands)!r}], check=True)")
    return "\n".join(lines)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_on_the_page_runs(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-c", script_for(page)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", [*PAGES, *RECIPES], ids=lambda page: str(page.relative_to(ROOT)))
def test_the_links_on_the_page_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
