"""What users have from release 0.1.0 must still open and run. The files in 0.1.0/ are never edited.

`examples` is that release's folder, and `manual` holds the listings of its docs. `output` is what it wrote for the
command in output/run.json, less the report, the figures and the SUMO files, which nothing reads back.
"""

from pathlib import Path

RELEASE = Path(__file__).with_name("0.1.0")
