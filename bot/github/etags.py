"""Keeps an ETag of use after the token has changed, which it does every hour.

GitHub ties a tag to the token, and does not document how. It has been seen to be the SHA-256 of
`<Accept>:<Authorization>:<body>`. Where a reply bears that out, its body is kept, so that its tag
under another token can be worked out. A wrong tag only costs the request that it would have saved.
"""

import hashlib
import zlib
from collections.abc import Mapping


class ETag:
    __slots__ = ("_asker", "_body", "_value")

    def __init__(self, value: str, request_headers: Mapping[str, str], body: bytes) -> None:
        self._value, self._asker = value, _digest(request_headers)
        follows_the_rule = value.removeprefix("W/") == _digest(request_headers, body)
        self._body = zlib.compress(body, 1) if follows_the_rule else None

    def value_for(self, headers: Mapping[str, str]) -> str:
        """What GitHub would call the same body, in reply to these headers."""
        if self._body is not None and (asker := _digest(headers)) != self._asker:
            self._value, self._asker = _digest(headers, zlib.decompress(self._body)), asker
        return self._value


def _digest(headers: Mapping[str, str], body: bytes = b"") -> str:
    asker = "".join(f"{headers[name]}:" for name in ("accept", "authorization") if name in headers)
    digest = hashlib.sha256(asker.encode())
    digest.update(body)
    return f'"{digest.hexdigest()}"'
