"""The parts of the table of options, and how each is added to a parser."""

from argparse import Action
from collections.abc import Callable
from typing import Any


class _Extend(Action):
    """Gather the values of an option that is given again. Unlike argparse's, drop the default."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, [*(() if earlier is self.default else earlier), *values])


class Option:
    """An argument, written as its usage.

    ``-o --output CSV`` takes a value, ``--explain [N]`` may take one, and ``--keep NAME...`` takes
    several. ``--json`` and ``--no-groups`` are switches, and ``MODEL`` is positional. An option
    that is not given is None, unless it has a default. `settings` are those of argparse.
    """

    def __init__(
        self, usage: str, about: str, kind: Callable[[str], Any] | None = None, **settings: Any
    ) -> None:
        *flags, value = usage.split()
        if value.startswith("-"):
            flags, value = [*flags, value], ""
        metavar, default = value.strip("[.]"), settings.get("default")
        flag = next((flag for flag in flags if flag.startswith("--")), metavar.lower())
        name = flag.removeprefix("--").removeprefix("no-").replace("-", "_")
        if default is not None:
            shown = " ".join(map(str, default)) if isinstance(default, list) else default
            about += f" (default: {shown})"

        implied: dict[str, Any] = {"dest": name, "help": about}
        if value or "choices" in settings:
            implied |= {"metavar": metavar or None, "type": kind}
        elif "action" not in settings:
            implied |= {"action": "store_const", "const": not flag.startswith("--no-")}
        if value.endswith("..."):
            implied |= {"nargs": "+", "action": _Extend}
        elif value.startswith("["):
            implied["nargs"] = "?"
        self.flags, self.names, self.settings = flags, [name], implied | settings

    def add_to(self, parser: Any) -> None:
        parser.add_argument(*self.flags, **self.settings)


class Section:
    """Options that the help lists under a title. `names` are the library's keywords for them."""

    def __init__(self, title: str, *parts: "Option | Section") -> None:
        self.title, self.parts = title, parts
        self.names: list[str] = [name for part in parts for name in part.names]

    def add_to(self, parser: Any) -> None:
        group = self._group(parser)
        for part in self.parts:
            part.add_to(group)

    def _group(self, parser: Any) -> Any:
        return parser.add_argument_group(self.title)


class Either(Section):
    """Options that exclude each other."""

    def __init__(self, *options: Option) -> None:
        super().__init__("", *options)

    def _group(self, parser: Any) -> Any:
        return parser.add_mutually_exclusive_group()


class Command(Section):
    """A command's options. Its title says what it does."""

    def _group(self, parser: Any) -> Any:
        return parser
