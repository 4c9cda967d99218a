"""Identifiers for what the model names."""

import re

from ..paths import words

KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
    class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if import inline
    int long module mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
    register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile
    wchar_t while xor xor_eq"""
MACROS = "I assert errno far i386 linux math_errhandling near sched_priority stderr stdin stdout unix"
OF_THE_HEADER = "infinity inputs layers nn not_a_number outputs prefix scope std weft"
RESERVED = frozenset(f"{KEYWORDS} {MACROS} {OF_THE_HEADER}".split())
# What the system's headers may define, such as EOF, M_PIf, PRId64 or sa_handler.
LIKE_A_MACRO = re.compile(r"[A-Z][A-Z0-9_]{2,}|([LMP]_|BOOST_|SYS_|PRI|SCN)\w+")
FIELD_MACRO = re.compile(r"(sa|si|sigev)_\w+|st_[amc]time")


def is_namespace(name: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name)) and name not in RESERVED | {
        "main",
        "boost",
    }


def spelled(text: str) -> str:
    name = "_".join(words(text))[-60:].lstrip("_") or "value"
    name = name.lower() if LIKE_A_MACRO.fullmatch(name) else name
    if name[0].isdigit() or FIELD_MACRO.fullmatch(name):
        return "x_" + name
    return name + "_" * (name in RESERVED)


class Names:
    """Those of one scope. They hide none of the scopes around it."""

    def __init__(self, outer: "Names | None" = None) -> None:
        self._taken: set[str] = set(outer._taken) if outer else set()

    def identifier(self, *candidates: str) -> str:
        """The first that is free, or else the last with a number."""
        choices = list(map(spelled, candidates))
        name, number = next((name for name in choices if name not in self._taken), choices[-1]), 1
        while name in self._taken:
            number += 1
            name = f"{choices[-1].rstrip('_')}_{number}"
        self._taken.add(name)
        return name
