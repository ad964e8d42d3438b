"""The test runners that our own tests run."""

import json

PYTEST = ("pytest==9.0.2", "pytest-cov==7.0.0", "pytest-xdist==3.8.0")
DJANGO = "django==5.2.9"
VITEST, JEST = "vitest@4.0.16", "jest@30.2.0"
VITEST_COVERAGE = "@vitest/coverage-v8@4.0.16"


def node_package(script, kind="module"):
    return {"package.json": json.dumps({"type": kind, "scripts": {"test": script}})}
