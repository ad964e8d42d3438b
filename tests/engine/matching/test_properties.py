"""Programs whose errors all look alike, under random refactoring."""

import copy
from dataclasses import dataclass, field
from itertools import count

from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core.model import Diagnostic, Sighting
from lidar_engine.matching import match
from lidar_engine.source.lines import align, follow_line
from support.sightings import told

WRONG, PLANTED, CORRECTED = "wrong", "planted", "corrected"
LANGUAGES = {
    "ts": ("export function {}(input: Input) {{", "}", "//", ";"),
    "py": ("def {}(input):", "", "#", ""),
    "go": ("func {}(input Input) {{", "}", "//", ""),
    "rs": ("pub fn {}(input: Input) {{", "}", "//", ";"),
    "kt": ("fun {}(input: Input) {{", "}", "//", ""),  # no parser: indentation alone
}


@dataclass
class Function:
    name: str
    body: list[str]


@dataclass
class Program:
    random: object
    extension: str
    files: dict[str, list[Function]] = field(default_factory=dict)
    header: int = 0
    indent: str = "  "
    quote: str = '"'
    wrapped: bool = False

    def __post_init__(self):
        self.numbers = count()
        for _ in range(self.random.randint(1, 3)):
            self.files[self.fresh("file")] = [self.function() for _ in range(self.random.randint(1, 4))]

    def fresh(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def function(self):
        body = [self.fresh("step"), self.fresh("step")]
        for _ in range(self.random.randint(0, 2)):
            body += [WRONG, self.fresh("step"), self.fresh("step")]
        return Function(self.fresh("task"), body)

    def functions(self):
        return [function for functions in self.files.values() for function in functions]

    def shift(self):
        self.header += self.random.randint(1, 9)

    def reformat(self):
        self.indent, self.wrapped = self.random.choice(["\t", "    "]), not self.wrapped
        self.quote = "'" if self.extension in ("ts", "py") else '"'

    def add_statements(self):
        body = self.random.choice(self.functions()).body
        body.insert(self.random.randint(0, len(body)), self.fresh("step"))

    def reorder(self):
        self.random.shuffle(self.files[self.random.choice(list(self.files))])

    def rename_function(self):
        self.random.choice(self.functions()).name = self.fresh("task")

    def rename_file(self):
        self.files[self.fresh("lib/file")] = self.files.pop(self.random.choice(list(self.files)))

    def move_function(self):
        source = self.random.choice([functions for functions in self.files.values() if functions])
        function = source.pop(self.random.randrange(len(source)))
        self.files.setdefault(self.random.choice([*self.files, self.fresh("file")]), []).append(function)

    def render(self):
        """The marked files, and the places of planted errors."""
        opening, closing, comment, end = LANGUAGES[self.extension]
        files, planted = {}, []
        for stem, functions in self.files.items():
            path, lines = f"{stem}.{self.extension}", [f"{comment} header"] * self.header
            for function in functions:
                lines.append(opening.format(function.name))
                for statement in function.body:
                    value = "1" if statement == CORRECTED else f"«{self.quote}x{self.quote}"
                    if statement.startswith("step"):
                        parts = [f"{statement}(input){end}"]
                    elif self.wrapped:
                        parts = ["take(", f"{self.indent}input,", f"{self.indent}{value},", f"){end}"]
                    else:
                        parts = [f"take(input, {value}){end}"]
                    if statement == PLANTED:
                        planted.append(f"{path}:{len(lines) + (3 if self.wrapped else 1)}")
                    lines += (self.indent + part for part in parts)
                lines.append(closing)
            files[path] = "\n".join(lines) + "\n"
        return files, planted


KEEPING = (
    "shift",
    "reformat",
    "add_statements",
    "reorder",
    "rename_function",
    "rename_file",
    "move_function",
)
programs = st.builds(Program, st.randoms(use_true_random=True), st.sampled_from(list(LANGUAGES)))
edits = st.lists(st.sampled_from(KEEPING), min_size=1, max_size=4)


def edited(program, steps):
    for step in steps:
        getattr(program, step)()
    return program.render()


@given(programs, edits)
def test_edits_that_keep_the_errors_give_nothing_new(program, steps):
    before, _ = program.render()
    assert told(before, edited(program, steps)[0]) == []


@given(programs, edits, st.booleans())
def test_a_planted_error_is_told_exactly_once_at_its_place(program, steps, fix_one):
    before, _ = program.render()
    bodies = [function.body for function in program.functions() if WRONG in function.body]
    if fix_one and bodies:
        body = program.random.choice(bodies)
        body[body.index(WRONG)] = CORRECTED
    program.random.choice(program.functions()).body.insert(0, PLANTED)
    after, planted = edited(program, steps)
    assert told(before, after) == planted
    assert told(after, edited(program, ["shift"])[0]) == []


@given(programs, st.booleans())
def test_a_copy_is_new(program, elsewhere):
    before, _ = program.render()
    functions = program.random.choice(list(program.files.values()))
    twin = copy.deepcopy(program.random.choice(functions))
    twin.body = [PLANTED if statement == WRONG else statement for statement in twin.body]
    if elsewhere:
        program.files["copied"] = [twin]
    else:
        twin.name = "copied"
        functions.insert(program.random.randint(0, len(functions)), twin)
    after, planted = program.render()
    assert told(before, after) == planted


scraps = st.lists(st.sampled_from([*"(){}\n\n \t'", "def f", "class ", "x", "é", "\0", "\udc80"])).map(
    "".join
)
places = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 9)), max_size=5)


@given(st.sampled_from(["a.ts", "a.py", "a.java", "a"]), st.booleans(), scraps, scraps, places, places)
def test_any_text_and_any_place_give_a_one_to_one_pairing(path, renamed, before, after, olds, news):
    now = f"b/{path}" if renamed else path
    old = [Sighting(Diagnostic(path, *place, "E", "wrong"), before) for place in set(olds)]
    new = [Sighting(Diagnostic(now, *place, "E", "wrong"), after) for place in set(news)]
    pairs = match(old, new, {} if renamed else {path: after})
    assert len(set(pairs.values())) == len(pairs) <= min(len(old), len(new))
    assert match(old, old, {path: before}) == {index: index for index in range(len(old))}


@given(st.lists(st.sampled_from("abcdefgh")), st.lists(st.sampled_from("abcdefgh")))
def test_a_diff_pairs_only_equal_lines_and_keeps_their_order(old, new):
    end_old = end_new = 0
    for start_old, start_new, size in align(old, new):
        assert start_old >= end_old and start_new >= end_new and size > 0
        end_old, end_new = start_old + size, start_new + size
        assert old[start_old:end_old] == new[start_new:end_new]
    for number, line in enumerate(old, 1):
        now = follow_line("\n".join(old), "\n".join(new), number)
        assert now is None or new[now - 1] == line
