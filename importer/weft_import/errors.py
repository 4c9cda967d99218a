"""Why a model cannot be imported."""


class Refusal(Exception):
    """Its message is for the user."""


class Unsupported(Exception):
    """Of one node. The translation goes on, to find the others."""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Unsupported(otherwise)


def quoted(text: object, most: int = 120) -> str:
    """Text from the model, made safe for a terminal and short enough for a message."""
    whole = str(text)
    return repr(whole[:most] + "..." * (len(whole) > most))
