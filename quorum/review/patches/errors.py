"""Why a finding gets no patch."""


class NoPatchError(Exception):
    """The message is a sentence for the report, and for the model that may try again."""
