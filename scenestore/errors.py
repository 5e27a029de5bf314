"""What can go wrong. Every message names the cause and, where there is one, the next step."""


class SceneStoreError(Exception):
    """The root of every error that scenestore raises on purpose."""


class InputError(SceneStoreError):
    """A file, a setting or a question cannot be used as it is."""


class NotFoundError(InputError):
    """The store has no such photo."""


class PhotoError(InputError):
    """A file cannot be read as a photo."""


class QueryError(InputError):
    """A Cypher query is wrong, tries to write, or is past a limit."""


class RuleError(InputError):
    """A rule of the user's is broken."""


class StoreError(SceneStoreError):
    """The graph engine cannot be started, reached or used."""


class ModelError(SceneStoreError):
    """A model cannot be downloaded or loaded, or does not match the store."""


class MissingFolderError(InputError):
    """The folder to ingest is not there."""
