"""The project on which a release is recorded, and on which its fixtures are played back."""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
import time
import zlib
from contextlib import closing
from pathlib import Path

from support.mcp_client import McpClient
from support.projects import Folder

RELEASES = Path(__file__).with_name("releases")
# Stored sessions and rollbacks name the first commit, so nothing here may change.
FILES = {
    "lidar-harness.toml": (
        'hook_wait = 30\nreview_every = 0\n[checkers.marks]\ncommand = ["sh", "marks.sh"]\nformat = "gnu"\n'
        '[gates.fine]\ncmd = "true"\n'
    ),
    "marks.sh": """awk '/BAD/ { print FILENAME ":" FNR ": " $0; found = 1 } END { exit found }' *.txt\n""",
    "old.txt": "BAD old\n",
    "a.txt": "fine\n",
}
GIT_ENVIRONMENT = {"GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Tests"), ("EMAIL", "tests@example.invalid"), ("DATE", "1700000000 +0000"))
}


class Stage(Folder):
    """A repository with a home and a state folder of its own, and the `program` that works on it."""

    def __init__(self, base, program):
        base = Path(base).resolve()
        super().__init__(base / "project")
        self.program, self.state = str(program), base / "state"
        self.environ = GIT_ENVIRONMENT | {
            "PATH": os.environ["PATH"],
            "HOME": str(Folder(base / "home").root),
            "LIDAR_HARNESS_HOME": str(self.state),
        }
        self.write(FILES)
        self.git("init", "--quiet", "--template=", "--initial-branch=main", "--object-format=sha1")
        self.commit()
        # Worked out here, so that a version which looks elsewhere for a project's state fails the tests.
        path = os.fsencode(self.root)
        self.state_name = f"projects/project-{zlib.crc32(path):08x}{zlib.crc32(path[::-1]):08x}"
        self._placeholders = {
            "@PROGRAM@": self.program,
            "@PROJECT_STATE@": str(self.state / self.state_name),
            "@STATE@": str(self.state),
            "@ROOT@": str(self.root),
        }

    def run(self, *argv, stdin="", status=0):
        options = {"cwd": self.root, "env": self.environ, "capture_output": True, "text": True}
        done = subprocess.run(argv, input=stdin, timeout=120, **options)
        assert done.returncode == status, done
        return done.stdout

    def git(self, *args):
        return self.run("git", *args).strip()

    def cli(self, *args, **options):
        return self.run(self.program, *args, **options)

    def mcp(self):
        return McpClient(self, "--root", ".", env=self.environ, launcher=(self.program,))

    def hook(self, event, command=None, **fields):
        """What the hook printed."""
        payload = {"session_id": "one", "cwd": str(self.root), "hook_event_name": event} | fields
        return self.run(*(command or (self.program, "hook", "claude")), stdin=json.dumps(payload))

    def hook_after_writing(self, name, text, event="PostToolUse", command=None):
        self.write({name: text})
        return self.hook(event, command, tool_name="Write", tool_input={"file_path": str(self.root / name)})

    def offered(self):
        """Each command, flag, MCP tool, argument and key of an answer."""
        found = []
        for command in re.findall(r"(?m)^ {4}(\w+)", self.cli("--help")):
            flags = re.findall(r"--\w[\w-]*", self.cli(command, "--help"))
            found += [f"command {command}", *(f"command {command} {flag}" for flag in flags)]
        with self.mcp() as client:
            for tool in client.result_of(client.send("tools/list", {}))["tools"]:
                name, arguments = tool["name"], tool["inputSchema"]["properties"]
                found += [f"tool {name}", *(f"tool {name} takes {argument}" for argument in arguments)]
            for tool in ("init", "pgo", "status", "review", "gates", "reset"):
                found += [f"tool harness_{tool} gives {key}" for key in getattr(client, tool)()]
        for command, status in (("status", 0), ("check", 1), ("gates", 0), ("review", 0)):
            answer = json.loads(self.cli(command, "--format", "json", status=status))
            keys = answer[0] if isinstance(answer, list) else answer
            found += [f"command {command} gives {key}" for key in keys]
        return sorted(set(found))

    def contents(self):
        """Every file of the project, git's own included."""
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def freeze(self, value):
        """`value`, which is fit for JSON, with placeholders for this machine's paths."""
        text = json.dumps(value)
        for placeholder, path in self._placeholders.items():
            text = text.replace(path, placeholder)
        return json.loads(text)

    def thaw(self, value):
        text = json.dumps(value)
        for placeholder, path in self._placeholders.items():
            text = text.replace(placeholder, path)
        return json.loads(text)

    def snapshot(self, paths):
        """The files, frozen. A file's digest depends on the paths in it, so it gets a placeholder too."""
        paths = sorted(paths)
        text = json.dumps({str(path): _dump(path) for path in paths})
        for path in paths:
            text = text.replace(hashlib.sha256(path.read_bytes()).hexdigest(), f"@SHA256 {path}@")
        return self.freeze(json.loads(_with_ages(text)))

    def restore(self, snapshot):
        files = self.thaw(json.loads(_with_times(json.dumps(snapshot))))
        for name, saved in files.items():
            path = Path(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if "tables" in saved:
                _load_database(path, saved)
            else:
                text = "".join(saved["lines"])
                path.write_text(re.sub("@SHA256 (.+?)@", lambda found: _digest(files[found[1]]), text))
            path.chmod(int(saved["mode"], 8))


def _with_ages(text):
    """Times in nanoseconds become ages, so that a fixture never lies in another machine's future."""
    now = time.time_ns()

    def age(found):
        return f"@AGE {now - int(found[0])}@" if 0 <= now - int(found[0]) < 3600e9 else found[0]

    return re.sub(r"\b\d{19}\b", age, text)


def _with_times(text):
    now = time.time_ns()
    return re.sub(r"@AGE (\d+)@", lambda found: str(now - int(found[1])), text)


def _digest(saved):
    return hashlib.sha256("".join(saved["lines"]).encode()).hexdigest()


def _dump(path):
    saved = {"mode": f"{path.stat().st_mode & 0o777:o}"}
    if not path.read_bytes().startswith(b"SQLite"):
        return saved | {"lines": path.read_text().splitlines(keepends=True)}
    with closing(sqlite3.connect(path)) as database:
        [(version,)] = database.execute("PRAGMA user_version")
        made = database.execute("SELECT type, name, sql FROM sqlite_master WHERE name NOT LIKE 'sqlite%'")
        saved |= {"schema": [f"PRAGMA user_version = {version}"], "tables": {}}
        for kind, name, statement in made.fetchall():
            saved["schema"].append(statement)
            if kind == "table":
                rows = database.execute(f"SELECT * FROM {name}")
                saved["tables"][name] = [[_dump_cell(cell) for cell in row] for row in rows]
    return saved


def _load_database(path, saved):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(";".join(saved["schema"]))
        for name, rows in saved["tables"].items():
            for row in rows:
                marks = ", ".join("?" * len(row))
                database.execute(f"INSERT INTO {name} VALUES ({marks})", [_load_cell(cell) for cell in row])


def _dump_cell(cell):
    if isinstance(cell, float):
        return "@NOW@"  # a time of last use; what is old gets pruned
    if not isinstance(cell, bytes):
        return cell
    try:
        return {"zlib": zlib.decompress(cell).decode()}
    except (zlib.error, UnicodeDecodeError):
        return {"hex": cell.hex()}


def _load_cell(cell):
    if isinstance(cell, dict):
        return zlib.compress(cell["zlib"].encode()) if "zlib" in cell else bytes.fromhex(cell["hex"])
    return time.time() if cell == "@NOW@" else cell
