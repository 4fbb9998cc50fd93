"""Model-written text that stands where a blurb should and says nothing about the book."""

import random
import string
from pathlib import Path

from imagine.files import read_text

_NOTES = """\
Paperback|Hardcover|Mass market paperback|Trade paperback, {year}|Hardback with dust jacket|Kindle edition|Audio CD
{n} pages|{n} p. ; 21 cm.|First edition, {year}|Reprint of the {year} edition|Large print edition|Library binding
No description available|No synopsis yet|Description coming soon|N/A|None|TBD|Unknown|Not provided|See title|test
This item has no summary|We have no information about this title|Be the first to add a description|null|untitled
Book by {name}|By {name}|Translated by {name}|With an introduction by {name}|Published by {name} & Sons in {year}
An alternate cover edition of this ISBN can be found here|Librarian's note: see the other edition|ISBN 978{digits}
Includes bibliographical references and index|Originally published in {year}|Printed in the United States|All rights reserved
Used, in good condition|Like new|Brand new, still sealed|Very good copy with light shelf wear|Acceptable reading copy
Former library book with the usual stamps and stickers|Pages are clean and unmarked|Spine is creased but the binding is tight
May contain underlining, highlighting or notes in the margins|Previous owner's name on the first page|Corners are bumped
Some yellowing from age|Water damage to the back cover|Remainder mark on the bottom edge|From a smoke-free home
Access codes and supplements are not included|The cover may differ from the picture|Stock photo|Signed on the title page
Ships within {small} business days|Free delivery on orders over ${small}|Fast dispatch from our warehouse|Tracking number provided
Satisfaction guaranteed or your money back|Returns accepted within 30 days|Thank you for supporting a small business
Please contact us with any questions|Check out our other listings|Buy two, get one free|Only {small} left in stock
Order now while supplies last|Price: ${small}.99|Out of print|Currently unavailable|SKU {digits}|Shelf {small}, box {n}
We have served millions of happy customers since {year}|Carefully packed in a padded envelope|International orders welcome
Dimensions 5.5 x 8.2 inches, weight {n} g|Language: English|Imported edition|This title is printed on demand
Click here to read more|Sign in to see the full description|Error 404: page not found|Loading, please wait
This site uses cookies to improve your experience|Subscribe to our newsletter for updates|Add to cart|Visit www.example.com
Great book, arrived on time|Five stars|Bought it as a gift|I have not read it yet|Highly recommended|Lent to {name}
Lorem ipsum dolor sit amet, consectetur adipiscing elit|Insert text here|The meeting has been moved to Thursday
Sin descripción|Keine Beschreibung verfügbar|Livre d'occasion en bon état|Taschenbuch|Broché
暂无简介|二手书，品相良好，包邮|商品の説明はありません|中古本、送料無料|Brak opisu|Książka używana, stan dobry|Описание отсутствует|Sem descrição"""
NOTES = [note for line in _NOTES.splitlines() for note in line.split("|")]
# The text encoder is never tuned on these, so the junk detector and the gate learn what unfamiliar junk looks like.
UNSEEN_NOTES = read_text(Path(__file__).with_name("notes.txt")).strip().replace("\n", "|").split("|")
_GIVEN = "Ann John Maria Peter Li Omar Ruth David J. M.".split()
_FAMILY = "Smith Brown Garcia Chen Miller Khan Novak Wilson".split()
_KEYS = (
    string.ascii_lowercase,
    "asdfghjkl",
    "qwertyuiop",
    string.digits,
    string.ascii_letters + string.digits,
    "x.-?*#",
)


def junk_text(rng: random.Random, notes: list[str] = NOTES) -> str:
    """A seller's or cataloguer's note of one to five parts, or gibberish."""
    if rng.random() < 0.12:
        keys = rng.choice(_KEYS)
        return " ".join("".join(rng.choices(keys, k=rng.randint(2, 9))) for _ in range(rng.randint(1, 10)))
    text = rng.choice([". ", ". ", "! ", ", ", " - "]).join(rng.sample(notes, rng.choice([1, 1, 1, 2, 2, 3, 4, 5])))
    return text.format(
        year=rng.randint(1950, 2024),
        n=rng.randint(40, 900),
        small=rng.randint(2, 25),
        digits=rng.randrange(10**9, 10**10),
        name=f"{rng.choice(_GIVEN)} {rng.choice(_FAMILY)}",
    ) + rng.choice(["", "."])
