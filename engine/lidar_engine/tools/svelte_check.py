"""svelte-check, with the types that SvelteKit would generate now."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Spec
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within
from lidar_engine.ecosystems import node
from lidar_engine.ecosystems.node.traced import Notes
from lidar_engine.process import Finished
from lidar_engine.tools.framework import Framework, FrameworkCommand, FrameworkOptions
from lidar_engine.tools.typescript.frameworks import svelte_packages

_RECORD = re.compile(r"^\d+ (START|COMPLETED|FAILURE|(?=\{)) ?(.*)", re.MULTILINE)


class SvelteCheck(Framework):
    def detect(self, project: Project) -> Iterator[Spec]:
        for folder in svelte_packages(project):
            yield self.for_arguments(project, folder, Arguments())

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        program = node.find_bin(project, folder, self.name)
        kit = node.depends_on(project, folder, "@sveltejs/kit") and node.find_bin(
            project, folder, "svelte-kit"
        )
        spec = self.spec(
            folder,
            program,
            arguments.words,
            self.inputs(project, folder, arguments.values("--tsconfig")),
            options=FrameworkOptions(
                config=posixpath.join(folder, "package.json"),
                warnings_fail=arguments.has("--fail-on-warnings"),
                generator=(kit, "sync") if kit else (),
                generated=(".svelte-kit",) if kit else (),
            ),
            reason=f"{posixpath.join(folder, 'package.json')} depends on it",
        )
        return self.with_problem(spec, project, "" if program else self.name)


class SvelteCheckCommand(FrameworkCommand):
    def with_coverage(self, run: Run, done: Finished, notes: Notes) -> Run:
        """It gives no list, and checks the files of its package that it reads."""
        words = " ".join(self.spec.argv[1:])
        if (
            "--diagnostic-sources" in words
            and "js" not in words.partition("--diagnostic-sources")[2].split()[0]
        ):
            return replace(run, checked=frozenset())
        endings = ".svelte" if "--no-tsconfig" in words else ""
        read = (path for path in notes["read"] if is_within(path, self.setup.cwd) and path.endswith(endings))
        return replace(run, checked=self.checked.among(sorted(read)))


def _parse(output: Output) -> Iterator[Diagnostic]:
    workspace, found, summary = "", [], None
    for kind, rest in _RECORD.findall(output.done.stdout):
        if kind == "START":
            workspace = json.loads(rest)
        elif kind == "FAILURE":
            raise Unreadable(json.loads(rest))
        elif kind == "COMPLETED":
            summary = re.search(r"\b(\d++) ERRORS", rest)
        else:
            found.append(json.loads(rest))
    if not summary or int(summary[1]) != sum(each["type"] == "ERROR" for each in found):
        raise Unreadable
    for each in found:
        code, start, level = each.get("code"), each["start"], each["type"].lower()
        yield output.diagnostic(
            posixpath.join(workspace, each["filename"]),
            start["line"] + 1,
            start["character"] + 1,
            f"TS{code}" if isinstance(code, int) and code > 0 else code,
            each["message"],
            level,
            # A component that does not compile gets no type errors.
            is_first_stage=level == "error" and each.get("source") == "svelte",
        )


TOOL = SvelteCheck(
    name="svelte-check",
    extensions="svelte",
    settings=("{svelte,vite}.config.*", ".env*"),
    flags=Flags(
        switches="--no-tsconfig --fail-on-warnings",
        valued="--workspace --tsconfig --config --ignore --compiler-warnings --diagnostic-sources",
        dropped_switches="--watch --preserveWatchOutput --incremental --tsgo --color --no-color",
        dropped_valued="--output --threshold",
    ),
    variables="NODE_ENV PUBLIC_*",
    checker=SvelteCheckCommand,
    command=Command("--output machine-verbose", _parse),
)
