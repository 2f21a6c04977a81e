"""Maps, drivers and plug-ins that several test files share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
PLUGINS = Path(__file__).with_name("plugins.py")
