"""stylelint."""

import json
import os
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.command import Command, CommandOptions
from lidar_engine.checking.leniency import Strictness
from lidar_engine.checking.output import Output, Unreadable
from lidar_engine.checking.project import Project
from lidar_engine.checking.scope import outermost
from lidar_engine.checking.spec import Inputs, Spec
from lidar_engine.checking.tool import Tool
from lidar_engine.checking.variables import mentioned_in
from lidar_engine.core import globs
from lidar_engine.core.model import Diagnostic
from lidar_engine.core.paths import upward
from lidar_engine.ecosystems import node
from lidar_engine.ecosystems.node.traced import TracedCommand

_CONFIGS = (".stylelintrc{,.js,.cjs,.mjs,.json,.yaml,.yml}", "stylelint.config.{js,cjs,mjs,ts}")
# It reads these only with a syntax that the config names.
_OTHER_SYNTAXES = ("scss", "less", "vue")


class Stylelint(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        found = {posixpath.dirname(path): path for path in project.find(*_CONFIGS)}
        for folder in node.NODE.packages(project):
            if "stylelint" in node.manifest(project, folder):
                found.setdefault(folder, posixpath.join(folder, "package.json"))
        for folder in outermost(found):
            text = project.read(found[folder]) or ""
            if found[folder].endswith("package.json"):
                text = json.dumps(node.manifest(project, folder)["stylelint"])
            others = [name for name in _OTHER_SYNTAXES if re.search(rf"(?<![a-z]){name}\b", text)]
            target = f"**/*.{{css,{','.join(others)}}}" if others else "**/*.css"
            lists = (posixpath.join(up, ".gitignore") for up in upward(folder))
            ignoring = [posixpath.relpath(path, folder or ".") for path in lists if project.has(path)]
            options = [("--ignore-path", path) for path in (".stylelintignore", *ignoring) if ignoring]
            spec = self._spec(
                project, folder, Arguments((*options, ("--allow-empty-input", None)), (target,))
            )
            yield spec.with_reason(f"{found[folder]} configures it")

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec | None:
        """With no target, it would read standard input."""
        return self._spec(project, folder, arguments) if arguments.targets else None

    def _spec(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        program = node.find_bin(project, folder, self.name)
        # A folder stands for every file in it.
        targets = (posixpath.normpath(posixpath.join(folder, each)) for each in arguments.targets)
        inputs = Inputs(
            sources=(
                *(glob for each in targets for glob in (each, posixpath.normpath(f"{each}/**"))),
                *globs.under(folder, "**/*.{css,scss,sass,less}"),
            ),
            environment=globs.under_each(upward(folder), *_CONFIGS) + globs.under(folder, ".stylelintignore"),
        )
        return self.spec(
            folder,
            program,
            arguments.words,
            inputs + node.inputs(project, folder),
            mentioned_in(project, project.find(*_CONFIGS)),
            options=CommandOptions(
                config=posixpath.join(folder, "package.json"),
                warnings_fail=arguments.last("--max-warnings", "--mw") == "0",
            ),
            problem="" if program else self.not_installed(project, folder),
            reason="a command names it",
        )


def _results(output: Output) -> list[Any]:
    """On standard error since version 16, among any warnings of Node's."""
    for line in f"{output.done.stdout}\n{output.done.stderr}".split("\n"):
        if line.startswith(("[{", "[]")):
            return list(json.JSONDecoder().raw_decode(line)[0])
    if output.done.status or output.text.strip():
        raise Unreadable
    return []


def _parse(output: Output) -> Iterator[Diagnostic]:
    for result in _results(output):
        for each in result["invalidOptionWarnings"]:
            yield output.diagnostic(None, 1, 1, "invalid-option", each["text"], "error")
        for each in (*result.get("parseErrors", ()), *result["warnings"]):
            rule = each.get("rule") or "parse-error"
            place = os.path.normpath(result["source"]), each.get("line"), each.get("column")
            text, is_first_stage = each["text"].removesuffix(f" ({rule})"), rule == "CssSyntaxError"
            yield output.diagnostic(*place, rule, text, each.get("severity"), is_first_stage=is_first_stage)


TOOL = Stylelint(
    name="stylelint",
    kind="lint",
    ecosystem=node.NODE,
    is_optional=True,
    languages=("css",),
    expands_globs=True,
    flags=Flags(
        switches="""-q --quiet --quiet-deprecation-warnings --allow-empty-input --aei --ignore-disables --id
            --disable-default-ignores --di --report-*-disables --rd --risd --rdd --rud
            --validate --no-validate""",
        valued="""-c --config --config-basedir -i --ignore-path --ignore-pattern --ip --custom-syntax
            --max-warnings --mw --globby-options --go --suppress-location""",
        dropped_switches="--fix --no-fix --cache --no-cache --color --no-color --compute-edit-info --cei",
        dropped_valued="-f --formatter --custom-formatter -o --output-file --cache-location --cache-strategy",
    ),
    variables="NODE_ENV BROWSERSLIST*",
    checker=TracedCommand,
    command=Command("--formatter=json", _parse, ok_codes=(0, 2)),
    strictness=Strictness(
        errors=r"\.(s?css|less|vue) (?!TS\d+$)",
        files={r"\.stylelintrc(\.\w+)?|stylelint\.config\.[cm]?[jt]s|\.stylelintignore": ""},
        keys={"ignoreFiles": "excludes"},
    ),
)
