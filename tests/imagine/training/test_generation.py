"""Generative augmentation, with tiny models of random weights, or a stand-in that swaps words."""

import json
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from annotation.jobs.snapshot import Snapshot
from annotation.projects.directory import create_project
from imagine import Book
from imagine.books.book_file import BookFile, labelled_books
from imagine.books.images import open_cover
from imagine.books.samples import example_books, sample_books
from imagine.taxonomies.taxonomy import Labels
from imagine.training.corpus import Split, folds_of, held_out_for_gate
from imagine.training.generation import augment as generation
from imagine.training.generation.paraphrasing import Paraphraser
from imagine.training.generation.planning import plan
from imagine.training.generation.subject_check import LOST_SUBJECT, REPEATED, SubjectCheck
from tests.support.team import add_books
from tests.support.tiny import small_taxonomy, table

BOOKS = [replace(book, cover=None) for book in sample_books()]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "book", "cover", *(f"word{n}" for n in range(50))]


def tokenizer(**options):
    return transformers.BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)}, **options)


def reworded(blurb, seed):
    words, rng = blurb.split(), random.Random(seed)
    return " ".join(rng.choice(["thing", "indeed", "some"]) if rng.random() < 0.25 else word for word in words)


@pytest.fixture
def calls(monkeypatch):
    """The number of blurbs in each call of the stand-in, and the set of the calls, from 1, that are interrupted."""
    sizes, failing = [], set()

    def paraphrase(blurbs, seeds):
        sizes.append(len(blurbs))
        if len(sizes) in failing:
            raise KeyboardInterrupt
        return list(map(reworded, blurbs, seeds, strict=True))

    monkeypatch.setattr(generation, "Paraphraser", lambda _: paraphrase)
    return sizes, failing


@given(
    st.lists(st.sets(st.sampled_from("abc"), min_size=1), min_size=1, max_size=12), st.integers(2, 9), st.integers(1, 3)
)
def test_the_plan_fills_thin_labels_as_far_as_their_books_allow(labels, target, per_book):
    books, taxonomy = (
        [Book(id=str(n), title=f"t{n}", genres=sorted(own)) for n, own in enumerate(labels)],
        small_taxonomy(),
    )
    planned = plan(books, taxonomy, [True] * len(books), target, per_book, 0)
    before, after = (
        Labels.of(own, taxonomy).true.sum(0)[1:] for own in (books, books + [entry.book for entry in planned])
    )
    assert (after >= np.minimum(target, before * (1 + per_book))).all()
    assert max(Counter(entry.source for entry in planned).values(), default=0) <= per_book
    assert all(before[entry.node - 1] < target for entry in planned)


def test_a_paraphrase_that_loses_the_subject_or_only_repeats_is_dropped(taxonomy):
    check, node = SubjectCheck(BOOKS, taxonomy), taxonomy.locate("fiction", ["Romance"])[-1]
    texts = (reworded(BOOKS[0].blurb, 0), BOOKS[0].blurb, BOOKS[-1].blurb, "I cannot help with that.", "")
    assert [check.problem(text, 0, node) for text in texts] == ["", REPEATED, *[LOST_SUBJECT] * 3]


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_rows_are_marked_and_seeded_and_an_interrupted_run_goes_on(taxonomy, tmp_path, calls, suffix):
    (sizes, failing), settings = calls, generation.GenerationSettings("any", target=5)
    whole = generation.augment(BOOKS, taxonomy, settings, first := tmp_path / f"first{suffix}")
    failing.add(len(sizes) + 2)
    with pytest.raises(KeyboardInterrupt):
        generation.augment(BOOKS, taxonomy, settings, second := tmp_path / f"second{suffix}")
    assert generation.augment(BOOKS, taxonomy, settings, second).reused == 32 < whole.written
    assert first.read_bytes() == second.read_bytes()
    generation.augment(BOOKS, taxonomy, replace(settings, seed=1), second)
    assert first.read_bytes() != second.read_bytes()

    new, problems = labelled_books(BookFile(first), taxonomy)
    sources = [taxonomy.labelled(next(b for b in BOOKS if book.id.startswith(f"generated:{b.id}:"))) for book in new]
    assert not problems and folds_of(new, 5).tolist() == folds_of(sources, 5).tolist()
    for book, source in zip(new, sources, strict=True):
        assert (
            book.blurb != source.blurb and replace(book, id=source.id, blurb=source.blurb, isbn=source.isbn) == source
        )


def test_no_generated_row_reaches_validation_or_stands_in_for_a_held_out_book(taxonomy, sqlite_project):
    books = sample_books()
    new = [replace(book, id=f"generated:{book.id}:1", blurb=reworded(book.blurb, 0)) for book in books]
    split = Split(taxonomy, [*books[2:], *new], [*books[:2], new[5]], new[:1], new[6:7])
    assert (split.books, split.valid, split.partial, split.partial_valid) == ([*books[2:], *new[2:]], books[:2], [], [])
    kept, targets = split.without_generated_for_gate(0.5).training_set()
    held = {book.title for book, is_held in zip(kept, held_out_for_gate(kept, targets, 0.5), strict=True) if is_held}
    assert held and {book.title for book in kept if book.is_generated} == {book.title for book in books[2:]} - held
    add_books(sqlite_project, [*books, *new])
    entries = Snapshot.take(sqlite_project).entries
    assert {(entry.held_out, entry.book.is_generated) for entry in entries} == {(0, 0), (0, 1), (1, 0)}


@pytest.mark.parametrize("chat", [True, False])
def test_a_paraphrase_depends_on_its_seed_and_not_on_its_batch(tmp_path, chat, monkeypatch):
    monkeypatch.setattr("imagine.training.generation.paraphrasing.has_bf16", lambda _: False)  # its rounding may differ
    torch.manual_seed(0)
    ids = {"vocab_size": len(WORDS), "pad_token_id": 0, "eos_token_id": 3}
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    model = (
        transformers.LlamaForCausalLM(transformers.LlamaConfig(**ids, **sizes))
        if chat
        else transformers.T5ForConditionalGeneration(
            transformers.T5Config(**ids, decoder_start_token_id=0, d_model=8, d_ff=8, num_layers=1)
        )
    )
    model.save_pretrained(tmp_path)
    tokenizer(chat_template="{{ messages[0].content }}" if chat else None).save_pretrained(tmp_path)
    paraphrase = Paraphraser(str(tmp_path))
    first, second, _ = paraphrase(["word1 word2", "word1 word2", "word3 " * 40], [1, 2, 3])
    assert [first] == paraphrase(["word1 word2"], [1]) and first != second


def test_the_command_varies_covers_by_sdedit_and_sends_the_rows_to_a_project(cli, tmp_path, calls, sqlite_project):
    import diffusers

    torch.manual_seed(0)
    blocks = {"block_out_channels": (8, 8), "norm_num_groups": 2, "layers_per_block": 1}
    text = transformers.CLIPTextConfig(
        vocab_size=len(WORDS), hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2
    )
    diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(
            down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2, **blocks
        ),
        unet=diffusers.UNet2DConditionModel(
            sample_size=16,
            down_block_types=["DownBlock2D"] * 2,
            up_block_types=["UpBlock2D"] * 2,
            cross_attention_dim=8,
            attention_head_dim=2,
            **blocks,
        ),
        text_encoder=transformers.CLIPTextModel(text),
        tokenizer=tokenizer(model_max_length=8),
        scheduler=diffusers.DDIMScheduler(steps_offset=1, clip_sample=False),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    ).save_pretrained(pipeline := tmp_path / "pipeline")
    (tmp_path / "cover.jpg").write_bytes(cover := example_books()[1].cover)
    (source := tmp_path / "books.jsonl").write_text(
        json.dumps(
            {
                "id": "a",
                "title": "Emma",
                "blurb": BOOKS[0].blurb,
                "cover": "cover.jpg",
                "category": "fiction",
                "genres": ["Romance"],
            }
        )
    )
    checking = create_project(sqlite_project.store, "checking")
    options = ("--cover-model", pipeline, "--target", 3, "--strength", 0.2)
    assert (
        "2 books added"
        in cli("augment", source, "--out", tmp_path / "a.jsonl", *options, "--project", "checking").stdout
    )
    cli("augment", source, "--out", tmp_path / "b.jsonl", *options, "--text-model", "")
    first, again = (
        [row.book.cover.read_bytes() for row in BookFile(tmp_path / name)] for name in ("a.jsonl", "b.jsonl")
    )
    assert first == again and len(set(first)) == 2 and open_cover(first[0]).size == open_cover(cover, 32).size
    unlabelled = Snapshot.take(checking, labelled_only=False).books
    assert [(book.is_generated, book.genres, bool(book.cover)) for book in unlabelled] == [(True, (), True)] * 2
    assert "only generated" in cli("evaluate", tmp_path / "a.jsonl", code=1).output
    assert (
        "No label with fewer"
        in cli(
            "augment", table(tmp_path / "c.jsonl", [replace(BOOKS[0], title="")]), "--out", tmp_path / "d.csv", code=1
        ).output
    )
