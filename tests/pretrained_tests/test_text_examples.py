"""The two examples on texts, with the real model."""

import pytest

from tests.test_examples import EXAMPLES, run

pytestmark = pytest.mark.slow

TRAIN = """text,intent
I lost my card,card
"My card is gone, I think",card
When will the transfer arrive?,transfer
The money I sent has not arrived,transfer
"""
TEST = "text,intent\nWhere is the payment I wired?,transfer\nSomebody stole my card,card\n"


def test_the_search_finds_a_line_that_shares_no_word_with_the_question(tmp_path):
    result = run(tmp_path, "-m", "bridge", "run", EXAMPLES / "semantic_search.cs")
    assert result.returncode == 0, result.stderr
    assert "If your card goes missing" in result.stdout.splitlines()[0]


def test_the_intent_classifier_learns_from_two_texts_a_class(tmp_path):
    (tmp_path / "train.csv").write_text(TRAIN)
    (tmp_path / "test.csv").write_text(TEST)
    result = run(tmp_path, "-m", "bridge", "run", EXAMPLES / "intents.cs", "train.csv", "test.csv")
    assert result.returncode == 0, result.stderr
    assert "frozen test accuracy: 1.0000" in result.stdout
