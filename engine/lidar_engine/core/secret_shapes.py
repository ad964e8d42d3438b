"""What a secret looks like: by its own form, or by the name that it is assigned to."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

NameKind = Literal["password", "key", "vague"]

# Each letter, then those that commonly follow it: nine in ten of the pairs in Python's standard library.
_FOLLOWERS = (
    "abcdgiklmnprstuvy baeijlou caehiklortu dadeiorsu eacdefglmnprstvwxy faefiloru geinrs haeio "
    "iabcdefglmnoprstvz ke ladefilostuy mabeiopsu nacdefgiknostuv obcdlmnoprstuvw paeiloprtuy qu "
    "racdegimnorstuy sacehilopstuy tacehiloprstuy ubceilmnprst vaei waehior xpt yps ze"
)
_COMMON_PAIRS = frozenset(group[0] + letter for group in _FOLLOWERS.split() for letter in group[1:])

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TOKEN_ALPHABET = re.compile(r"[\w+/=.~:-]+", re.ASCII)
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|placeholder|change.?(?:me|it|this)|replace|redacted|insert|not.?a.?real|x{5}|0{8}"
    r"|(?<![a-z0-9])(?:your|my|fake|mock|todo|tbd|here|foo|bar|xxx+|some|invalid|wrong)(?![a-z0-9$@!])"
    r"|^(?:your|fake|test)|\*{3}|\.{3}|…|•|<[\w .:-]+>|\$\{|\$\(|\{\{|#\{|%\(|%[sdv]\b|\{[\w.]*\}|^%\w+%$"
    r"|^\$[A-Z_a-z]\w*$|^@[\w.-]+@$|^__\w+__$|^\[.*\]$|^ENC[\[(]|^\{cipher\}|^(?:op|vault|env|file|ref\+\w+):",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(
    r"\w://|^(?:\.{0,2}|~)/[\w.-]+/|^/[a-z_-]+$|\.(?:pem|key|json|txt|ya?ml|p12|jks|html?|[jt]sx?|py)$|^[au]rn:"
    r"|^\$(?:2[aby]?|argon2\w*|[156y]|apr1|pbkdf2[\w-]*|scrypt)\$|^(?:pbkdf2_|sha\d+[-:$]|md5\$)|^pk_(?:live|test)_"
    r"|^0x[0-9a-fA-F]{40}$|^phc_|^[\w.+-]+@[\w-]+\.[a-z]{2,}$"
)
_NO_PASSWORD = re.compile(
    r"(?i:^(?:u?int|float|base|bytes|utf|sha|md|argon|pbkdf)-?\d+[a-z]*$|^(?:new|old)?.?pass(?:word|wd)?.?\d?$)"
    r"|^[A-Z]+(?:_[A-Z0-9]+)+$|^[#.:@-]{1,2}[A-Za-z_-]+\d?$|^\^|\\[dwsux]|\[[\w-]+[\]=]|^[\w.]+\(.*\)$|\(\?"
    r"|^[A-Za-z_]\w*(?:\.\w+)+$|^[\d.:/-]+$"
)

_PASSWORD_WORDS = frozenset({"password", "passwd", "passphrase", "pwd", "pass", "pgpassword", "pw"})
_KEY_WORDS = frozenset(
    {"secret", "apikey", "secretkey", "accesskey", "privatekey", "authtoken", "apitoken", "accesstoken"}
)
_VAGUE_WORDS = frozenset({"token", "credential", "credentials", "authorization", "auth"})
_KEY_OWNERS = frozenset(
    _WORDS.findall("api secret private access auth signing encryption master license app account service")
) | {"client", "admin", "hmac", "jwt", "aes", "subscription", "consumer", "webhook", "deploy", "role"}
_NOT_SECRET_OWNERS = frozenset(
    _WORDS.findall("public pub publishable page next continuation sync client idempotency cancel csrf site")
) | {"cache", "partition", "sort", "primary", "object", "row", "storage", "gpg", "search", "hashed"}
_TRAILERS = frozenset({"prod", "production", "live", "dev", "staging", "value", "base", "v", "str", "hex"})

# Tokens that name their issuer. The scanner knows many more, but takes seconds to load.
ISSUED = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}"
    r"|glpat-[\w-]{20,}|xox[abeprs]-[0-9][\w-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|sk-[\w-]{32,}"
    r"|AIza[\w-]{35}|(?:npm|hf|whsec)_[A-Za-z0-9]{30,}|pypi-[\w-]{50,}|SG\.[\w-]{20,}\.[\w-]{20,}"
    r"|(?<![_-])eyJ[\w-]{10,}+\.eyJ[\w-]{10,}\.[\w-]{10,})",
    re.ASCII,
)
_URL_PASSWORD = re.compile(
    r"://(?P<user>[^\s:/@'\"`]{0,100}):(?P<value>[^\s/'\"`]{1,200})@(?P<host>[\w.$\[{-]+)"
)
# The address that Go's MySQL driver takes has no scheme.
_DSN_PASSWORD = re.compile(
    r"\b(?P<user>[\w.-]{1,40}):(?P<value>[^\s'\"`]{1,200})@(?:tcp|unix)\((?P<host>[^)\s]*)"
)
# Pairs that `;`, `&` or spaces part, as ADO.NET, ODBC, JDBC and libpq take them.
_IN_A_CONNECTION = re.compile(
    r"(?:^|(?<=[;?&\s\"'`]))(?:password|pwd|accountkey|sharedaccesskey)=(?P<value>[^;&\s\"'`\\]{4,200})",
    re.IGNORECASE,
)
_CONNECTION = re.compile(
    r"jdbc:|://(?:(?!://)\S)*[?&;]\w+="
    r"|(?:^|[;\s\"'`=])(?:server|data source|host|driver|dsn|database|dbname|uid|user id"
    r"|accountname|endpoint)=[^,()\s\"']",
    re.IGNORECASE,
)
PRIVATE_KEY_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
# For lower-cased text: a case-blind search is many times slower.
_NAME_HINT = re.compile("pass|pw|secret|key|token|credential|auth")

_NAME_END = re.compile(r"[\w.-]{0,40}")
_NAME_START = re.compile(r"[\w.-]{0,60}")
_OPERATOR = (
    r"(?:[\"'`]\]?)?[?!]?[ \t]*"
    r"(?::[ \t]*[\w&'.\[\]<>|? ]{1,40}?=|(?:string|\[\]byte)[ \t]*=|:=|=>|[!=]==?|\?\?=?|\|\|=?|[:=])"
)
_LITERAL = (
    r"(?:(?:new )?(?:(?:\w+\.)?String(?:::from)?|\[\]byte|Some|Secret\w*(?:::new)?|Buffer\.from)\()?"
    r"(?:[bru]|r#)?"
    r"(?P<quote>[\"'`])(?P<value>(?:(?!(?P=quote))[^\n]){4,4096})(?P=quote)"
)
_QUOTED = re.compile(rf"{_OPERATOR}(?: \(\n)?\s{{0,40}}{_LITERAL}")
# setPassword("..."), and the fallback in getenv("PASSWORD", "...").
_ARGUMENT = re.compile(rf"(?:(?P<call>\()|[\"'](?:,|[\])][ \t]*(?:\?\?|\|\||or)))[ \t]*{_LITERAL}")
_SETTER = re.compile(r"(?:^|\.)(?:[sS]et|[wW]ith)|\.[a-z]+$")
_KEYED_CALL = re.compile(
    r"(?i)(?:env|get|put|set|add|insert|header|config|define|append)\w{0,60}+[(\[]\s*[\"']$"
)
_BARE = re.compile(r"[\"']?[ \t]*[:=][ \t]*(?:Bearer |Basic )?(?P<value>[^\s\"'`;]{4,4096})")
_ELEMENT = re.compile(r">(?P<value>[^\s<]{4,4096})</")
# Kubernetes gives a variable's name on one line and its value on the next.
_NEXT_LINE = re.compile(r"[\"']?\n *value: *[\"']?(?P<value>[^\s\"']{4,4096})")
# Calls that take a secret after another argument, with no name beside it.
_POSITIONAL = re.compile(
    r"(?P<name>jwt\.(?:sign|verify|encode|decode)|createHmac|login|BasicAuth|basic_auth|getConnection|auth=)"
    rf"\((?:[^(),\n]{{1,120}},){{1,2}} *(?:Some\()?{_LITERAL}(?=\)|, *(?:\{{|algorithm))"
)
_SCHEME = re.compile(r"(?:Bearer|Basic|[Tt]oken) +")


@dataclass(frozen=True, slots=True)
class Assignment:
    """A literal given to a name that suggests a secret. `start` is the value's offset."""

    name: str
    kind: NameKind
    value: str
    start: int
    form: Literal["quoted", "argument", "bare"]


def is_placeholder(value: str) -> bool:
    return bool(_PLACEHOLDER.search(value))


def looks_random(value: str, shortest: int = 16) -> bool:
    """Whether a generator made it: it reads as neither words, a counting sequence nor a repeat."""
    if len(value) < shortest or not _TOKEN_ALPHABET.fullmatch(value):
        return False
    value = value[:200]
    pairs = [(a, b) for a, b in pairwise(value) if a.isalnum() and b.isalnum()]
    if len(set(value)) < 8 or len(set(pairs)) < min(len(value), 80) / 2 or not re.search("[A-Za-z]", value):
        return False
    counting = sum(ord(b) - ord(a) == 1 for a, b in pairs)
    spoken = sum(not (a.islower() and b.isupper()) and (a + b).lower() in _COMMON_PAIRS for a, b in pairs)
    return counting < 0.4 * len(pairs) and spoken < 0.42 * len(pairs)


def looks_like_password(value: str) -> bool:
    """Letters with digits or symbols, and no label, selector, pattern or reference."""
    if not 6 <= len(value) <= 128 or not value.isascii() or " " in value or _NO_PASSWORD.search(value):
        return False
    return bool(re.search("[A-Za-z]", value) and re.search(r"[0-9]|[!@#$%^&*].|[!#]$", value))


def could_be_secret(value: str) -> bool:
    return not is_placeholder(value) and not _NO_SECRET.search(value)


def kind_of_name(name: str) -> NameKind | None:
    """By its last word: `db_password` holds a secret, `password_field` does not."""
    words = [word.lower() for word in _WORDS.findall(name)]
    while len(words) > 1 and words[-1] in _TRAILERS:
        words.pop()
    owner, last = ["", "", *words][-2:]
    if last in _PASSWORD_WORDS:
        return None if owner in ("hashed", "encrypted") else "password"
    if last in _KEY_WORDS or (last == "key" and owner in _KEY_OWNERS):
        return None if "public" in words else "key"
    if owner in _NOT_SECRET_OWNERS or "public" in words:
        return None
    # STRIPE_KEY is a setting, where `stripe_key` may as well be a map's.
    return "vague" if last in _VAGUE_WORDS or (last == "key" and owner and name.isupper()) else None


def url_passwords(text: str) -> Iterator[re.Match[str]]:
    """Matches with a `user`, a `value` and a `host`."""
    if "@" in text:
        yield from _URL_PASSWORD.finditer(text)
        if "@tcp(" in text or "@unix(" in text:
            yield from _DSN_PASSWORD.finditer(text)


def connection_passwords(text: str) -> Iterator[re.Match[str]]:
    """Matches with a `value`."""
    for found in _IN_A_CONNECTION.finditer(text) if "=" in text else ():
        above = text[max(found.start() - 300, 0) : found.start()].rpartition("\n")[2]
        line = above + text[found.start() : found.end() + 300].partition("\n")[0]
        # After a comma it is a keyword argument.
        if _CONNECTION.search(line) and not above.rstrip().endswith(","):
            yield found


def assignments(text: str) -> Iterator[Assignment]:
    yield from _named(text)
    for call in _POSITIONAL.finditer(text):
        yield Assignment(call["name"].rstrip("="), "password", call["value"], call.start("value"), "argument")


def _named(text: str) -> Iterator[Assignment]:
    lowered = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    position = 0
    while hint := _NAME_HINT.search(lowered, position):
        head = _NAME_START.match(text[max(0, hint.start() - 60) : hint.start()][::-1])
        tail = _NAME_END.match(text, hint.end())
        assert head and tail
        position = tail.end()
        literal = _QUOTED.match(text, position) or _ARGUMENT.match(text, position)
        found = literal or _BARE.match(text, position) or _ELEMENT.match(text, position)
        found = found or _NEXT_LINE.match(text, position)
        start = hint.start() - head.end()
        name = text[start:position].lstrip("-.")
        # A lone `key` is most often a map's, unless it is a variable and its value no mere hash.
        is_variable = literal and name.lower() == "key" and "=" in text[position : literal.start("quote")]
        vague: NameKind | None = (
            "vague" if literal and is_variable and not literal["value"].islower() else None
        )
        if not found or not (kind := kind_of_name(name) or vague):
            continue
        scheme = _SCHEME.match(found["value"])
        skip = scheme.end() if scheme else 0
        form: Literal["quoted", "argument", "bare"] = "quoted" if literal else "bare"
        lead_in = text[max(0, start - 60) : start]
        if found.re is _ARGUMENT:
            # `has_password("users2")` asks about something; only a setter is handed the secret.
            if not (_SETTER.search(name) if found["call"] else _KEYED_CALL.search(lead_in)):
                continue
            form = "argument"
        elif lead_in.endswith(('? "', "? '")):
            continue  # `hidden ? "password" : "text"`
        yield Assignment(name, kind, found["value"][skip:], found.start("value") + skip, form)
