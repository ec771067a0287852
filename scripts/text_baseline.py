"""Scores what can be answered without looking at a picture.

    worldflow export questions --data DATA --split train --out TRAIN
    worldflow export questions --data DATA --split test --out TEST
    python scripts/text_baseline.py TRAIN TEST

Needs scikit-learn. Each task gets a logistic regression of its own on the question's word 1- to 3-grams, so the
baseline is told the task. A prediction is right if it is the canonical answer. To count equivalent answers and tied
orders too, pass `--predictions FILE` and give that file to `worldflow eval --predictions`.
"""

import argparse
import json
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

# The default pattern would drop one-character words, and those are the labels and numbers.
WORD = r"\w+"
COUNT = re.compile(r"exactly \d+|at least \d+|cannot be determined")
# An answer rarer than this cannot be learned, and each class costs time.
MIN_EXAMPLES = 5


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str


def read(folder: Path, limit: int | None = None) -> dict[str, list[Question]]:
    """The questions of an export by task, or a seeded sample of `limit` of them."""
    lines = (folder / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    if limit is not None and len(lines) > limit:
        lines = random.Random(0).sample(lines, limit)
    tasks = defaultdict(list)
    for row in map(json.loads, lines):
        tasks[row["task"]].append(Question(row["id"], row["question"], row["answer"]))
    return dict(tasks)


def predict(train: list[Question], asked: list[Question]) -> list[str]:
    answers = Counter(question.answer for question in train)
    train = [question for question in train if answers[question.answer] >= MIN_EXAMPLES]
    if len({question.answer for question in train}) < 2:
        return [max(answers, key=answers.__getitem__, default="")] * len(asked)
    ngrams = CountVectorizer(token_pattern=WORD, ngram_range=(1, 3), min_df=2)
    features = ngrams.fit_transform(question.text for question in train)
    model = LogisticRegression(max_iter=1000).fit(features, [question.answer for question in train])
    return [str(answer) for answer in model.predict(ngrams.transform(question.text for question in asked))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train", type=Path, help="the export to fit on")
    parser.add_argument("test", type=Path, help="the export to score")
    parser.add_argument("--fit", type=int, default=50_000, help="training questions to fit on")
    parser.add_argument("--predictions", type=Path, help="a file for the regression's answers")
    arguments = parser.parse_args()
    try:
        train, test = read(arguments.train, arguments.fit), read(arguments.test)
    except OSError as error:
        parser.error(f"{error}; give two folders from `worldflow export questions`")
    if not test:
        parser.error(f"{arguments.test} has no questions")

    print(f"fitted on {sum(map(len, train.values()))} questions\n{'task':<20}{'n':>6}{'commonest':>11}{'n-grams':>9}")
    totals: Counter[str] = Counter()
    rows = []
    for task, asked in sorted(test.items()):
        guesses = list(zip(asked, predict(train.get(task, []), asked), strict=True))
        rows += [{"id": question.id, "answer": guess} for question, guess in guesses]
        scores = Counter(
            n=len(asked),
            commonest=max(Counter(question.answer for question in asked).values()),
            ngrams=sum(question.answer == guess for question, guess in guesses),
        )
        print_scores(task, scores)
        totals += scores
    print_scores("overall", totals)

    counts = [question.answer for question in test.get("maximal_answer", []) if COUNT.fullmatch(question.answer)]
    exact = sum(answer.startswith("exactly") for answer in counts)
    print(f"exact counts: {exact} of {len(counts)} asked, {exact / max(len(counts), 1):.1%}")
    if arguments.predictions:
        arguments.predictions.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def print_scores(name: str, scores: Counter[str]) -> None:
    print(f"{name:<20}{scores['n']:>6}{scores['commonest'] / scores['n']:>11.1%}{scores['ngrams'] / scores['n']:>9.1%}")


if __name__ == "__main__":
    main()
