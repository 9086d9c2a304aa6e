"""What a scheduled run costs when there is nothing to issue, which is nearly always."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import BAYESBRIEF, ROOT, Row, in_snakemakes, wall_time

from bayesbrief.audit.archive import Chain

UPDATE = [BAYESBRIEF, "update", "--settle=0"]


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shutil.copytree(ROOT / "config/colchicine", root / "config/colchicine")
        subprocess.run(UPDATE, cwd=root, check=True, capture_output=True)
        yield Row("`update` with nothing to issue", in_snakemakes(partial(wall_time, UPDATE, root), 5), "S", 1.5)
        chain = Chain(root, "colchicine")
        [first] = chain.versions()
        files = {name: (first.folder / name).read_bytes() for name in first.record["files"]}
        yield Row("Size of one version", sum(map(len, files.values())) / 1e6, "MB")
        facts = {key: value for key, value in first.record.items() if key not in ("number", "previous")}
        for _ in range(49):
            chain.append(facts, files)
        yield Row("The same `update`, checking fifty versions", in_snakemakes(partial(wall_time, UPDATE, root)), "S")
