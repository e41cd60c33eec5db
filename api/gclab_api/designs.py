"""The bodies of the requests that make one dataset of many files, and that correct its design."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from gccore.base import Options
from gccore.readers import MOST_RECORDINGS, ReadOptions, check_cells, check_count
from gclab_api.bodies import WithLongLists
from gclab_api.context import LINE
from gclab_api.naming import Naming
from gclab_store.text import SURROGATE

MOST_FILES = 10 * MOST_RECORDINGS  # of a folder, whose recordings have sidecars
LONGEST_WORD = 255  # a label is copied for every sample, so a long one would fill the memory
BASE64 = r"^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


def _countable(recordings: Any) -> Any:
    if isinstance(recordings, list):
        check_count(len(recordings))
    return recordings


def _table_of_words(table: Any) -> Any:
    """Checked here, since pydantic would make an error for each of a million bad cells."""
    if not (isinstance(table, dict) and all(isinstance(row, dict) for row in table.values())):
        raise ValueError("Give an object that holds an object for each row.")
    check_cells(sum(map(len, table.values())))
    for key, row in table.items():
        if not all(isinstance(it, str) and len(it) <= LONGEST_WORD for it in (*row, *row.values())):
            raise ValueError(f"In {key[:60]!r}, give text of at most {LONGEST_WORD} characters.")
        if SURROGATE.search("".join((key, *row, *row.values()))):
            raise ValueError(f"The text of {key[:60]!r} is not valid Unicode. Save it as UTF-8.")
    return table


Word = Annotated[str, Field(max_length=LONGEST_WORD)]
Words = Annotated[list[Word], Field(fail_fast=True)]
FilePath = Annotated[str, Field(max_length=1000, pattern=LINE)]
FilePaths = Annotated[list[FilePath], Field(max_length=MOST_FILES, fail_fast=True)]
Sentence = Annotated[str, Field(max_length=2000)]
Traits = Annotated[dict[str, dict[str, str]], BeforeValidator(_table_of_words)]


class Origin(Options):
    """The arguments of the command that reads the same study."""

    files: FilePaths = Field(default=[])
    labels: Words | None = None
    subjects: Words | None = None
    participants: list[str] = Field(default=[], fail_fast=True)
    read: dict[str, Any] | None = None


class Roster(Options):
    """Whose each recording is, and of which condition, as `sort` gives it."""

    names: Annotated[FilePaths, BeforeValidator(_countable)] = Field(min_length=1)
    subjects: Words | None = None
    labels: Words | None = None
    subjects_are_guessed: bool = Field(default=False, description="So a file's own come first")
    labels_are_guessed: bool = False
    labels_are_groups: bool = False
    by_trial: bool = Field(default=False, description="Each trial is a subject")
    traits: Traits = Field(default={})
    notes: list[Sentence] = Field(default=[], max_length=100, fail_fast=True)
    origin: Origin = Origin()

    @model_validator(mode="after")
    def _one_label_each(self) -> Self:
        if self.labels is not None and len(self.labels) != len(self.names):
            raise ValueError(f"Give one label for each of the {len(self.names)} recordings.")
        return self


class Files(WithLongLists):
    files: FilePaths = Field(min_length=1)
    in_folder: bool = Field(default=False, description="Then only the recordings are taken")
    folder: Word | None = Field(default=None, description="The name of the one that holds them")
    table: str | None = Field(
        default=None,
        pattern=BASE64,
        description="The file that the reply names as `participants`, in Base64",
    )
    options: ReadOptions = ReadOptions()
    typed: Annotated[
        dict[str, dict[Literal["subject", "label", "group"], str]], BeforeValidator(_table_of_words)
    ] = Field(default={}, description="The user's corrections, by recording")
    removed: FilePaths = Field(default=[], description="The recordings that are not wanted")


class Beginning(WithLongLists):
    roster: Roster
    sizes: list[Annotated[int, Field(ge=0)]] = Field(
        fail_fast=True, description="The bytes of each recording, or 0 if they are not known"
    )


class Unread(Options):
    """Stands for a recording that was refused."""

    refused: Sentence


class Join(Naming, WithLongLists):
    ids: Annotated[list[str | Unread], Field(fail_fast=True), BeforeValidator(_countable)] = Field(
        min_length=1
    )
    labels: Words | None = Field(default=None, max_length=MOST_RECORDINGS)
    subjects: Words | None = Field(
        default=None, description="One for each dataset, one for each trial, or one for all"
    )
    participants: Traits | None = Field(
        default=None, description="Each subject's traits, such as its group and age"
    )
    roster: Roster | None = Field(
        default=None, description="In place of labels, subjects and participants"
    )

    @model_validator(mode="after")
    def _one_design(self) -> Self:
        if self.roster and (self.labels or self.subjects or self.participants):
            raise ValueError("Give either a roster, or labels, subjects and participants.")
        if self.roster and len(self.roster.names) != len(self.ids):
            raise ValueError("Give one id for each of the roster's names.")
        if not (self.dataset_ids() if self.roster else self.dataset_ids() == self.ids):
            raise ValueError("Give the ids of datasets. Only with a roster may some be refusals.")
        return self

    def dataset_ids(self) -> list[str]:
        return [each for each in self.ids if isinstance(each, str)]


class Entry(Options):
    """An empty cell leaves that to the file itself."""

    subject: Word = ""
    label: Word = ""
    removed: bool = False


class Correction(WithLongLists):
    recordings: Annotated[list[Entry], Field(fail_fast=True, max_length=MOST_RECORDINGS)] | None = (
        Field(default=None, description="One for each row of the design, in its order")
    )
    participants: Traits = Field(
        default={}, description="By subject, the traits that change. An empty one is erased"
    )
