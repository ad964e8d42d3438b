import pytest

from lidar_engine.review.catalogue import RULES
from lidar_engine.review.rulebook import MESSAGES, TEST, rules_for
from lidar_engine.source.syntax import LANGUAGES, parse
from support.projects import Folder
from support.review_cases import HARMLESS, faults, framed
from support.reviewing import places, private_key, token


@pytest.mark.parametrize(("rule", "extension", "snippet"), faults(), ids=lambda value: value[:12])
def test_a_fault_is_found_once_and_placed(tmp_path, review, rule, extension, snippet):
    text, line = framed(extension, snippet)
    project = Folder(tmp_path / "p").write({f"app.{extension}": text})
    assert places(review(project)) == [(rule, f"app.{extension}", line)]


@pytest.mark.parametrize(
    ("extension", "snippet"),
    [(ext, code) for ext, codes in HARMLESS.items() for code in codes],
    ids=lambda v: v[:20],
)
def test_a_look_alike_is_left_alone(tmp_path, review, extension, snippet):
    project = Folder(tmp_path / "p").write({f"app.{extension}": framed(extension, snippet)[0]})
    assert places(review(project)) == []


@pytest.mark.parametrize("extension", ["ts", "tsx", "js", "py", "go", "rs", "java"])
def test_every_rule_compiles_and_has_an_id(extension):
    tree = parse(f"a.{extension}", "")
    assert tree.language in LANGUAGES
    for rule in rules_for(tree.language):
        assert rule.id == TEST or (rule.id in RULES and rule.id in MESSAGES)
        assert tree.root.find_all(rule.config) == []


def test_the_script_of_a_component_is_read_in_place(tmp_path, review):
    page = '<template>\n  <p>eval(é)</p>\n</template>\n<script setup lang="ts">\neval(code);\n</script>\n'
    assert places(review(Folder(tmp_path / "p").write({"A.vue": page}))) == [("eval", "A.vue", 5)]


def test_tests_may_do_dangerous_things_but_not_hold_real_secrets(tmp_path, review):
    text = f'def test_a(x):\n    eval(x)\n    password = "hunter22"\n    api_key = "{token()}"\n'
    project = Folder(tmp_path / "p").write({"tests/test_a.py": text})
    assert places(review(project)) == [("secret", "tests/test_a.py", 4)]


def test_a_key_header_before_prose_is_no_key(tmp_path, review):
    header = private_key().partition("\n")[0]
    encrypted = private_key().replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n\n", 1)
    files = {"notes.txt": f"{header}\n" + "a: b: c :d\n" * 40 + "  \n" * 50, "key.pem": encrypted}
    assert places(review(Folder(tmp_path / "p").write(files))) == [("private-key", "key.pem", 1)]
