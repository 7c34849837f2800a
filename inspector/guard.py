"""Keep other sites' pages out. Listening on loopback is not enough, since any page can ask for localhost."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, because an SSH tunnel may use another one at its end.
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cache-Control": "no-cache",
}


class OwnPagesOnly:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self.app
        if scope["type"] == "http" and not _allowed(Headers(scope=scope), scope["path"]):
            app = PlainTextResponse("The inspector answers only its own pages, at localhost.", 403)
        await app(scope, receive, send_with_headers)


def _allowed(headers: Headers, path: str) -> bool:
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):  # another site's name, pointed at this machine
        return False
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    # A link in a chat or a notebook may open the page itself, which holds no data.
    followed_link = path == "/" and headers.get("sec-fetch-dest") == "document"
    return followed_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
