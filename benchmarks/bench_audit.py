"""The auditor's commands on a built example, in wall time against S."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import BAYESBRIEF, ROOT, Row, in_snakemakes, wall_time

COMMANDS = (
    "trace cardioshield /priors/base/posterior/p_benefit",
    "verify cardioshield",
    "bundle cardioshield",
    "verify cardioshield.zip",
    "verify cardioshield --recompute",
)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        shutil.copytree(ROOT / "config/cardioshield", project / "config/cardioshield")
        subprocess.run([BAYESBRIEF, "run"], cwd=project, check=True, capture_output=True)
        for command in COMMANDS:
            yield Row(
                f"`{command}`", in_snakemakes(partial(wall_time, [BAYESBRIEF, *command.split()], project), 2), "S"
            )
