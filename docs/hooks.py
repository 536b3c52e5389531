"""Adds to the website the files outside docs/ that the manual links to.

A link such as ../examples/07_simulate.cpp works in a checkout, but would leave the site. Each such file or directory is
therefore added under source/, and the link is pointed there.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
OUTWARD_LINK = re.compile(r"(?<=\]\()\.\./([^)#]+)")
# These are shown as pages. Any other file is offered as a download.
LANGUAGES = {".cpp": "cpp", ".hpp": "cpp", ".py": "python", ".sbatch": "sh", ".toml": "toml", ".txt": "text"}
NOT_SEARCHED = "---\nsearch: {exclude: true}\n---\n"


def name_on_site(path: Path) -> str:
    name = f"source/{path.relative_to(ROOT).as_posix()}"
    if path.is_dir():
        return f"{name}/index.md"
    return f"{name}.md" if path.suffix in LANGUAGES else name


def add(path: Path, files: Files, config: MkDocsConfig) -> None:
    name = name_on_site(path)
    if files.get_file_from_path(name):
        return
    heading = f"{NOT_SEARCHED}# `{path.relative_to(ROOT)}`\n\n"
    content: str | bytes
    if path.is_dir():
        content = heading
        for child in sorted(path.glob("[!._]*")):
            add(child, files, config)
            content += f"- [`{child.name}`]({name_on_site(child).removeprefix(name.removesuffix('index.md'))})\n"
    elif path.suffix in LANGUAGES:
        content = f"{heading}````{LANGUAGES[path.suffix]}\n{path.read_text(encoding='utf-8')}\n````\n"
    elif path.suffix == ".md":
        content = path.read_text(encoding="utf-8").replace("](docs/", "](../")
    else:
        content = path.read_bytes()
    files.append(File.generated(config, name, content=content))


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for page in files.documentation_pages():
        for target in OUTWARD_LINK.findall(page.content_string):
            if not (ROOT / target).exists():
                raise PluginError(f"{page.src_uri} links to ../{target}, which does not exist")
            add(ROOT / target, files, config)
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri.startswith("source/"):
        return markdown
    return OUTWARD_LINK.sub(lambda link: name_on_site(ROOT / link[1]), markdown)
