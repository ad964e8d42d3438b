"""A file that only a run reveals as an input stays one, however often it is edited."""

import pytest

from support.mcp_client import McpClient
from support.toolchains import case_of, require

pytestmark = pytest.mark.slow

CASES = {
    "cargo": {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": 'pub const N: i32 = include!("../lib/value.in");\n',
        "lib/value.in": "123",
    },
    "go": {
        "go.work": "go 1.22\nuse ./lib\nuse ./app\n",
        "app/go.mod": "module example.test/app\ngo 1.22\n",
        "app/app.go": 'package app\nimport "example.test/lib"\nvar N int = lib.N\n',
        "lib/go.mod": "module example.test/lib\ngo 1.22\n",
        "lib/value.go": "package lib\nconst N = 123\n",
    },
    "mypy": {
        "pyproject.toml": "[tool.mypy]\nexplicit_package_bases = true\n",
        "app.py": "from lib.value import n\nm: int = n\n",
        "lib/mypy.ini": "[mypy]\n",
        "lib/value.py": "n = 123\n",
    },
}


@pytest.mark.parametrize("tool", [case_of(name) for name in CASES])
def test_each_edit_is_seen(projects, tool):
    files = CASES[tool]
    project = projects.python(files) if tool == "mypy" else require(tool) and projects.plain(files)
    [edited] = (path for path in files if path.startswith("lib/value"))
    with McpClient(project) as agent:
        answer = agent.init()
        assert answer["ok"], answer
        for old, new, total in [("123", '"x"', 1), ('"x"', "123", 0)] * 2:
            project.edit(edited, old, new)
            assert agent.pgo()["totalUniqueErrors"] == total
