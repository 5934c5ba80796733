"""What reading hands on: one clean table, and an account of how it came about."""

from dataclasses import dataclass, field


@dataclass
class Log:
    """A log, read into the engine as the table or view `events`.

    `events` always has these columns:

    - `query`: folded text, never empty; the tag in tagging data.
    - `resource`: NULL for a search with no click.
    - `clicks`: a whole number; 1 for a raw click, 0 for a search or a shown result with no click.

    It has each of these if `roles` names it, which it does only for what the job needs:

    - `user_id`: never NULL. It is the user, else the session; rows with neither share the id ''.
    - `session`, `time` (TIMESTAMP in UTC), `position`.
    - `impressions` (of the pair), `query_impressions`, `resource_impressions`.
    """

    roles: frozenset[str]
    """Of "user", "session", "time", "clicks", "position" and the three kinds of impressions."""
    tagging: bool
    """Whether `query` holds tags, which are never split into words."""
    rows: int
    """Rows read, dropped ones included."""
    dropped: dict[str, int] = field(default_factory=dict)
    """Reason to number of rows."""
    inputs: dict[str, int] = field(default_factory=dict)
    """File name to size in bytes."""
