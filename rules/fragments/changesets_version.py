"""Works out which major version of Changesets a project uses."""

import re
from typing import Any

from rules.fragments.trees import FileTree, join, read_path
from rules.fragments.workspaces import MANIFEST, json_object
from rules.fragments.yaml_documents import read_yaml

_TOOL = "@changesets/cli"
_ONE_MAJOR = re.compile(r"(?:npm:@changesets/cli@)?[\^~=v ]{0,3}([0-9]{1,4})(?:\.[\w.*+-]*)?")
_SCHEMA = re.compile(r"@changesets/config@([0-9]{1,4})")
_FIRST_CONFIG_OF_3 = 4


def major_version(tree: FileTree, directory: str, config: dict[str, Any]) -> int:
    """By the root's dependency, or else by the `$schema` that `changeset init` wrote, or else 2."""
    path = join(directory, MANIFEST)
    root = json_object(path, read_path(tree, path) or b"{}")
    wanted = str(_at(root, "devDependencies", _TOOL) or _at(root, "dependencies", _TOOL))
    if wanted.startswith("catalog:"):
        wanted = _from_catalog(tree, directory, root, wanted.removeprefix("catalog:").strip())
    if major := _ONE_MAJOR.fullmatch(wanted.strip()):
        return int(major[1])
    schema = _SCHEMA.search(str(config.get("$schema")))
    return 3 if schema and int(schema[1]) >= _FIRST_CONFIG_OF_3 else 2


def _from_catalog(tree: FileTree, directory: str, root: dict[str, Any], name: str) -> str:
    """Bun keeps its catalogs in the manifest, and pnpm and Yarn each in a file."""
    documents = [root, root.get("workspaces")]
    for path in (join(directory, it) for it in ("pnpm-workspace.yaml", ".yarnrc.yml")):
        if content := read_path(tree, path):
            documents.append(read_yaml(path, content, len(content)).value)
    places = [("catalogs", name or "default"), *[("catalog",)] * (name in ("", "default"))]
    found = (_at(document, *place, _TOOL) for document in documents for place in places)
    return str(next(filter(None, found), ""))


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
