import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.core import given_secrets
from lidar_engine.core.masking import MASK, mask
from support.review_cases import secrets
from support.reviewing import password, private_key, token

KEY, WORD = token(), password()


@pytest.mark.parametrize(
    "text",
    [
        "Type 'string' is not assignable to type 'number'.",
        "Property 'password' is missing in type '{ token: string; apiKey: Uint8Array; }'.",
        "Type '{ password: Uint8Array; secret: Base64String }' has no call signatures.",
        "No name 'useSyncExternalStoreWithSelectorDevelopment'. Did you mean 'XMLHttpRequestEventMap'?",
        "No declaration file for '/srv/app/node_modules/.pnpm/a@1.2.3_b7x9k2m4q8w1z5c3v6n0/x.js'.",
        'Argument "password" to "connect" has incompatible type "None"; expected "str"',
        "src/auth/token.ts:12:7 TS2322 at commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "def login(password: str, token: Optional[str] = None) -> Response:",
        'const kind = hidden ? "password" : "text";',
        "const password = request.body.password;",
        "see https://example.com:8080/docs@v2 and git@example.com:a/b.git",
        "Cannot find module '@scope/components/DataGrid/V2ToolbarX11' or its type declarations.",
    ],
)
def test_ordinary_text_stays_whole(text):
    assert mask(text) == text


@pytest.mark.parametrize("snippet", [snippet for _, _, snippet in secrets()], ids=range(len(secrets())))
def test_what_the_review_reports_is_masked(snippet):
    shown = mask(snippet.replace("»", ""))
    assert MASK in shown
    assert KEY[:12] not in shown
    assert WORD not in shown
    assert mask(shown) == shown


@pytest.mark.parametrize("quoted", [KEY, KEY[:9] + "...", KEY[:5] + "…", f"{KEY[:10]}...{KEY[-10:]}"])
def test_a_message_that_quotes_the_flagged_line(quoted):
    message = f"Type '\"{quoted}\"' is not assignable to type 'number'."
    shown = mask(message, f'const apiKey: number = "{KEY}";')
    assert KEY[:5] not in shown
    assert KEY[-10:] not in shown
    assert shown.endswith("is not assignable to type 'number'.")


def test_only_the_line_shows_that_a_word_is_a_password():
    message = "Literal['opensesame'] is no int"
    assert mask(message, 'mode: int = "opensesame"') == message
    assert mask(message, 'password: int = "opensesame"') == f"Literal['{MASK}'] is no int"


def test_each_line_of_a_private_key():
    for line in private_key().split("\n")[1:-1]:
        assert line[:20] not in mask(line)


@given(st.text(alphabet="pasword_key=:'\"@/ \nİé1A", max_size=60), st.text(max_size=40))
def test_a_named_key_is_hidden_whatever_surrounds_it(before, after):
    assert KEY not in mask(f'{before} apiKey = "{KEY}" {after}', after)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("GITHUB_TOKEN", KEY, f"assert '{KEY[:12]}...{KEY[-5:]}' == 'other'"),
        ("DB_PASSWORD", "correct horse battery", "refused: correct horse battery"),
        ("DATABASE_URL", f"postgres://shop:{WORD}@db/shop", f"bad login {WORD}"),
    ],
)
def test_a_secret_that_a_child_was_given_is_masked_whole_or_in_part(monkeypatch, name, value, said):
    monkeypatch.setattr(given_secrets, "_given", frozenset())
    assert mask(said) == said or name == "GITHUB_TOKEN"
    given_secrets.note_given({name: value, "PWD": "/srv/shop/checkout", "DB_USER": "refused"})
    rest = mask(said).replace(MASK, "")
    assert rest in ("assert '...' == 'other'", "refused: ", "bad login "), mask(said)
    assert mask("in /srv/shop/checkout") == "in /srv/shop/checkout"
