"""What the operator sets. The defaults live here; the command line shows them."""

from dataclasses import dataclass
from pathlib import Path

SERVE_MODES = ("enforce", "shadow")
GATEWAY_MODES = ("shadow", "flag", "enforce")


@dataclass(frozen=True, kw_only=True)
class Settings:
    directory: Path
    device: str = "auto"
    threads: int | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    mode: str | None = "enforce"
    mode_file: Path | None = None
    api_key_file: Path | None = None
    no_auth: bool = False
    nest_single: bool = False
    max_texts: int = 256
    max_text_chars: int = 20_000
    max_body_bytes: int = 2 * 2**20
    max_queue_requests: int = 1024
    max_queue_chars: int = 8_000_000
    request_timeout: float = 60.0
    body_timeout: float = 10.0
    drain_delay: float = 5.0
    drain_timeout: float = 75.0
    log_level: str = "info"
    access_log: bool = False
    rejected_file: Path | None = None
    sample_file: Path | None = None
    sample_rate: float = 0.01
    max_file_bytes: int = 100 * 2**20


@dataclass(frozen=True, kw_only=True)
class GatewaySettings:
    """The proxy's side. The admin port takes its address from `Settings`."""

    upstream: str
    routes: tuple[str, ...]
    host: str = "127.0.0.1"
    port: int = 8000
    pass_routes: tuple[str, ...] = ()
    allowed_query: tuple[str, ...] = ()
    text_field: str = "inputs"
    label_field: str = "label"
    upstream_timeout: float = 30.0
