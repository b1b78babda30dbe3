"""What differs between the local page, `reviewer serve` and the page on a stack."""

import math
from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from termgate.files import MAX_FILE_BYTES

MAX_REQUEST_BYTES = 1_000_000
"""The limit for every request other than an upload."""
MAX_TEAM_UPLOAD_BYTES = 20_000_000
MAX_LAMBDA_FILE_BYTES = 4_000_000
"""Files travel as Base64 in JSON, and a Lambda payload is limited to 6 MB."""
MAX_LAMBDA_UPLOAD_ROWS = 2_000
"""API Gateway ends a request after 29 seconds."""


class DeploymentOptions(NamedTuple):
    max_upload_bytes: int = MAX_FILE_BYTES
    max_upload_rows: float = math.inf
    max_download_bytes: float = math.inf
    nightly_time: str = ""
    """The time of the nightly run as HH:MM in UTC, or empty if none is scheduled."""

    @property
    def max_upload_request_bytes(self) -> int:
        return self.max_upload_bytes * 4 // 3 + 10_000

    def compute_next_run_time(self, now: datetime) -> float | None:
        if not self.nightly_time:
            return None
        run_time = datetime.combine(now.astimezone(UTC), time.fromisoformat(self.nightly_time), UTC)
        return (run_time if run_time > now else run_time + timedelta(days=1)).timestamp()


LOCAL_OPTIONS = DeploymentOptions()
TEAM_OPTIONS = DeploymentOptions(MAX_TEAM_UPLOAD_BYTES)
LAMBDA_OPTIONS = DeploymentOptions(MAX_LAMBDA_FILE_BYTES, MAX_LAMBDA_UPLOAD_ROWS, MAX_LAMBDA_FILE_BYTES)
