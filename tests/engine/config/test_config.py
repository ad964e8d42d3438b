import codecs
import tomllib
from pathlib import Path

import pytest

from lidar_engine.config import CheckerSettings, Config, ReviewSettings, load_config
from lidar_engine.core.errors import ConfigError
from lidar_engine.gates import load_gates
from support.garble import garbled
from support.planning import planned
from support.projects import Folder

REPOSITORY = Path(__file__).parents[3]
EXAMPLE = (REPOSITORY / "config.example.toml").read_text()
WORDS = 'wait = 5\n[checkers.words]\ncommand = ["python3", "词.py"]\n'


def load(folder, content, name="lidar-harness.toml"):
    return load_config(Folder(folder).write({name: content}).root)


def complaint(folder, content, name="lidar-harness.toml"):
    with pytest.raises(ConfigError) as error:
        load(folder, content, name)
    return str(error.value)


def test_the_example_shows_every_key_with_its_default(tmp_path):
    table = tomllib.loads(EXAMPLE)
    assert table.keys() == Config.model_fields.keys()
    assert {key for keys in table["checkers"].values() for key in keys} == CheckerSettings.model_fields.keys()
    assert table["review"].keys() == ReviewSettings.model_fields.keys()
    assert table["tests"].keys() == type(Config().tests).model_fields.keys()
    examples = {"checkers": {}, "gates": {}, "tests": Config().tests}
    assert load(tmp_path, EXAMPLE).model_copy(update=examples) == Config()


def test_the_example_gives_checkers_and_gates(projects):
    folder = projects.plain({"lidar-harness.toml": EXAMPLE}, git=False)
    assert list(planned(folder)) == ["mypy", "words", "links", "schema"]
    assert [gate.name for gate in load_gates(folder.root, dirs=[])] == ["format", "test"]


def test_the_manual_names_every_key():
    page = (REPOSITORY / "docs" / "configuration.md").read_text()
    keys = [*Config.model_fields, *CheckerSettings.model_fields]
    assert [key for key in keys if f"`{key}`" not in page and f"`[{key}" not in page] == []


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + WORDS.encode(),
        WORDS.replace("\n", "\r\n").encode(),
        WORDS.encode("utf-16"),
        codecs.BOM_UTF16_BE + WORDS.encode("utf-16-be"),
        b"# caf\xe9\n" + WORDS.encode(),
        WORDS.replace('["python3", "词.py"]', "'python3 \"词.py\"'").encode(),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    config = load(tmp_path, saved)
    assert (config.wait, config.checkers["words"].command) == (5, ["python3", "词.py"])


@pytest.mark.parametrize(
    ("line", "argv"),
    [
        ("lint 'a b' \"c|d\"", ["lint", "a b", "c|d"]),
        ("lint *.sh", ["sh", "-c", "lint *.sh"]),
        ("a && b", ["sh", "-c", "a && b"]),
        ("A=1 lint", ["sh", "-c", "A=1 lint"]),
        ('lint "$HOME/x"', ["sh", "-c", 'lint "$HOME/x"']),
    ],
)
def test_a_command_as_one_string_gets_a_shell_only_if_it_needs_one(line, argv):
    assert CheckerSettings(command=line).command == argv


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("wiat = 3", "line 1: wiat: unknown key; did you mean `wait`?"),
        ("\nfailOn = 'error'", "line 2: failOn: unknown key; did you mean `fail_on`?"),
        ("colour = 1", "the keys here are debounce, wait"),
        ("[checkers.a]\ncmd = 'x'", "line 2: checkers.a.cmd: unknown key; did you mean `command`?"),
        ("[checkers.a]\nwait = 3", "it belongs at the top, above the first [table]"),
        ("timeout = 3", "it belongs under a [checkers.NAME] table"),
        ("[tool.lidar-harness]\nwait = 3", "belongs in pyproject.toml"),
        ("[checkers]\neslint = false", "write `enabled = false` under [checkers.eslint]"),
        ('wait = "soon"', 'wait: must be a number of seconds, with no quotes or unit, not "soon"'),
        ("wait = -1", "must be 0 or more, not -1"),
        ("wait = nan", "finite"),
        ("wait = true", "not true"),
        ("fail_on = 'warn'", "must be 'error' or 'warning', not \"warn\""),
        ("exclude = ['a', 3]", "exclude: must be text in quotes, not 3"),
        ("exclude = ['src\\gen']", "write / instead"),
        ("[checkers.'tsc:a']\nenv = {CI = 1}", 'line 2: checkers."tsc:a".env.CI: must be text in quotes'),
        ("[checkers.a]\ncommand = []", "is empty"),
        ("[checkers.a]\ncommand = 'x \"y'", "never closed"),
        ("[checkers.a]\ncommand = 'x\u00a0y'", "no-break space"),
        ("[checkers.a]\ncwd = '../x'", "stay inside it"),
        ("[checkers.a]\nformat = 'gnu'", "line 1: checkers.a: says how to read"),
        ("[checkers.a]\ninclude = []", "empty `include`"),
        ("[checkers.a]\npattern = '('", "not a regular expression"),
        ("[checkers.a]\npattern = '.*'", "needs named groups"),
        ("[checkers.a]\npattern = '(?P<msg>.*)'", "did you mean `message`?"),
        ("[checkers.a]\ncommand = 'x'\nformat = 'gnu'\npattern = '(?P<file>.)'", "keep one"),
        ("wait =", "line 1: not valid TOML (Invalid value) in `wait =`; give the key a value"),
        ("wait = 30s", "write a plain number"),
        ("debounce = 0,5", "write a plain number"),
        ("fail_on = warning", "put text in quotes"),
        ("fail_on = “warning”", "use straight quotes"),
        ("wait = 1\nwait = 2", "line 2: not valid TOML"),
        ("[checkers.tsc:app]", "put the name in quotes"),
        ("[checkers.a]\nenabled = False", "write true or false"),
        ('[checkers.a]\npattern = "\\d"', "'single quotes'"),
        (b"exclude = ['caf\xe9']", "save it as UTF-8"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, content, said):
    message = complaint(tmp_path, content)
    assert message.startswith("lidar-harness.toml") and said in message


def test_all_mistakes_come_at_once_in_the_files_order(tmp_path):
    message = complaint(tmp_path, "wiat = 1\ndebounce = 'x'\n\n[checkers.a]\ntimeout = 0\n")
    assert [line.split(": ")[:2] for line in message.splitlines()] == [
        ["lidar-harness.toml, line 1", "wiat"],
        ["lidar-harness.toml, line 2", "debounce"],
        ["lidar-harness.toml, line 5", "checkers.a.timeout"],
    ]


def test_pyproject_is_read_only_where_there_is_no_file_of_ours(tmp_path):
    assert load(tmp_path, "[tool.lidar-harness]\nwait = 5\n", "pyproject.toml").wait == 5
    assert load(tmp_path, "").wait == 30


@pytest.mark.parametrize(
    "content",
    ["[tool.'lidar-harness']\nwait = 5", "[tool]\nlidar-harness = {wait = 5}", "tool.lidar-harness.wait = 5"],
)
def test_every_spelling_of_the_table_in_pyproject(tmp_path, content):
    assert load(tmp_path, content, "pyproject.toml").wait == 5


def test_mistakes_in_pyproject(tmp_path):
    message = complaint(tmp_path, "[project]\nname = 'x'\n[tool.lidar-harness]\nwiat = 1", "pyproject.toml")
    assert message.startswith("pyproject.toml, line 4: tool.lidar-harness.wiat")
    assert "[tool.lidar-harness]?" in complaint(tmp_path, "[tool.lidar_harness]\n", "pyproject.toml")


def test_a_broken_pyproject_with_no_table_of_ours_is_not_our_mistake(tmp_path):
    assert (
        load(tmp_path, 'dev = [\n  "lidar-harness",\n  "lidar-harness==1",\n', "pyproject.toml") == Config()
    )


def test_a_file_that_cannot_be_read_is_not_the_defaults(tmp_path):
    assert "can't be read" in complaint(tmp_path / "link", tmp_path / "nowhere")
    (tmp_path / "lidar-harness.toml").mkdir()
    with pytest.raises(ConfigError, match="must be a text file"):
        load_config(tmp_path)


def test_a_damaged_file_is_read_or_explained(tmp_path):
    outcomes = set()
    for content in garbled(EXAMPLE.encode()):
        try:
            outcomes.add(type(load(tmp_path, content)))
        except ConfigError as error:
            outcomes.add(ConfigError)
            assert str(error).startswith("lidar-harness.toml") and "\x1b" not in str(error)
    assert outcomes == {Config, ConfigError}


@pytest.mark.parametrize(
    ("exclude", "reported"),
    [
        (["*.txt", "!keep.txt"], "keep.txt gen/keep.txt gen/a.py"),
        (["!keep.txt", "*.txt"], "gen/a.py"),
        (["*.txt", "!gen"], "gen/a.py"),
        (["gen/", "!gen/keep.txt"], "a.txt keep.txt gen/keep.txt"),
        (["!keep.txt", "gen"], "a.txt keep.txt"),
        (["*", "!*/", "!*.py"], "gen/a.py"),
        (["*.txt", "!keep.txt", "/keep.txt"], "gen/keep.txt gen/a.py"),
    ],
)
def test_the_last_match_in_exclude_wins(exclude, reported):
    is_excluded = Config(exclude=exclude).is_excluded
    paths = ["a.txt", "keep.txt", "gen/keep.txt", "gen/a.py"]
    assert [path for path in paths if not is_excluded(path)] == reported.split()
