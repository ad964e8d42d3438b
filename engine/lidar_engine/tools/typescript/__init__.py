"""tsc, in its JavaScript and native versions, and vue-tsc."""

from lidar_engine.checking.leniency import SLASHES, Directive, Strictness
from lidar_engine.ecosystems import node
from lidar_engine.tools.typescript.compilers import PACKAGES
from lidar_engine.tools.typescript.flags import FLAGS
from lidar_engine.tools.typescript.incremental import IncrementalTsc
from lidar_engine.tools.typescript.specs import TypeScript

_NULLS = r"TS(253[123]|1804[789]|2454|272[123]|2769) |TS\d+ .*\b(null|undefined)\b"
_IMPLICIT_ANY = r"TS70(0[5689]|1[0135-9]|2[2-6]|3[1-4]|5[1-35]) "
# Options that `strict` turns on, each with the errors that it finds, as "CODE message".
_STRICT = {
    "noImplicitAny": _IMPLICIT_ANY,
    "strictNullChecks": _NULLS,
    "strictFunctionTypes": r"TS\d+ .*Types of parameters",
    "strictBindCallApply": r"TS2769 ",
    "strictPropertyInitialization": r"TS256[45] ",
    "noImplicitThis": r"TS2683 ",
    "useUnknownInCatchVariables": r"TS(18046|2571) ",
}

TOOL = TypeScript(
    name="typescript",
    aliases=tuple(PACKAGES),
    ecosystem=node.NODE,
    flags=FLAGS,
    languages=("typescript",),  # a linter is enough for a JavaScript file
    checker=IncrementalTsc,  # unless `find_compiler` has a faster route
    suppressions=(
        Directive(rf"{SLASHES}@ts-ignore\b", "@ts-ignore", "next line"),
        Directive(rf"{SLASHES}@ts-expect-error\b", "@ts-expect-error", "next line"),
        Directive(rf"{SLASHES}@ts-nocheck\b", "@ts-nocheck", "file"),
    ),
    strictness=Strictness(
        errors=r" TS\d+$",
        files={r"[tj]sconfig.*\.json": ""},
        keys={
            r"compilerOptions\.(strict\w*|no(Implicit|Unused|Unchecked|Fallthrough|Property)\w+)": "on",
            r"compilerOptions\.(exactOptionalPropertyTypes|useUnknownInCatchVariables|checkJs)": "on",
            r"vueCompilerOptions\.strictTemplates": "on",
            r"compilerOptions\.(noCheck|skipLibCheck|allowUn(reachableCode|usedLabels)|suppress\w+)": "off",
            "exclude": "excludes",
            r"include|files|references\.path": "includes",
        },
        decides={
            **_STRICT,
            "strict": "|".join(_STRICT.values()),
            "noUnusedLocals": r"TS(6133|6138|619[2689]) ",
            "noUnusedParameters": r"TS(6133|6198) ",
            "noImplicitReturns": r"TS7030 ",
            "noImplicitOverride": r"TS411[45] ",
            "noFallthroughCasesInSwitch": r"TS7029 ",
            "noUncheckedIndexedAccess": _NULLS,
            "noPropertyAccessFromIndexSignature": r"TS4111 ",
            "exactOptionalPropertyTypes": r"TS\d+ .*exactOptionalPropertyTypes",
            "allowUnreachableCode": r"TS(7027|2695) ",
            "allowUnusedLabels": r"TS7028 ",
        },
        only_in={"skipLibCheck": r"\.d\.[cm]?ts$", "checkJs": r"\.[cm]?jsx?$"},
        implied_by_strict=_STRICT,
        blanket="noCheck",
    ),
)
