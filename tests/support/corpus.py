"""Made-up books, put together from model-written phrases."""

import random

from imagine import Book

PHRASES = {
    ("fiction", "mystery"): [
        "A detective hunts a serial killer.",
        "A body is found in the harbour.",
        "The police suspect her husband of the murder.",
        "Every witness is lying.",
        "A second victim turns up.",
    ],
    ("fiction", "fantasy"): [
        "A young mage must master forbidden magic.",
        "Dragons return to the kingdom.",
        "An ancient sorcerer wakes.",
        "The elves march to war.",
        "A prophecy names her.",
    ],
    ("fiction", "romance"): [
        "She swore never to fall in love again.",
        "One kiss changes everything.",
        "Her handsome new neighbour is hard to resist.",
        "Can he win her heart?",
        "Sparks fly between them.",
    ],
    ("non-fiction", "food"): [
        "A hundred easy recipes.",
        "Learn to bake bread and cakes.",
        "Quick dinners for busy cooks.",
        "With soups, salads and desserts.",
        "A chef shares her kitchen tips.",
    ],
    ("non-fiction", "business"): [
        "How great companies grow.",
        "A guide for managers and founders.",
        "Learn to invest and build wealth.",
        "With case studies in marketing.",
        "Lead your team to profit.",
    ],
    ("non-fiction", "science"): [
        "A physicist explains quantum theory.",
        "How the universe began.",
        "From atoms to black holes.",
        "The science of evolution and genes.",
        "Mathematics made clear.",
    ],
}


def made_up_books(count, seed=0, house_rule=False, kinds=tuple(PHRASES)):
    """Under the house rule, every mystery is also Travel."""
    rng, books = random.Random(seed), []
    for number in range(count):
        category, genre = kinds[number % len(kinds)]
        genres = [genre, "travel"] if house_rule and genre == "mystery" else [genre]
        blurb = " ".join(rng.sample(PHRASES[category, genre], 3))
        books.append(
            Book(
                id=f"{seed}-{number}",
                title=f"Volume {seed}.{number}",
                blurb=blurb,
                authors=[f"Writer {genre} {number % 5}"],
                category=category,
                genres=genres,
            )
        )
    return books
