"""A corpus of three topics, and tiny encoders of each recipe's architecture, with random weights."""

import random

import torch
import transformers

from imagine import Book
from imagine.books.samples import example_books
from imagine.books.writers import BOOK_FIELDS, book_record, write_table
from imagine.config import TextConfig
from imagine.taxonomies.taxonomy import Genre, Subgenre, Taxonomy

TOPICS = {
    ("fiction", "Sci-Fi & Fantasy"): "dragon wizard starship robot",
    ("fiction", "Romance"): "kiss wedding duke heart",
    ("non-fiction", "Cookbooks & Food & Wine"): "recipe oven butter soup",
}


def corpus(count, seed):
    rng, covers = random.Random(seed), [example_books()[index].cover for index in (0, 3, 2)]
    return [
        Book(
            id=f"{seed}-{n}",
            title=f"{words.split()[n % 4]} {seed} {n}",
            blurb=" ".join(rng.choices(words.split(), k=6)),
            authors=[f"Author {n % 6}"],
            publisher="Press",
            cover=covers[n % 3] if n % 2 else None,
            category=category,
            genres=[genre],
        )
        for n in range(count)
        for (category, genre), words in [list(TOPICS.items())[n % 3]]
    ]


def small_taxonomy():
    """Its nodes: the unnamed category, the genres a, b and c, and the sub-genres x and y of a."""
    subgenres = [Subgenre(id=name, name=name, parent="a") for name in "xy"]
    return Taxonomy(name="small", genres=[Genre(id=name, name=name) for name in "abc"], subgenres=subgenres)


def table(path, books):
    write_table(path, BOOK_FIELDS, [book_record(book) for book in books])
    return path


def make_encoders(folder):
    """Under the names that the recipes use, for IMAGINE_ENCODERS. Inception cannot be shrunk."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(TOPICS.values()).split()]
    words = list(dict.fromkeys(words + " ".join(book.title for book in example_books()).lower().split()))
    bert = transformers.BertConfig(vocab_size=len(words), **sizes)
    texts = {
        TextConfig().name: transformers.ModernBertConfig(
            vocab_size=len(words),
            **dict.fromkeys([f"{name}_token_id" for name in ("pad", "bos", "eos", "cls", "sep")], 0),
            **sizes,
        ),
        "google-bert/bert-base-uncased": bert,
        "sentence-transformers/all-MiniLM-L6-v2": bert,
        "xlnet/xlnet-base-cased": transformers.XLNetConfig(
            vocab_size=len(words), d_model=16, n_layer=1, n_head=2, d_inner=32
        ),
    }
    covers = {
        "google/siglip2-base-patch16-224": transformers.SiglipVisionConfig(**sizes),
        "microsoft/swin-base-patch4-window7-224": transformers.SwinConfig(embed_dim=8, depths=[1, 1], num_heads=[1, 1]),
        "microsoft/resnet-50": transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1]),
        "timm/inception_v3.tv_in1k": transformers.TimmWrapperConfig(architecture="inception_v3"),
    }
    for name, config in (texts | covers).items():
        transformers.AutoModel.from_config(config).save_pretrained(folder / name)
    for name in texts:
        transformers.BertTokenizer(vocab={word: index for index, word in enumerate(words)}).save_pretrained(
            folder / name
        )
    for name in covers:
        (folder / name / "preprocessor_config.json").write_text('{"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}')
    return folder
