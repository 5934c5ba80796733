"""What a look-up may ask, and the shapes of the answers, as the OpenAPI description shows them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from querykin.core.settings import MAX_TOP, Level

MAX_TEXT = 1000
MAX_BATCH = 1000

Text = Annotated[str, Field(max_length=MAX_TEXT)]
Showable = Annotated[bool, Field(description="Leave out restatements, misspellings and half-typed queries.")]
Wish = tuple[Level, str, str | None, bool]
"""The arguments of a look-up: level, text, method and whether only showable entries are wanted."""


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Trimming(BaseModel):
    method: Text | None = None
    top: int | None = Field(default=None, ge=1, le=MAX_TOP)
    min_score: float | None = Field(default=None, allow_inf_nan=False)


class Similar(Trimming):
    q: Text
    showable: Showable = False

    def wish(self) -> Wish:
        return "queries", self.q, self.method, self.showable


class Related(Trimming):
    term: Text

    def wish(self) -> Wish:
        return "terms", self.term, self.method, False


class Batch(Trimming, Strict):
    queries: list[Text] = Field(default=[], max_length=MAX_BATCH)
    terms: list[Text] = Field(default=[], max_length=MAX_BATCH)
    showable: Showable = False


class Entry(BaseModel):
    target: str
    score: float
    rank: int
    relation: str | None


class BatchAnswer(BaseModel):
    """A list for each text, in the order asked; null for a text that nothing is known about."""

    queries: list[list[Entry] | None]
    terms: list[list[Entry] | None]


class About(BaseModel):
    methods: dict[Level, list[str]]
    level: Level = Field(description="The level to show first.")
    read_only: bool
