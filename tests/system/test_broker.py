"""What the site asks of Redis before it trusts it, and how long it waits."""

import signal
import subprocess

from tests.system.services import Site, free_port, program, redis

REACHABLE = "module('annotation.jobs.broker').reachable()"


def test_over_tls_the_certificate_must_be_trusted_and_name_the_host(tmp_path):
    port, certificate, key = free_port(), tmp_path / "redis.crt", tmp_path / "redis.key"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    made = [program("openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(made, check=True, capture_output=True)
    tls = ["--port", 0, "--tls-port", port, "--tls-auth-clients", "no"]

    def reachable(host, query=""):
        return Site(tmp_path, REDIS_URL=f"rediss://{host}:{port}/0{query}").query(REACHABLE)

    with redis(port, *tls, "--tls-cert-file", certificate, "--tls-key-file", key):
        trusted = f"?ssl_ca_certs={certificate}"
        assert reachable("127.0.0.1", trusted)
        assert not reachable("127.0.0.1")
        assert not reachable("localhost", trusted)
        assert not reachable("127.0.0.1", "?ssl_min_version=771")


def test_a_redis_that_hangs_counts_as_away(tmp_path):
    site = Site(tmp_path, REDIS_URL=f"redis://127.0.0.1:{(port := free_port())}/0")
    with redis(port) as process:
        assert site.query(REACHABLE)
        process.send_signal(signal.SIGSTOP)
        try:
            assert not site.query(REACHABLE)
        finally:
            process.send_signal(signal.SIGCONT)
