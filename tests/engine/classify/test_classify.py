"""The classifier judges intent, and says complex when it is unsure."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lidar_engine.classify import classify
from support.prompts import labelled

QUESTIONS = [prompt for prompt, label in labelled("tuning") if label == "simple" and "\n" not in prompt]


def test_every_prompt_that_the_rules_were_tuned_on():
    assert [(prompt, label) for prompt, label in labelled("tuning") if classify(prompt) != label] == []


@pytest.mark.parametrize(("label", "floor"), [("complex", 0.95), ("simple", 0.90)])
def test_held_out_accuracy(label, floor):
    answers = [classify(prompt) for prompt, given in labelled("held_out") if given == label]
    assert answers.count(label) / len(answers) >= floor


def test_the_parts_share_no_prompt():
    assert not {prompt for prompt, _ in labelled("tuning")} & {prompt for prompt, _ in labelled("held_out")}


@pytest.mark.parametrize("order", ["Then rename it.", "Dockerize the app", "顺便把它删掉"])
def test_no_question_hides_an_order_beside_it(order):
    messages = [f"{a}\n{b}" for question in QUESTIONS for a, b in ((question, order), (order, question))]
    assert [message for message in messages if classify(message) == "simple"] == []


@pytest.mark.parametrize("message", ["", " \n", "?", "👍", "\0\ud800", "What is this? " * 100_000])
def test_what_says_nothing_or_is_too_long_to_read_is_complex(message):
    assert classify(message) == "complex"


def test_a_fenced_paste_is_not_read_as_orders_but_what_follows_it_is():
    paste = "What does this do?\n```sh\n" + "remove the file and fix it\n" * 500 + "```\n"
    assert (classify(paste), classify(paste + "Make it faster.")) == ("simple", "complex")


@given(st.text())
def test_any_text_before_an_order_leaves_it_complex(text):
    assert classify(f"{text.replace('`', '')}\nFix the bug.") == "complex"
