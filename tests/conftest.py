import os

import pytest
from hypothesis import settings

from tests.support.real_rigs import ABSENT

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

os.environ["IKTOOLS_NO_CACHE"] = "1"  # or tests would share results, and fill the user's cache


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    for name in ("IKTOOLS_SCENE", "IKTOOLS_ALLOW_OUTSIDE", "GITHUB_ACTIONS", "FORCE_COLOR"):
        monkeypatch.setenv(name, "")  # so that it is put back even if a command sets it
        monkeypatch.delenv(name)
    monkeypatch.setenv("COLUMNS", "80")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything that the tests need, so a skip there is a failure.

    It cannot install the third-party files, which a clone may lack altogether.
    """
    report = yield
    if report.skipped and os.environ.get("IKTOOLS_NO_SKIPS") and ABSENT not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr[2]}"
    return report
