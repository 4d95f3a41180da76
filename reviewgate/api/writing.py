"""Hand a report out as text, as files or as sarif-om objects."""

import os
from pathlib import Path
from typing import Any

import msgspec

from reviewgate.model.report import Report
from reviewgate.store.atomic import write_atomically
from reviewgate.writers import OUT_FILES, RenderOptions, render


def write(report: Report, format: str = "text", *, max_results: int | None = None) -> str:
    """The report in one of the formats of `--format`."""
    return b"".join(render(report, format, RenderOptions(max_results=max_results))).decode()


def write_files(
    report: Report, folder: str | os.PathLike[str], *, max_results: int | None = None
) -> list[Path]:
    """Write the files of `--out`, and return their paths."""
    paths = {format: Path(folder, name) for format, name in OUT_FILES.items()}
    for format, path in paths.items():
        write_atomically(path, render(report, format, RenderOptions(max_results=max_results)), durable=False)
    return list(paths.values())


def to_sarif_log(report: Report) -> Any:
    """The SARIF report as a `sarif_om.SarifLog`."""
    from reviewgate.sarif.objects import to_objects

    return to_objects(msgspec.json.decode(write(report, "sarif")))
