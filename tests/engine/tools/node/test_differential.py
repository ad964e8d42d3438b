"""Random edits, after each of which a warm checker must say just what its cold command says.

LIDAR_DIFFERENTIAL_SEEDS=1,2,3 and LIDAR_DIFFERENTIAL_ROUNDS=5 make a longer run.
"""

import json
import os
import random

import pytest

from support.checking import warm
from support.node_projects import TYPED_ESLINT, cold_eslint, cold_tsc, installed, own_modules, rows
from support.projects import tsconfig
from support.toolchains import TYPESCRIPT

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

SEEDS = [int(seed) for seed in os.environ.get("LIDAR_DIFFERENTIAL_SEEDS", "1").split(",")]
ROUNDS = int(os.environ.get("LIDAR_DIFFERENTIAL_ROUNDS", "1"))
VALUES = {"number": "1", "string": '"one"', "any": "JSON.parse('1')"}
FURTHER_IMPORTS = (
    "import * as whole from USED; export const seen: number = whole.extra;",
    "import * as whole from USED; export const seen: { extra: number } = whole;",
    "import { extra as taken } from USED; export const seen: number = taken;",
    "export { extra } from USED;",
    "export * from USED;",
    "",
)
TYPED_CONFIG = """\
import tseslint from "typescript-eslint";
export default [{
  files: ["src/**/*.ts"],
  languageOptions: { parser: tseslint.parser, parserOptions: { project: true } },
  plugins: { ts: tseslint.plugin },
  rules: { "ts/no-unsafe-assignment": "error", "ts/no-unsafe-return": "warn", "no-debugger": "error" },
}];
"""


class RandomProject:
    """Modules whose types flow from one to the next, so that an edit breaks files far from it."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.modules = {f"m{number}": self.new_module(number) for number in range(6)}
        self.globals = {"ambient": "number", "augmented": "number"}
        self.package = "number"
        self.options = {}
        self.on_disk = {}

    def new_module(self, number):
        used = f"m{self.chance.randrange(max(number - 2, 0), number)}" if number else None
        return {
            "uses": used,
            "type": "number",
            "private": "number",
            "body": "",
            "tail": "",
            "through_barrel": self.chance.random() < 0.5,
            "also": self.chance.choice(FURTHER_IMPORTS),
        }

    def pick(self):
        return self.modules[self.chance.choice(sorted(self.modules))]

    def other(self, current, *more):
        return self.chance.choice([kind for kind in (*VALUES, *more) if kind != current])

    def edit_body(self):
        lines = ("", "const local: string = 1;", "debugger;", "\n\n", "const copy = own;")
        module = self.pick()
        module["body"] = self.chance.choice([line for line in lines if line != module["body"]])

    def edit_signature(self):
        module = self.pick()
        module["type"] = self.other(module["type"])

    def edit_private_member(self):
        module = self.pick()
        module["private"] = self.other(module["private"])

    def edit_exports(self):
        tails = ("", "export const extra = 1;", "const extra = 1;", 'export const extra = "x";')
        module = self.pick()
        module["tail"] = self.chance.choice([tail for tail in tails if tail != module["tail"]])

    def edit_global(self):
        name = self.chance.choice(sorted(self.globals))
        self.globals[name] = self.other(self.globals[name], None, "nothing")

    def add_file(self):
        number = next(number for number in range(99) if f"m{number}" not in self.modules)
        self.modules[f"m{number}"] = self.new_module(number)

    def delete_file(self):
        del self.modules[self.chance.choice(sorted(self.modules))]

    def rename_file(self):
        old, new = self.chance.choice(sorted(self.modules)), f"renamed{self.chance.randrange(999)}"
        self.modules[new] = self.modules.pop(old)
        for module in self.modules.values():
            if module["uses"] == old and self.chance.random() < 0.7:
                module["uses"] = new

    def edit_config(self):
        name = self.chance.choice(("noUnusedLocals", "isolatedModules", "declaration", "noImplicitAny"))
        self.options[name] = not self.options.get(name, name == "noImplicitAny")

    def install(self):
        self.package = self.other(self.package, None)

    def edits(self):
        kinds = [self.edit_body, self.edit_signature, self.edit_global, self.edit_exports] * 2
        kinds += [self.edit_private_member, self.edit_config, self.install]
        kinds += [self.add_file, self.delete_file, self.rename_file]
        return [edit for _ in range(ROUNDS) for edit in self.chance.sample(kinds, len(kinds))]

    def source(self, module):
        kind, private = module["type"], module["private"]
        imports = "const inherited = 1, value = 1; class Base { private secret = 1; }"
        if module["uses"]:
            used = f'"./{"all_" * module["through_barrel"]}{module["uses"]}"'
            imports = f"import {{ passed as inherited, own as value, Box as Base }} from {used};\n"
            imports += module["also"].replace("USED", used)
        return (
            f'{imports}\nimport {{ fromPackage }} from "dependency";\n'
            f"export const own: {kind} = {VALUES[kind]};\n"
            f"export const passed = {'value' if kind == 'string' else 'inherited'};\n"
            f"export class Box {{ private secret: {private} = {VALUES[private]}; }}\n"
            f"export function work(): number {{\n  {module['body']}\n  return inherited;\n}}\n"
            'export const peeked: number = new Base()["secret"];\n'
            "export const outer: number[] = [value, ambient, augmented, fromPackage];\n"
            f"{module['tail']}\n"
        )

    def changes(self):
        """What to write so that the disk shows the present state."""
        files = {f"src/{name}.ts": self.source(module) for name, module in self.modules.items()}
        barrels = {module["uses"] for module in self.modules.values() if module["through_barrel"]} - {None}
        files |= {f"src/all_{name}.ts": f'export * from "./{name}";\n' for name in sorted(barrels)}
        files["tsconfig.json"] = tsconfig(lib=["es5"], **self.options)
        ambient, augmented = (self.globals[name] for name in ("ambient", "augmented"))
        if ambient:
            files["src/ambient.d.ts"] = f"declare const ambient: {ambient};\n" * (ambient in VALUES)
        if augmented:
            block = f"declare global {{\n  const augmented: {augmented};\n}}\n" * (augmented in VALUES)
            files["src/augment.ts"] = f"export {{}};\n{block}"
        if self.package:
            files |= installed("dependency", f"export declare const fromPackage: {self.package};\n")
        changes = {
            path: files.get(path)
            for path in files | self.on_disk
            if files.get(path) != self.on_disk.get(path)
        }
        self.on_disk = files
        return changes


async def compare(projects, seed, files, name, cold):
    model = RandomProject(seed)
    project = projects.plain({"package.json": json.dumps({"type": "module"})} | files | model.changes())
    history, answers = [], set()
    async with warm(project, name) as checker:
        await checker.check()
        for edit in model.edits():
            edit()
            if model.chance.random() < 0.25:
                model.edit_body()
            history.append(edit.__name__)
            project.write(model.changes())
            run = await checker.check()
            assert run.outcome == "complete", run.message
            warm_rows, cold_rows = set(rows(run)), set(cold(project))
            assert warm_rows == cold_rows, f"{history}: {warm_rows - cold_rows}, not {cold_rows - warm_rows}"
            answers.add(run.diagnostics)
    assert len(answers) > len(history) / 3, "the edits hardly changed the errors"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("version", TYPESCRIPT)
async def test_tsc(projects, version, seed):
    await compare(projects, f"{version} {seed}", own_modules(TYPESCRIPT[version]), "tsc", cold_tsc)


@pytest.mark.parametrize("seed", SEEDS)
async def test_eslint_with_typed_rules(projects, seed):
    files = own_modules(*TYPED_ESLINT) | {"eslint.config.js": TYPED_CONFIG}
    await compare(projects, seed, files, "eslint", cold_eslint)
