import gc
import os

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=30, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also tries the constants of any loaded module, which would make a test's cases depend on the tests before.
providers._get_local_constants = lambda: providers._local_constants

gc.set_threshold(100_000)  # As in the pipeline's jobs. The default spends a tenth of a document on collecting.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Tests run side by side, as the pipeline's jobs do.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI every test has what it needs, so one that skips has failed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
    return report
