"""An edited source file that no checker read is named."""

import pytest

from support.asking import Asker, started
from support.hook_calls import PATIENT, Hooks
from support.marks import Marks
from support.projects import Folder


@pytest.fixture
def folder(projects):
    files = {"kept.rb": "1\n", "before.rb": "1\n", ".gitignore": "gen\n"}
    return Marks(projects, files, f'exclude = ["vendor"]\n{PATIENT}').folder


def test_it_is_named_for_as_long_as_it_holds_and_stops_no_convergence(folder):
    folder.write({"before.rb": "uncommitted\n"})
    asker = started(folder)
    quiet = {
        "notes.md": "",
        "data.json": "{}",
        "gen/a.rb": "",
        "vendor/b.rb": "",
        "before.rb": "uncommitted\n",
    }
    folder.write(quiet | {"kept.rb": "2\n", "new.sh": ""})
    for step in (lambda: None, folder.commit, asker.kill_daemon):
        step()
        answer = asker.pgo()
        assert answer["converged"] and "kept.rb, new.sh." in answer["message"]
    assert asker.ask("list")["unchecked"] == ["kept.rb", "new.sh"]
    folder.write({"new.sh": None})
    assert asker.ask("list")["unchecked"] == ["kept.rb"]
    asker.ask("reset")
    assert "kept.rb" not in asker.pgo()["message"]


def test_an_edit_that_is_undone_is_not_named(folder):
    asker = started(folder)
    folder.write({"kept.rb": "2\n"})
    assert "kept.rb" in asker.pgo()["message"]
    folder.write({"kept.rb": "1\n"})
    assert "kept.rb" not in asker.pgo()["message"]


@pytest.mark.parametrize("count", [1, 150])
def test_what_a_pull_brings_is_not_the_sessions_change(folder, count):
    upstream = Folder(folder.root.with_name("upstream"))
    folder.git("clone", "--quiet", ".", upstream.root)
    upstream.git("config", "user.name", "Upstream")
    upstream.git("config", "user.email", "upstream@example.invalid")
    upstream.write({f"theirs{n}.rb": "" for n in range(count)}).commit()
    asker = started(folder)
    folder.write({"kept.rb": "2\n"}).git("pull", "--quiet", upstream.root, "main")
    assert asker.ask("list")["unchecked"] == ["kept.rb"]


def test_a_first_question_names_uncommitted_work_in_one_short_sentence(folder):
    folder.write({f"many/file{n}.rb": "" for n in range(500)})
    asker = Asker(folder)
    message = asker.pgo()["message"]
    assert "and 497 more" in message and len(message) < 200
    assert asker.ask("list")["unchecked"][-1].endswith("more")


def test_hooks_name_it_once_and_refuse_no_stop(folder):
    agent = Hooks(folder).ready()
    assert "kept.rb" in agent.write("kept.rb", "2\n")
    assert agent.write("kept.rb", "3\n") == ""
    assert agent.stop() == {}
