"""Sub-genres, codes, languages, known facts, confidence, photos and covers, on the shipped weights. The texts are model-written."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from imagine import Book
from imagine.books.images import encode_image, open_cover
from imagine.books.samples import example_books, sample_books
from imagine.evaluation.inspection import Inspection
from imagine.features.encoders import Encoders
from imagine.inference.explanation import explain_route
from imagine.inference.known_facts import stated_audience
from imagine.inference.prediction import WRONG_COVER

SPACE, CRIME, COOKING, ROMANCE, *_ = example_books()
EPIC = Book(
    title="The Throne of Ash and Iron",
    blurb="In the first volume of this epic fantasy, three kingdoms march to war, an exiled mage seeks the last dragon, "
    "and an ancient dark god stirs beneath the mountains of a vast and crumbling empire.",
)
FOREIGN = {
    "pl": (
        "Kuchnia polska. Ponad 500 sprawdzonych przepisów na tradycyjne dania: zupy, pierogi, bigos, mięsa i ciasta. "
        "Każdy przepis zawiera listę składników, czas przygotowania oraz praktyczne porady.",
        "Cookbooks",
    ),
    "de": ("Kommissar Brandt findet eine Leiche im Hafen und jagt einen Serienmörder durch Hamburg.", "Mystery"),
    "zh": ("银河帝国即将崩溃，一支星际舰队穿越虫洞，与外星文明和人工智能展开最后的战争。", "Sci-Fi"),
    "ja": ("毎日のおかずとお弁当のレシピ集。煮物、焼き魚、味噌汁の作り方を写真でわかりやすく紹介します。", "Cookbooks"),
}


def codes(answer, scheme):
    return [subject["codes"][scheme] for subject in answer["subjects"] if scheme in subject["codes"]]


def test_the_code_of_a_sub_genre_depends_on_the_audience(model):
    adult, teenage = model.predict([replace(EPIC, audience="adult"), replace(EPIC, audience="young adult")])
    assert ["fiction", "Sci-Fi & Fantasy", "Epic Fantasy"] in [subject["path"] for subject in adult["subjects"]]
    assert "FIC009020" in codes(adult, "bisac") and "FMB" in codes(adult, "thema")
    assert "YAF019030" in codes(teenage, "bisac") and all(code.startswith("YAF") for code in codes(teenage, "bisac"))
    assert adult["confidence"] == adult["subjects"][0]["score"]


def test_a_minimum_score_changes_only_the_subjects_and_falls_back_to_parents(model):
    output = model.score(sample_books())
    for plain, strict in zip(output.predictions(), output.predictions(0.9), strict=True):
        assert plain["subjects"] and strict | {"subjects": 0, "confidence": 0} == plain | {
            "subjects": 0,
            "confidence": 0,
        }
        for subject in strict["subjects"]:
            assert subject["score"] >= 0.9 and len(subject["path"]) > 1
            assert any(other["path"][: len(subject["path"])] == subject["path"] for other in plain["subjects"])
    assert {len(subject["path"]) for answer in output.predictions(0.9) for subject in answer["subjects"]} == {2, 3}
    assert {(len(answer["subjects"]), answer["confidence"]) for answer in output.predictions(1)} == {(0, 0)}


@pytest.mark.parametrize("language", FOREIGN)
def test_another_language_is_understood_and_is_not_junk(model, language):
    output = model.score_one(Book(blurb=FOREIGN[language][0]))
    [answer] = output.predictions()
    assert answer["language"] == language and output.inputs.informative[0, 1]
    best_two = sorted(answer["scores"], key=answer["scores"].get)[-2:]
    assert any(genre.startswith(FOREIGN[language][1]) for genre in best_two)


def test_known_facts_are_respected(model):
    erotic = Book(blurb="An explicit erotic novel of a first summer at college. Adults only, 18+.")
    workbook = Book(title="Year 5 Maths Workbook", blurb="Practice in fractions and times tables.")
    adult, child, told = model.predict([erotic, workbook, replace(CRIME, known_category="Non-fiction")])
    assert "Teen & Young Adult" not in adult["genres"] and "Children's Books" in child["genres"]
    assert (told["category"], told["category_score"]) == ("non-fiction", 1)
    assert stated_audience("A level Pure Mathematics Year 1 Textbook") == ""


def test_what_says_nothing_has_a_low_confidence(model):
    for answer in model.predict(
        [Book(cover=encode_image(Image.new("RGB", (300, 450), "white"))), Book(title="hello world")]
    ):
        assert answer["uncertain"] and answer["confidence"] < 0.6


def test_a_book_is_found_in_a_photo_and_a_flat_cover_is_left_whole(model):
    grain = np.random.default_rng(0).integers(90, 150, (60, 3, 1)) * np.array([1, 0.7, 0.45])
    photo = Image.fromarray(grain.astype(np.uint8)).resize((800, 600))
    book = (
        open_cover(COOKING.cover).resize((190, 280)).convert("RGBA").rotate(12, Image.Resampling.BICUBIC, expand=True)
    )
    photo.paste(book, (380, 150), book)
    output = model.score([Book(cover=encode_image(photo)), Book(cover=COOKING.cover)])
    corners, flat = output.inputs.cover_corners * (800, 600)
    assert [*corners.min(0), *corners.max(0)] == pytest.approx([380, 150, 380 + book.width, 150 + book.height], abs=20)
    assert not flat.any() and output.genres(0, output.route[0])[0].startswith("Cookbooks")


def test_another_books_cover_is_noticed_and_the_own_is_not(model):
    wrong, own = model.predict([replace(CRIME, cover=COOKING.cover), CRIME], read_all=True)
    assert (wrong["branch"], wrong["warning"], "warning" in own) == ("textual", WRONG_COVER, False)


def test_a_cover_is_read_only_when_the_text_is_in_doubt_and_the_answer_is_the_same_everywhere(model, monkeypatch):
    books, read, covers = [*sample_books()[:8], CRIME, replace(COOKING, blurb="", title="At Home")], [], Encoders.covers
    monkeypatch.setattr(
        Encoders, "covers", lambda self, given, *rest: read.extend(filter(None, given)) or covers(self, given, *rest)
    )
    together = model.predict(books)
    skipped = [answer.get("cover_skipped", False) for answer in together]
    assert (
        any(skipped)
        and not skipped[-1]
        and read == [b.cover for b, skip in zip(books, skipped, strict=True) if not skip]
    )
    shown = model.score(books)
    for book, in_table, on_page in zip(books, together, shown.predictions(), strict=True):
        for other in (on_page, model.predict_one(book)):
            assert other["scores"] == pytest.approx(in_table["scores"], abs=2e-4)
            assert (other["genres"], other["branch"]) == (in_table["genres"], in_table["branch"])
    first = skipped.index(True)
    assert "not needed" in explain_route(shown[[first]]) and shown.allowed[first].all()
    assert not any("cover_skipped" in answer for answer in model.predict(books, read_all=True))
    assert "not a readable image" in model.predict_one(replace(books[first], cover=b"text"))["warning"]
    cost = Inspection(labelled := [book for book in sample_books() if book.blurb], model.score(labelled)).views["cost"]
    assert (cost[0]["covers_read"], cost[-1]["covers_read"], sum(row["default"] for row in cost)) == (0, 100, 1)
