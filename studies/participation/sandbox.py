"""Sending a lab's own page, or one of its files, so that it has no origin and can reach nothing but its own files."""

from collections.abc import Sequence

from django.http import Http404, HttpRequest
from django.http.response import HttpResponseBase


def sandboxed(
    request: HttpRequest, response: HttpResponseBase, own_address: str, platforms: Sequence[str]
) -> HttpResponseBase:
    """Return the response with its restrictions. `own_address` is the folder of all that the page may load.

    The player's own policy keeps the frame from going to another site.
    """
    # Outside the player's frame, nothing would keep it from leaving.
    if request.headers.get("Sec-Fetch-Dest") == "document":
        raise Http404
    own = f"{request.build_absolute_uri(own_address)} data: blob:"
    policy = {
        "sandbox": "allow-scripts allow-forms",
        "default-src": own,
        "script-src": f"{own} 'unsafe-inline' 'unsafe-eval'",
        "style-src": f"{own} 'unsafe-inline'",
        **dict.fromkeys(("frame-src", "object-src", "form-action", "base-uri"), "'none'"),
        "frame-ancestors": " ".join(["'self'", *platforms]),
    }
    response.headers["Content-Security-Policy"] = "; ".join(
        f"{name} {value}" for name, value in policy.items()
    )
    # This covers what the policy does not, such as WebRTC, in the browsers that know it.
    response.headers["Connection-Allowlist"] = "(response-origin)"
    response.headers["X-DNS-Prefetch-Control"] = "off"
    response.headers["Referrer-Policy"] = "no-referrer"
    # To a page with no origin, even its own modules, fonts and data come from another.
    response.headers["Access-Control-Allow-Origin"] = "*"
    return response
