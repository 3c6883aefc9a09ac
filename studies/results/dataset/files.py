"""Writing one file of a data set."""

import json
from pathlib import Path
from typing import Any

from django.utils.encoding import force_bytes

from studies.results.table import Table, as_csv


def write_file(path: Path, content: Table | dict[str, Any] | str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
    with path.open("wb") as file:
        file.writelines(as_csv(content) if isinstance(content, Table) else [force_bytes(content)])
