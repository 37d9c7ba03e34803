import contextlib

import pytest

from scad.service.settings import GatewaySettings
from tests.service.gateway.sentiment_api import SentimentApi


@pytest.fixture
def api(fused_guard):
    with contextlib.closing(SentimentApi(fused_guard.classifier)) as server:
        yield server


@pytest.fixture
def front(start, api):
    """Starts a gateway before `api`. `proxy` holds the gateway's own settings."""

    def start_gateway(mode, proxy=None, **settings):
        routes = {"routes": ("/predict",), "pass_routes": ("/health", "/predict")}
        gateway = GatewaySettings(upstream=api.url, **routes | (proxy or {}))
        return start(gateway=gateway, mode=mode, **settings)

    return start_gateway
