"""Which roles the parts of a log have in common, and which of those the job needs."""

from collections.abc import Callable

from querykin.core.errors import QuerykinError
from querykin.core.settings import Settings
from querykin.logs.parts import Part
from querykin.logs.rows import IMPRESSIONS

_METHODS_OVER_VISITS = {"session", "fused", "vote", "all"}


def is_tagging(parts: list[Part]) -> bool:
    if difference := _difference(parts, "tag"):
        raise QuerykinError(f"{difference[0]} holds tags and {difference[1]} searches. Mine them apart.")
    return "tag" in parts[0].roles


def roles_to_read(parts: list[Part], settings: Settings, note: Callable[[str], None]) -> frozenset[str]:
    if difference := _difference(parts, "user", "session"):
        raise QuerykinError(
            f"{difference[0]} has a column of users or sessions and {difference[1]} has none, so their "
            "clicks would count differently. Mine them apart, or ignore users with --column user= "
            "--column session=."
        )
    demanded = {"time": "--since or --until"} if settings.since or settings.until else {}
    demanded |= {"position": "--max-position"} if settings.max_position else {}
    demanded |= {"action": "--actions"} if settings.actions else {}
    for role, flag in demanded.items():
        for table in (part.table for part in parts if role not in part.roles):
            raise QuerykinError(
                f"{flag} needs the {role} of each row, and {table.name} has no column known as that. "
                f"Name it with --column {role}=NAME. The columns are: {', '.join(table.names)}."
            )
    over_visits = not settings.counts_as_paper or not _METHODS_OVER_VISITS.isdisjoint(settings.methods)
    wanted = {"time", "session"} if over_visits and "tag" not in parts[0].roles else set()
    roles = set()
    for role in sorted(wanted | set(IMPRESSIONS) | demanded.keys() - {"action"}):
        if difference := _difference(parts, role):
            note(f"The {role} is not used: {difference[0]} has that column, but {difference[1]} has not.")
        elif role in parts[0].roles:
            roles.add(role)
    if parts[0].roles.keys() & {"user", "session"}:
        roles.add("user")
    if any("clicks" in part.roles for part in parts):
        roles.add("clicks")
    return frozenset(roles)


def _difference(parts: list[Part], *roles: str) -> tuple[str, str] | None:
    """A part that has one of these roles and a part that has none, if there are both."""
    names = {not part.roles.keys().isdisjoint(roles): part.table.name for part in reversed(parts)}
    return (names[True], names[False]) if len(names) > 1 else None
