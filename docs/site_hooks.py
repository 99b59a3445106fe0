"""MkDocs hooks. The site has the repository's layout, so that a link works both there and in a clone."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent

from mkdocs.structure.files import File, Files

import statefuse
from statefuse.cli._program import COMMANDS_BY_TASK, PROGRAM, build_program

ROOT = Path(__file__).resolve().parent.parent
FIRST = "tutorial", "concepts", "glossary", "architecture", "extending", "performance", "development"


def on_config(config):
    config.nav = [
        {"Home": "README.md"},
        *(f"docs/{name}.md" for name in FIRST),
        {"Guides": _pages("docs/guides/*.md")},
        {"Integrations": _pages("integrations/*/README.md")},
        {"Reference": _pages("docs/reference/*.md")},
        {"Modules": [{module: _page_of(module)} for module in _public_modules()]},
    ]


def on_files(files, config):
    found = [file for file in files if file.src_dir != config.docs_dir]  # The theme's.
    found += (File(path, str(ROOT), config.site_dir, False) for path in _with_linked())
    found += (
        File.generated(config, _page_of(module), content=_reference(module)) for module in _public_modules()
    )
    return Files(found)


def on_page_markdown(markdown, **_):
    marker = "<!-- commands -->"
    return markdown.replace(marker, "\n".join(_commands())) if marker in markdown else markdown


def _pages(pattern: str) -> list[str]:
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern))


def _with_linked() -> list[str]:
    """Return the pages, and the pictures and source files that they link to."""
    pages = ["README.md", *_pages("docs/**/*.md"), *_pages("integrations/*/README.md")]
    linked = {
        ((ROOT / page).parent / target).resolve()
        for page in pages
        for target in re.findall(r"\]\(([\w./-]+)", (ROOT / page).read_text(encoding="utf-8"))
    }
    return sorted({*pages, *(path.relative_to(ROOT).as_posix() for path in linked if path.is_file())})


def _public_modules() -> list[str]:
    """Return the modules in the API page's table, and the frameworks' adapters."""
    page = (ROOT / "docs/reference/api.md").read_text(encoding="utf-8")
    adapters = sorted(path.stem for path in ROOT.glob("statefuse/integrations/[!_]*"))
    listed = re.findall(r"^\| `(statefuse[\w.]*)`", page, re.MULTILINE)
    return [*listed, *(f"statefuse.integrations.{name}" for name in adapters)]


def _page_of(module: str) -> str:
    return f"docs/reference/modules/{module}.md"


def _reference(module: str) -> str:
    page = f"# {module}\n\n::: {module}\n"
    if module == "statefuse":  # `Memory` comes first, as most readers are looking for it.
        page += (
            f"    options:\n      members: {sorted(statefuse.__all__, key=lambda name: name != 'Memory')}\n"
        )
    return page


def _commands() -> Iterator[str]:
    """Yield the help of every command, as lines of Markdown."""
    program = build_program()
    for task, names in COMMANDS_BY_TASK.items():
        yield f"## {task}\n"
        for name in names:
            command = program.commands[name]
            context = command.context_class(command, info_name=name)
            usage = " ".join([PROGRAM, name, *command.collect_usage_pieces(context)])
            about, examples = command.help.split("\b\nExample:\n")
            yield f"### {name}\n\n`{usage}`\n\n{html.escape(about)}```sh\n{dedent(examples)}\n```\n"
            yield "| Argument | Meaning |\n|---|---|"
            for spelling, meaning in filter(None, (each.get_help_record(context) for each in command.params)):
                yield f"| `{spelling}` | {html.escape(meaning)} |"
            yield ""
