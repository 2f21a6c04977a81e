"""The hidden list in an output folder of the files that each command wrote there."""

import json
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from scenarios.errors import InputError

MANIFEST = ".queuecast.json"
UNKNOWN_COMMAND = ""

Manifest = dict[str, dict[str, str]]
"""For each command, its files' names with their digests."""


def read_manifest(folder: Path) -> Manifest:
    """Empty if no command wrote here. Version 0.1.0 listed only names, which come under `UNKNOWN_COMMAND`."""
    if not (folder / MANIFEST).exists():
        return {}
    try:
        listed: Manifest | list[str] = TypeAdapter(Manifest | list[str]).validate_json((folder / MANIFEST).read_bytes())
    except ValidationError:
        raise InputError(f"{folder / MANIFEST} is damaged. Move or delete that output folder.") from None
    return {UNKNOWN_COMMAND: dict.fromkeys(listed, "")} if isinstance(listed, list) else listed


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1, sort_keys=True), "utf-8")
