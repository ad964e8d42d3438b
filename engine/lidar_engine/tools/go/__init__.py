"""Go: every compile error, and `go vet`. One checker a module."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from lidar_engine.checking.arguments import Arguments, Flags
from lidar_engine.checking.project import Project, once_per_plan
from lidar_engine.checking.scope import inside, outermost
from lidar_engine.checking.spec import Inputs, Spec, VersionSource
from lidar_engine.checking.tool import Tool
from lidar_engine.core import globs
from lidar_engine.core.paths import is_within, upward
from lidar_engine.ecosystems import go
from lidar_engine.tools.go.checker import GoChecker, GoOptions
from lidar_engine.tools.go.stores import ACCESS

_SOURCES = "**/*.{go,s,S,sx,c,h,cc,cpp,cxx,hh,hpp,hxx,m,f,F,syso,swig,swigcxx}"
_ANALYZERS = """appends asmdecl assign atomic bools buildtag cgocall composites copylocks defers directive
    errorsas framepointer hostport httpresponse ifaceassert loopclosure lostcancel nilfunc printf shift
    sigchanyzer slog stdmethods stdversion stringintconv structtag testinggoroutine tests timeformat unmarshal
    unreachable unsafeptr unusedresult waitgroup printf.funcs"""


class Go(Tool):
    def detect(self, project: Project) -> Iterator[Spec]:
        for module in go.find_modules(project).values():
            yield self._spec(project, module.folder, module, self.flags.usual("./..."), shared=True)

    def for_arguments(self, project: Project, folder: str, arguments: Arguments) -> Spec:
        known = go.find_modules(project)
        nearest = next((known[up] for up in upward(folder) if up in known), go.GoModule(folder))
        return self._spec(project, folder, nearest, replace(arguments, targets=arguments.targets or (".",)))

    def _spec(
        self, project: Project, folder: str, module: go.GoModule, arguments: Arguments, shared: bool = False
    ) -> Spec:
        """`shared`: the other modules have checkers of their own."""
        program, known = self.ecosystem.find_program(project, folder, "go"), go.find_modules(project)
        work_folder = project.nearest(module.folder, "go.work")
        members = [] if work_folder is None else go.modules_used_by(project, work_folder)
        used = go.dependencies(module, known, members)
        visible = {
            path: known.get(path, go.GoModule(path)) for path in sorted({module.folder, *used, *members})
        }
        own = [path for path in visible if is_within(path, "")]
        watched = [path for path in own if path in used or path == module.folder]
        around = {up for path in watched for up in upward(path)}
        nested = dict.fromkeys(path for mine in watched for path in inside(mine, known) if path not in around)
        inputs = Inputs(
            sources=globs.under_each(watched, _SOURCES),
            environment=globs.under_each(own, *go.MANIFESTS),
            # A nested module's go.mod stays an input: it says where this module ends.
            ignore=globs.under_each(nested, _SOURCES),
            installed=tuple(project.absolute(path, "go.mod") for path in visible if path not in own),
        )
        options = GoOptions(
            module.folder,
            tuple(path for path in visible if shared and path in known),
            tuple({found.path: path for path, found in visible.items() if found.path}.items()),
            tuple(visible),
        )
        left_out = inside(folder, _ignored(project)) if arguments.targets == ("./...",) else ()
        return self.spec(
            folder,
            program,
            arguments.words,
            inputs + self.ecosystem.inputs(project, folder),
            options=options,
            env=(("GOWORK", "off"),) if work_folder is not None and module.folder not in members else (),
            problem=""
            if program
            else f"go is not on PATH; {self.ecosystem.install_advice(project, folder, 'go')}",
            reason=f"{posixpath.join(module.folder, 'go.mod')} makes it a Go module",
            version=VersionSource((program, "version") if program else ()),
        ).leaving_out(left_out)


@once_per_plan
def _ignored(project: Project) -> list[str]:
    return outermost(project.ignored_folders_with("*.go"))


TOOL = Go(
    name="go",
    ecosystem=go.GO,
    flags=Flags(
        switches=" ".join(f"-{name}" for name in ("race", *_ANALYZERS.split())),
        valued="-tags",
        dropped_switches="-v -x -a -json -fix -diff -work -trimpath -buildvcs",
        dropped_valued="-o -mod -vettool -toolexec -exec -p -c -{ld,gc,asm}flags -pkgdir",
        verbs={"vet": "vet", "build": "build"},
        respell=("^--(?=.)", "-"),
    ),
    access=ACCESS,
    checker=GoChecker,
)
