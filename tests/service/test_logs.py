import json
import logging

from scad.service.logs import JsonFormatter


def test_a_failure_is_logged_without_its_message(start, caplog):
    server = start()

    def quote_the_text(texts):
        raise ValueError("cannot read 'secret'")

    server.guard.before = quote_the_text
    with caplog.at_level(logging.INFO, "scad"):
        assert "secret" not in server.score("secret").text
    lines = [JsonFormatter().format(record) for record in caplog.records]
    assert "secret" not in "".join(lines)
    failure = json.loads(lines[0])
    assert failure["exception"] == "ValueError"
    assert failure["traceback"][-1].endswith("in quote_the_text")
