"""Serves the page to those on this machine who have its token, and lets Solara reach no other machine."""

import os
import secrets
import socket
import threading
import warnings
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.datastructures import MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from simulator.dashboard.panel import ControlPanel
from simulator.errors import InputError

LOOPBACK = "127.0.0.1"
SOLARA_SETTINGS = {
    "SOLARA_APP": "simulator.dashboard.page",
    "SOLARA_MODE": "production",  # in development, the page reports to solara.dev
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    "SOLARA_TELEMETRY_SERVER_USER_ID": "none",  # else one is made up and kept in the home folder
    "SOLARA_ASSETS_PROXY": "true",  # scripts and fonts come from solara-assets, through this server
    "SOLARA_ASSETS_CDN": "nowhere:",  # and a file that is not among them is not fetched
    "SOLARA_THEME_SHOW_BANNER": "false",
}
REFUSAL = "This page needs its token. Open the whole address that `app` printed in the terminal."
SOLARA_KEYS = {"kernelid", "modelid"}  # in an address, they would leave the page blank


class TokenGuard:
    """Refuses every request and websocket without the token: in its address, or in the cookie that such a one gets."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token = app, token
        self.cookie = f"votefusion-{port}"  # a browser shares its cookies between ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                cookie = f"{self.cookie}={self.token}; Path=/; HttpOnly; SameSite=Strict"
                MutableHeaders(scope=message).append("set-cookie", cookie)
            await send(message)

        if scope["type"] != "lifespan" and not self._admits(HTTPConnection(scope)):
            refusal = PlainTextResponse(REFUSAL, 403) if scope["type"] == "http" else WebSocketClose()
            await refusal(scope, receive, send)
        elif scope["type"] == "http" and (keys := SOLARA_KEYS & HTTPConnection(scope).query_params.keys()):
            refusal = PlainTextResponse(f"“{min(keys)}” is not a setting. Take it out of the address.", 400)
            await refusal(scope, receive, send)
        else:
            await self.app(scope, receive, send_with_cookie)

    def _admits(self, connection: HTTPConnection) -> bool:
        """A page on another port could make the browser send the cookie, but not with this origin."""
        own = f"http://{connection.headers.get('host')}"
        # The cookie counts beside an old token too, so that a link outlives the server that it was made with.
        given = connection.query_params.get("token", ""), connection.cookies.get(self.cookie, "")
        has_token = any(secrets.compare_digest(each.encode(), self.token.encode()) for each in given)
        return has_token and connection.headers.get("origin", own) == own


def serve(panel: ControlPanel, port: int, open_browser: bool) -> None:
    """Until Ctrl-C. The version check belongs to Solara's own command, which this does not use."""
    with _listen(port) as listener, TemporaryDirectory(prefix="votefusion-") as private, suppress(KeyboardInterrupt):
        configure_solara()
        import uvicorn
        from solara.server.starlette import app

        from simulator.dashboard import page

        page.served.panel = panel
        port, token = listener.getsockname()[1], secrets.token_hex(24)
        # A web site can point a name of its own at loopback; it gets no answer.
        guarded = TrustedHostMiddleware(TokenGuard(app, token, port), allowed_hosts=[LOOPBACK, "localhost"])
        server = uvicorn.Server(uvicorn.Config(guarded, log_level="warning", workers=1, timeout_graceful_shutdown=3))
        address = f"http://{LOOPBACK}:{port}/?token={token}"
        print(f"The dashboard is at {address} (Ctrl-C stops it).", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(redirect_to(address, Path(private)),), daemon=True).start()
        server.run([listener])


def redirect_to(address: str, folder: Path) -> str:
    """The address of a file that leads there. Other users can read a browser's command line, so it gets no token."""
    file = folder / "dashboard.html"
    file.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}">', encoding="utf-8")
    return file.as_uri()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise InputError(
            f"--port {port}: cannot listen there ({cause}). Give another, or 0 for any free one."
        ) from None


def configure_solara() -> None:
    """It reads the environment as it is imported, in any letter case."""
    for name in [name for name in os.environ if name.upper().startswith("SOLARA_")]:
        del os.environ[name]
    os.environ.update(SOLARA_SETTINGS)
    warnings.filterwarnings("ignore", "Cookies with samesite=none require https")  # it falls back to stricter ones
