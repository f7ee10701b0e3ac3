"""What CONTRIBUTING.md asks of the source tree and the manual."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCES = [
    path
    for folder in ("tracking", "protos", "robot_client", "server", "lab", "cli")
    for path in (ROOT / folder).rglob("*.py")
    if "_pb2" not in path.name
]
CLASSES = [
    node
    for path in SOURCES
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if isinstance(node, ast.ClassDef)
]


def test_no_folder_but_the_commands_holds_more_than_twenty_modules():
    counts = Counter(path.parent for path in SOURCES if path.parent.name != "commands")
    assert [folder for folder, count in counts.items() if count > 20] == []


def test_no_two_classes_share_a_name():
    assert [name for name, count in Counter(node.name for node in CLASSES).items() if count > 1] == []


def test_every_public_class_says_what_it_is():
    assert [node.name for node in CLASSES if node.name[0] != "_" and not ast.get_docstring(node)] == []


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
