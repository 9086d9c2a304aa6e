"""Run the benchmarks and print each ratio against its target: `python benchmarks/run.py [name ...]`.

A benchmark is a module `bench_<name>.py` whose `rows()` yields `harness.Row`.
"""

import os
import sys
from importlib import import_module
from pathlib import Path


def main(names: list[str]) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in the pipeline's jobs. Idle threads would count as CPU time.
    import harness

    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    print("| Job | Measured | Target | |\n|---|--:|--:|---|")
    for name in names or known:
        for row in import_module(f"bench_{name}").rows():
            target = "" if row.target is None else f"≤ {row.target:g} {row.unit}"
            verdict = "" if row.target is None else "met" if row.measured <= row.target else "MISSED"
            print(f"| {row.job} | {row.measured:.3g} {row.unit} | {target} | {verdict} |", flush=True)
    print(f"\nB = {harness.sampling_time():.3f} s of CPU time.")
    print(f"S = {harness.snakemake_time():.2f} s of wall time.")


if __name__ == "__main__":
    main(sys.argv[1:])
