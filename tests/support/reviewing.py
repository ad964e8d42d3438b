"""Made-up secrets, and snippets that each rule of the review must find or must leave alone."""

import base64
import random
import string

from support.toolchains import CACHE

# Compiling the scanner's rules takes seconds, and each test has a state folder of its own.
SCANNER_CACHE = {"KF_RULE_CACHE_DIR": str(CACHE / "secret-rules")}
BASE62 = string.ascii_letters + string.digits


def token(length=36, alphabet=BASE62, seed=0):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def password(seed=0):
    pick = random.Random(seed)
    return (
        pick.choice(["Winter", "tr0ub", "Maple", "h4rbor"])
        + pick.choice("!#@&")
        + str(pick.randrange(100, 9999))
    )


def private_key(seed=0, line_end="\n"):
    body = base64.b64encode(random.Random(seed).randbytes(240)).decode()
    lines = [body[start : start + 64] for start in range(0, len(body), 64)]
    edge = "-----{} RSA PRIVATE " + "KEY-----"
    return line_end.join([edge.format("BEGIN"), *lines, edge.format("END")])


def conflict(ours="ours", theirs="theirs"):
    return f"{'<' * 7} HEAD\n{ours}\n{'=' * 7}\n{theirs}\n{'>' * 7} other\n"


def places(review):
    return [(finding.rule, finding.file, finding.line) for finding in review.findings]
