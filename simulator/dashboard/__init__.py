"""The dashboard: link → panel → run → view → page. Only the page and the server import Solara."""
