"""The SARIF for a service's security view, within its limits."""

import gzip
from pathlib import Path

import msgspec

from reviewgate.model.report import Report
from reviewgate.sarif.build import KEY
from reviewgate.store.atomic import write_atomically
from reviewgate.writers import RenderOptions, render

MOST_RESULTS = 5000
"""What GitHub and GitLab each keep of one run."""
MOST_BYTES = 9_000_000
"""Both take 10 MB, GitHub after compression. Its uploader adds a fingerprint to each result first."""


def write_upload(report: Report, path: Path, *, gzipped: bool, most_bytes: int = MOST_BYTES) -> str | None:
    """Write it, unless the run is incomplete. Returns a warning, if one is due."""
    if not (report.complete or report.partial_allowed):
        return (
            "The run is incomplete, so no SARIF is uploaded: that would close the missing reviewer's alerts."
        )
    count = min(len(report.findings), MOST_RESULTS)
    while True:
        data = _sarif(report, count)
        if count <= 1 or len(gzip.compress(data, 6) if gzipped else data) <= most_bytes:
            break
        count //= 2
    write_atomically(path, [data], durable=False)
    if count < len(report.findings):
        share = f"{count:,} of {len(report.findings):,}"
        return f"The upload holds the worst {share} findings. The verdict rests on all."
    return None


def _sarif(report: Report, count: int) -> bytes:
    log = msgspec.json.decode(b"".join(render(report, "sarif", RenderOptions(max_results=count))))
    # The record and the conflicts can outweigh the results, and neither service reads them.
    for key in (KEY, "conflicts"):
        del log["runs"][0]["properties"][key]
    return msgspec.json.encode(log)
