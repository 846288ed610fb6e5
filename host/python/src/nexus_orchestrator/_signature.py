"""Checks a delivery as Standard Webhooks asks."""

import base64
import hmac
import re
import time
from collections.abc import Mapping

from ._errors import WebhookError

_TOLERANCE_SECONDS = 300


def verify(body: bytes, headers: Mapping[str, str], secret: str) -> None:
    key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    if not key:
        raise ValueError("the secret is empty; use the one that `subscribe` returned")
    given = {name.lower(): value for name, value in headers.items()}
    event, timestamp, signatures = (given.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
    if not (event and signatures and (event + signatures).isascii() and re.fullmatch(r"[0-9]{1,12}", timestamp)):
        raise WebhookError("the delivery needs the headers webhook-id, webhook-timestamp and webhook-signature")
    if abs(time.time() - int(timestamp)) > _TOLERANCE_SECONDS:
        raise WebhookError(f"the delivery's timestamp is more than {_TOLERANCE_SECONDS} s from this machine's clock")
    digest = hmac.digest(key, f"{event}.{timestamp}.".encode() + body, "sha256")
    expected = f"v1,{base64.b64encode(digest).decode()}"
    if not any(hmac.compare_digest(expected, signature) for signature in signatures.split()):
        raise WebhookError("the delivery's signature does not match; pass the body's exact bytes")
