"""What the network's trained layers make of a batch of books. The experts and the stackers' context read this."""

from dataclasses import dataclass

from torch import Tensor

from imagine.batch import Batch
from imagine.features.inputs import Inputs


@dataclass
class Embedding(Batch):
    inputs: Inputs
    cover: Tensor  # the standardised cover vector
    hidden: Tensor  # [books, 3, width]: each branch's hidden layer
    branch_logits: Tensor  # [books, 3, nodes]; the categories' are the level-1 classifier's
    text_logits: Tensor  # [books, nodes]: the text head's on the title and blurb
    cover_text_logits: Tensor  # and on the cover's text
    junk: Tensor  # [books, 2]: the logits that the cover, and the text, says nothing
