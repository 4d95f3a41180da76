"""Other people's data and tools, which tests use where they are present."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("REVIEWGATE_DATA", ROOT.parent / "shared" / "data"))
TOOLS = ROOT / ".tools"
"""`make tools` fills it: npm packages in `node_modules`, programs from conda-forge in `conda/bin`."""

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="no third-party samples: set REVIEWGATE_DATA")
