"""Every setting. Each is also an environment variable: ``home`` is ``SCENESTORE_HOME``."""

from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from scenestore.errors import InputError


def _located(path: Path) -> Path:
    # Windows' "set" and Docker's --env-file keep quotes, which would make a new store in the working folder.
    if str(path).startswith(('"', "'")):
        raise ValueError(f"{path} starts with a quote; leave the quotes out")
    return path.expanduser().absolute()


Location = Annotated[Path, AfterValidator(_located)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SCENESTORE_", env_ignore_empty=True, frozen=True)

    home: Location = Field(default_factory=lambda: platformdirs.user_data_path("scenestore"))
    cache: Location = Field(default_factory=lambda: platformdirs.user_cache_path("scenestore"))

    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: SecretStr = SecretStr("")
    engine_heap_mb: int = Field(default=1024, ge=256)

    device: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    common_detector: str = "facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
    open_detector: str = "google/owlvit-base-patch32@cbc355fb364588351c5d51c7f74465e8e7ec6f72"
    photo_model: str = "google/siglip2-base-patch16-224@75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    label_model: str = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    answer_model: str = "Salesforce/blip-vqa-base@787b3d35d57e49572baabd22884b3d5a05acf072"
    outline_model: str = "facebook/sam2.1-hiera-tiny@de431c4043854a71d8101e17995dfe596bf101a5"

    broker: SecretStr | None = None
    token: SecretStr | None = None
    webhook: SecretStr | None = None

    words: Location | None = None
    ontology: Location | None = None
    rules: Location | None = None
    relations: Location | None = None
    concepts: Location | None = None
    context: Location | None = None
    parser: Location | None = None
    reader: Location | None = None
    judge: Location | None = None
    walker: Location | None = None
    chooser: Location | None = None
    captioner: Location | None = None
    painter: Location | None = None
    refiner: Location | None = None
    tiles: bool = False
    thorough_video: bool = False

    cskg_url: str = "https://zenodo.org/records/4331372/files/cskg.tsv.gz?download=1"

    max_megapixels: PositiveFloat = 300
    max_objects: PositiveInt = 300
    max_question_characters: PositiveInt = 1000
    max_line_characters: PositiveInt = 1_000_000
    max_query_characters: PositiveInt = 20_000
    max_query_rows: PositiveInt = 10_000
    max_query_seconds: PositiveFloat = 10
    max_member_megabytes: PositiveInt = 512
    max_upload_megabytes: PositiveInt = 100
    max_stall_seconds: PositiveFloat = 900

    @model_validator(mode="before")
    @classmethod
    def _without_line_ends(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A shell that reads a file saved on Windows leaves a carriage return on each value."""
        bare = {name: value.rstrip("\r\n") if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in bare.items() if value != "" or given[name] == ""}

    @property
    def words_file(self) -> Path:
        """The file of the user's own words."""
        return self.words or self.home / "words.txt"

    @property
    def rules_folder(self) -> Path:
        """The folder of the user's own rules."""
        return self.rules or self.home / "rules"

    @property
    def models(self) -> str:
        """The models behind a photo's features. Features of different models are never compared."""
        return f"{self.common_detector} {self.open_detector} {self.photo_model}"

    @classmethod
    def load(cls, **given: Any) -> "Settings":
        """The environment's settings, overridden by those of ``given`` that are not None."""
        if unknown := given.keys() - cls.model_fields.keys():
            raise InputError(f"There is no setting {min(unknown)}. The settings are: {', '.join(cls.model_fields)}.")
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"Setting SCENESTORE_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from error
