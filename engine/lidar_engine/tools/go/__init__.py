"""Go: every compile error, and `go vet`. One checker a module."""

import json
import os
import posixpath
import shlex
from collections.abc import Iterator, Sequence

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project
from lidar_engine.checking.spec import Inputs, Spec, checker_name
from lidar_engine.core import globs
from lidar_engine.tools.go import modules
from lidar_engine.tools.go.checker import Go

PROGRAMS = ("go",)

_SOURCES = "**/*.{go,s,S,sx,c,h,cc,cpp,cxx,hh,hpp,hxx,m,f,F,syso,swig,swigcxx}"
_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum", "vendor/modules.txt")
_ANALYZERS = """appends asmdecl assign atomic bools buildtag cgocall composites copylocks defers directive
    errorsas framepointer hostport httpresponse ifaceassert loopclosure lostcancel nilfunc printf shift
    sigchanyzer slog stdmethods stdversion stringintconv structtag testinggoroutine tests timeformat unmarshal
    unreachable unsafeptr unusedresult waitgroup printf.funcs"""
_FLAGS = Flags(
    switches=" ".join(f"-{name}" for name in ("race", *_ANALYZERS.split())),
    valued="-tags",
    dropped_switches="-v -x -a -json -fix -diff -work -trimpath -buildvcs",
    dropped_valued="-o -mod -vettool -toolexec -exec -p -c -{ld,gc,asm}flags -pkgdir",
)


def detect(project: Project) -> Iterator[Spec]:
    known = modules.find_modules(project)
    for module in known.values():
        yield _spec(project, module.folder, module, known, "vet", Arguments(targets=("./...",)))


def from_command(project: Project, folder: str, argv: Sequence[str]) -> list[Spec] | None:
    words = [word[1:] if word.startswith("--") and word != "--" else word for word in argv[2:]]
    arguments = _FLAGS.sift(words)
    if arguments is None or tuple(argv[1:2]) not in (("vet",), ("build",)):
        return None
    known = modules.find_modules(project)
    nearest = next((known[up] for up in project.upward(folder) if up in known), modules.Module(folder))
    arguments = Arguments(arguments.options, arguments.targets or (".",))
    return [_spec(project, folder, nearest, known, argv[1], arguments, shared=False)]


def _spec(
    project: Project,
    folder: str,
    module: modules.Module,
    known: dict[str, modules.Module],
    verb: str,
    arguments: Arguments,
    *,
    shared: bool = True,
) -> Spec:
    """`shared`: the other modules have checkers of their own."""
    go = project.which("go")
    members, workspace = modules.workspace_of(project, module.folder)
    used = modules.dependencies(module, known, members)
    visible = {
        path: known.get(path, modules.Module(path)) for path in sorted({module.folder, *used, *members})
    }
    inside = [path for path in visible if not path.startswith("..")]
    watched = [path for path in inside if path in used or path == module.folder]
    nested = [
        path
        for path in known
        if not any(f"{mine}/".startswith(f"{path}/") or not path for mine in watched)
        and any(path.startswith(f"{mine}/") or not mine for mine in watched)
    ]
    inputs = Inputs(
        sources=tuple(pattern for path in watched for pattern in globs.under(path, _SOURCES)),
        environment=tuple(
            pattern
            for path in dict.fromkeys([*inside, *project.upward(folder)])
            for pattern in globs.under(path, *_MANIFESTS)
        ),
        # A nested module's go.mod stays an input: it says where this module ends.
        ignore=tuple(pattern for path in nested for pattern in globs.under(path, _SOURCES)),
        installed=(
            *filter(None, [go]),
            *(os.path.normpath(project.root / path / "go.mod") for path in visible if path not in inside),
        ),
    )
    owners = [path for path in visible if shared and path in known]
    outside_workspace = bool(workspace) and module.folder not in members
    return Spec(
        name=checker_name("go", folder),
        tool="go",
        folder=folder,
        kind="types",
        label=shlex.join(["go", verb, *arguments.words]),
        inputs=inputs,
        open=Go,
        argv=(go or "go", verb, *arguments.words),
        options=(
            ("module", module.folder),
            ("owners", json.dumps(owners)),
            ("paths", json.dumps({found.path: path for path, found in visible.items() if found.path})),
        ),
        env=(("GOWORK", "off"),) if outside_workspace else (),
        problem=""
        if go
        else "go is not on PATH; install it from https://go.dev/dl/ or with `brew install go`",
        reason=f"{posixpath.join(module.folder, 'go.mod')} makes it a Go module",
        version_argv=(go, "version") if go else (),
    )
