"""pylint. It follows imports, so each run is of the whole package."""

import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lidar_engine.checking.arguments import Flags
from lidar_engine.checking.checker import Job
from lidar_engine.checking.command import Command
from lidar_engine.checking.leniency import CODES, Directive, Strictness
from lidar_engine.checking.output import Output
from lidar_engine.checking.project import Project
from lidar_engine.core.model import Diagnostic, Run
from lidar_engine.core.paths import is_within, relative_to, upward
from lidar_engine.core.text import read_source
from lidar_engine.ecosystems.python.linter import LintCommand, PythonLinter
from lidar_engine.ecosystems.python.packages import read_section
from lidar_engine.source.settings import ini_sections

_ID = r"[CRWEFI]\d{4}"
# It prints these at whichever module came last.
_OF_THE_WHOLE = ("duplicate-code", "cyclic-import")
_OUTPUT_FORMAT = re.compile(
    r"""^[ \t]*["']?output[-_]format["']?[ \t]*[=:].*""", re.MULTILINE | re.IGNORECASE
)


class Pylint(PythonLinter):
    def settings_in(self, project: Project, path: str) -> Mapping[str, Any] | None:
        """With its sections merged: their names mean nothing to it."""
        if path.endswith(".toml"):
            if (tables := read_section(project, ("pylint",), path)) is None:
                return None
            sections = [tables, *(table for table in tables.values() if isinstance(table, Mapping))]
        else:
            text, is_shared = project.read(path), posixpath.basename(path) in ("setup.cfg", "tox.ini")
            if text is None or (is_shared and not re.search(r"^\[pylint[.\]]", text, re.MULTILINE)):
                return None
            sections = [
                s for name, s in ini_sections(text).items() if name.startswith("pylint") or not is_shared
            ]
        return {name.replace("_", "-"): value for section in sections for name, value in section.items()}

    def items(self, value: Any) -> Sequence[str]:
        """A comma within braces belongs to a regular expression."""
        text = ",".join(map(str, value)) if isinstance(value, list) else re.sub(r"\s#.*", "", str(value))
        return [item for part in re.split(r",(?![^{]*\})", text) if (item := part.strip())]


class PylintCommand(LintCommand):
    async def check(self, job: Job) -> Run:
        reads, files = (await self.survey(job)).reads, await self.files(job)
        copy = self.setup.cache / posixpath.basename(self.options.config)
        if self.options.is_configured:
            # It opens the files that a config's `output-format` names, whatever its command line says.
            if (text := read_source(self.setup.root / self.options.config)) is None:
                return Run.failed(f"its config {self.options.config} does not exist")
            copy.write_text(_OUTPUT_FORMAT.sub("", text), encoding="utf-8")
        flags = [f"--rcfile={copy}"] if self.options.is_configured else []
        run = await self.lint(job, files, *flags, PYLINTHOME=str(self.setup.cache), PYTHONHASHSEED="0")
        if run.outcome == "failed":
            return run
        moved = {self.setup.relative(str(copy)): self.options.config}
        found = (self._graded(replace(d, file=moved.get(d.file, d.file))) for d in run.diagnostics)
        # A target may also be a module's name, and then only pylint knows its files.
        are_files = all(os.path.isfile(self.setup.cwd / file) for file in files)
        linted = [file for file in files if not self._is_ignored(self.setup.relative(file))]
        return self.conclude(found, reads, self.checked.among(linted) if are_files else None)

    def would_lint(self, path: str, target: str) -> bool:
        on_the_way = [part for part in upward(path) if is_within(part, target)]
        is_package = [os.path.isfile(f"{self.setup.root}/{part}/__init__.py") for part in on_the_way[1:]]
        # Within a package, it enters only packages.
        is_reached = is_package == sorted(is_package, reverse=True)
        return (
            path.endswith(".py") and is_reached and not any(map(self._is_ignored, filter(None, on_the_way)))
        )

    def _is_ignored(self, path: str) -> bool:
        name, from_there = posixpath.basename(path), relative_to(path, self.spec.folder)
        try:
            return (
                name in self.settings.get("ignore", ("CVS",))
                or any(re.match(each, name) for each in self.settings.get("ignore-patterns", (r"\.#",)))
                or any(re.match(each, from_there) for each in self.settings.get("ignore-paths", ()))
            )
        except re.error:
            return False  # pylint says what is wrong

    def _graded(self, found: Diagnostic) -> Diagnostic:
        """Any message fails pylint, unless the project accepts a lower score."""
        is_lenient = not re.fullmatch(r"10(\.0*)?", "".join(self.settings.get("fail-under", ("10",))))
        is_grave = found.code[0] in "EF" or any(_names(i, found) for i in self.settings.get("fail-on", ()))
        return replace(found, severity="warning") if is_lenient and not is_grave else found


def _parse(output: Output) -> list[Diagnostic]:
    return output.each_entry(_finding)


def _finding(output: Output, entry: Any) -> Diagnostic:
    code, symbol, text = entry["message-id"], entry["symbol"], entry["message"]
    place = entry["path"], entry["line"], (entry["column"] or 0) + 1
    if symbol in _OF_THE_WHOLE or entry["path"].startswith("Command line"):
        place = None, 1, 1
    if symbol == "duplicate-code":
        modules = re.findall(r"^==(\S+):\[", text, re.MULTILINE)
        text = f"Similar lines in {', '.join(modules)}"
    level = "warning" if code.startswith("I") else "error"
    is_first_stage = symbol == "syntax-error" or code.startswith("F")
    return output.diagnostic(*place, code, f"{text} ({symbol})", level, is_first_stage=is_first_stage)


def _names(item: str, found: Diagnostic) -> bool:
    """By its id, its symbol or its category."""
    return item.lower() == "all" or item in (found.code, found.code[0]) or found.message.endswith(f"({item})")


def _hides(codes: Sequence[str], code: str) -> bool:
    """A symbol can't be told from an id."""
    return bool(re.fullmatch(_ID, code)) and not all(re.fullmatch(_ID, each) for each in codes)


TOOL = Pylint(
    name="pylint",
    config_files=(
        *("pylintrc", "pylintrc.toml", ".pylintrc", ".pylintrc.toml"),
        *("pyproject.toml", "setup.cfg", "tox.ini"),
    ),
    config_flags=("--rcfile",),
    path_keys=("source-roots",),
    path_flags=("--source-roots",),
    heeded="ignore ignore-patterns ignore-paths fail-under fail-on",
    flags=Flags(
        switches="-E --errors-only --enable-all-extensions --exit-zero",
        valued="""--rcfile -d --disable -e --enable --ignore{,-patterns,-paths} --ignored-{modules,classes}
            --fail-{under,on} --source-roots --recursive --py-version --load-plugins --confidence
            --{max,min}-* --good-names --notes --generated-members --extension-pkg-{allow-list,whitelist}
            --django-settings-module""",
        dropped_switches="-v --verbose",
        dropped_valued="-f --output{,-format} -r --reports -s --score --msg-template --persistent -j --jobs",
        respell=(r"^(-[defrsj])(?=[^=])", r"\1="),  # `-rn` is `-r n`
    ),
    variables="PYLINTRC DJANGO_SETTINGS_MODULE",
    checker=PylintCommand,
    # Each of the five lowest bits of its status stands for a category of messages.
    command=Command("--output-format=json --reports=n --persistent=n", _parse, range(32)),
    suppressions=(
        Directive(r"#\s*pylint:\s*skip-file", "# pylint: skip-file", "file"),
        Directive(rf"#\s*pylint:\s*disable-next\s*={CODES}", "# pylint: disable", "next line", _hides),
        Directive(rf"#\s*pylint:\s*disable\s*={CODES}", "# pylint: disable", "line or block", _hides),
    ),
    strictness=Strictness(
        errors=rf"\.py {_ID}$",
        files={
            r"\.?pylintrc": r"[^.]+\.",
            r"pyproject\.toml|\.?pylintrc\.toml": r"tool\.pylint\.([^.]+\.)?",
            r"setup\.cfg|tox\.ini": r"pylint\.([^.]+\.)?",
        },
        keys={"disable": "skips", "enable": "selects", r"ignore(.paths|.patterns)?": "excludes"},
        excludes_by_regex=True,
        names_error=_names,
    ),
)
