"""A mkdocs hook that lets the pages keep the links that work in the repository.

A linked file outside docs/ is added to the site, and a linked folder gets a page that lists its files.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[1]
LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+")


def on_files(files, config):
    def add(path):
        place = place_in_site(path)
        if place in files.src_uris:
            return
        if path.is_dir():
            members = sorted(member for member in path.iterdir() if member.is_file())
            listing = "".join(f"- [{member.name}]({member.name})\n" for member in members)
            files.append(File.generated(config, place, content=f"# {path.name.capitalize()}\n\n{listing}"))
            for member in members:
                add(member)
        else:
            files.append(File.generated(config, place, abs_src_path=str(path)))

    for page in (ROOT / "docs").glob("*.md"):
        for link in LINK.findall(page.read_text("utf-8")):
            if (path := (page.parent / link).resolve()).exists():
                add(path)


def on_page_markdown(markdown, page, **_):
    if page.file.abs_src_path is None:  # a folder's listing
        return markdown

    def relinked(match):
        path = (Path(page.file.abs_src_path).parent / match[0]).resolve()
        if not path.exists():
            return match[0]  # mkdocs reports it
        return posixpath.relpath(place_in_site(path), posixpath.dirname(page.file.src_uri) or ".")

    return LINK.sub(relinked, markdown)


def place_in_site(path):
    return (path / "index.md" if path.is_dir() else path).relative_to(ROOT).as_posix().removeprefix("docs/")
