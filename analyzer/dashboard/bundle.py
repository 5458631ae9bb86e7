#!/usr/bin/env python3
"""Joins the dashboard's files into one page, and writes it as C source.

usage: bundle.py OUTPUT.c page.html [DYGRAPHS_FOLDER]
The page's {{data}} is left open: the C source holds the text before it and the text after it.
Without dygraphs there is no page, and both are empty.
"""

from __future__ import annotations

import base64
import hashlib
import re
import sys
from pathlib import Path

IMPORT = re.compile(r"^import (\{[^}]*\}) from '\./([\w-]+\.js)';$", re.MULTILINE)
EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
CSS_IMPORT = re.compile(r"^@import '([\w-]+\.css)';$", re.MULTILINE)
SOURCE_MAP = re.compile(r"^/[/*]# sourceMappingURL=.*$", re.MULTILINE)


def read(path: Path) -> str:
    return SOURCE_MAP.sub("", path.read_text(encoding="utf-8"))


def link_module(path: Path, linked: dict[str, str]) -> None:
    """Adds a module to `linked` after those it imports, each in a scope of its own.

    A page opened from a file may not load modules. Only named imports and exported
    declarations are understood.
    """
    if path.name in linked:
        return
    source = read(path)
    for _, imported in IMPORT.findall(source):
        link_module(path.with_name(imported), linked)
    exported = ", ".join(name for _, name in EXPORT.findall(source))
    body = EXPORT.sub(r"\1", IMPORT.sub(r"const \1 = modules['\2'];", source))
    if re.search(r"^(import|export)\b", body, re.MULTILINE):
        sys.exit(f"{path}: use only `import {{ name }} from './file.js'` and exported declarations")
    scope = f"(() => {{\n{body}return {{ {exported} }};\n}})()"
    linked[path.name] = f"modules['{path.name}'] = {scope};"


def script(folder: Path, dygraphs: Path) -> str:
    linked: dict[str, str] = {}
    link_module(folder / "main.js", linked)
    own = ["(() => {", "'use strict';", "const modules = {};", *linked.values(), "})();"]
    return "\n".join([read(dygraphs / "dygraph.min.js"), *own])


def style(folder: Path, dygraphs: Path) -> str:
    own = CSS_IMPORT.sub(lambda match: read(folder / match[1]), read(folder / "main.css"))
    return read(dygraphs / "dygraph.min.css") + own


def c_array(name: str, text: str) -> str:
    data = text.encode() + b"\0"
    rows = (",".join(map(str, data[at:at + 32])) for at in range(0, len(data), 32))
    return f"const unsigned char {name}[] = {{\n" + ",\n".join(rows) + "};\n"


def halves(template: Path, dygraphs: Path) -> list[str]:
    code = script(template.parent, dygraphs)
    parts = {
        "script": code,
        "script_hash": base64.b64encode(hashlib.sha256(code.encode()).digest()).decode(),
        "style": style(template.parent, dygraphs),
    }
    return [re.sub(r"\{\{(\w+)\}\}", lambda match: parts[match[1]], half)
            for half in read(template).split("{{data}}")]


def main(output: Path, template: Path, dygraphs: Path | None = None) -> None:
    before, after = halves(template, dygraphs) if dygraphs else ("", "")
    output.write_text(c_array("page_before_data", before) + c_array("page_after_data", after))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
