"""JSON requests to one search engine. No proxy is used, no redirect followed and no credential shown."""

import http.client
import json
import os
from base64 import b64encode
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from querykin.core.errors import QuerykinError

Json = dict[str, Any]

_TIMEOUT_SECONDS = 120
"""Opening an index or reloading a core can take a minute."""
_LONGEST_REASON = 500


class RemoteError(QuerykinError):
    """A request that failed. `status` is None if no answer came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Remote:
    """An index's URL. Credentials come from it, or else from the variable QUERYKIN_AUTHORIZATION."""

    def __init__(self, url: str, how_to_give: str, index: str | None = None) -> None:
        """`how_to_give` is the message for a text that is no URL. `index` is added to the URL's path."""
        try:
            parts = urlsplit(url)
            self._host, self._port = parts.hostname or "", parts.port
        except ValueError:
            raise QuerykinError(how_to_give) from None
        if not self._host or parts.scheme not in ("http", "https") or "@" in url.partition(parts.netloc)[2]:
            raise QuerykinError(how_to_give)  # a later @ ends a password with a slash in it
        self._secure = parts.scheme == "https"
        self.path = quote(parts.path.rstrip("/"), "/%") + (f"/{quote(index, safe='')}" if index else "")
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{self.path}"
        self._headers = {"Content-Type": "application/json"}
        if parts.username:
            secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {b64encode(secret.encode()).decode()}"
        elif authorization := os.environ.get("QUERYKIN_AUTHORIZATION", "").strip():
            self._headers["Authorization"] = authorization

    def ask(self, method: str, action: str, body: object = None) -> Any:
        """Return the answer as parsed JSON, or None if it is not JSON."""
        try:
            return json.loads(self.send(method, action, body))
        except ValueError:
            return None

    def send(self, method: str, action: str, body: object = None) -> bytes:
        """Return the answer's content. `action` is a path below the URL's, unless it starts with a slash."""
        kind = http.client.HTTPSConnection if self._secure else http.client.HTTPConnection
        path = action if action.startswith("/") else f"{self.path}/{action}"
        connection = None
        try:
            connection = kind(self._host, self._port, timeout=_TIMEOUT_SECONDS)
            connection.request(method, path, None if body is None else json.dumps(body), self._headers)
            response = connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise RemoteError(f"Cannot reach {self.name}: {error}. Check the URL.") from None
        except ValueError:  # its message would show the header
            raise QuerykinError(
                "The URL or QUERYKIN_AUTHORIZATION has a character that HTTP forbids."
            ) from None
        finally:
            if connection:
                connection.close()
        if not 200 <= response.status < 300:
            way_out = _way_out(response.status, content)
            raise RemoteError(f"{self.name} answered {response.status}: {way_out}", response.status)
        return content


def _way_out(status: int, content: bytes) -> str:
    if 300 <= status < 400:
        return "a redirect, which is not followed. Give the index's own URL."
    if status in (401, 403):
        return (
            "it refuses the credentials, or this request. Give user:password@ in the URL, "
            "or an Authorization header's value in QUERYKIN_AUTHORIZATION."
        )
    try:
        answer = json.loads(content)
        error = answer.get("error", answer)
        # OpenSearch's, Solr's and Meilisearch's words for it.
        reason = error.get("reason") or error.get("msg") or error["message"]
        return f"{reason[:_LONGEST_REASON].rstrip('.')}."
    except (ValueError, LookupError, TypeError, AttributeError):
        return "check the URL and the index's name."
