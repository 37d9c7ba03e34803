"""What the operator sets. The defaults live here; the command line shows them."""

from dataclasses import dataclass, field
from pathlib import Path

SERVE_MODES = ("enforce", "repair", "shadow")
GATEWAY_MODES = ("shadow", "flag", "enforce", "repair")


@dataclass(frozen=True, kw_only=True)
class Settings:
    directory: Path
    device: str = "auto"
    threads: int | None = None
    workers: int | None = None
    host: str = "127.0.0.1"
    port: int = 8000
    admin_host: str = "127.0.0.1"
    admin_port: int | None = None
    mode: str | None = "enforce"
    mode_file: Path | None = None
    policy_file: Path | None = None
    api_key_file: Path | None = None
    client_key_file: Path | None = None
    caller_header: str | None = None
    no_auth: bool = False
    no_memory: bool = False
    memory_url: str | None = field(default=None, repr=False)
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

    @property
    def memory_store(self) -> str:
        return "off" if self.no_memory else "shared" if self.memory_url else "local"


@dataclass(frozen=True, kw_only=True)
class GatewaySettings:
    upstream: str
    routes: tuple[str, ...]
    pass_routes: tuple[str, ...] = ()
    allowed_query: tuple[str, ...] = ()
    allowed_fields: tuple[str, ...] = ()
    partial_batches: bool = False
    text_field: str = "inputs"
    label_field: str = "label"
    upstream_timeout: float = 30.0
