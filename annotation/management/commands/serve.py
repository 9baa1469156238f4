import ipaddress
import os
import socket
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from annotation.actions.accounts import setup_path
from annotation.jobs.workers import worker_processes
from annotation.management.address import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    printed_address,
    remember_address,
)
from annotation.management.base import RejoinderCommand, whole_number
from annotation.management.web import serve_web
from annotation.models import Job
from corpora.errors import InputError


class Command(RejoinderCommand):
    help = "Run the web server and, when REDIS_URL is not set, the local workers."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add the demo studies if absent")
        parser.add_argument("--host", default=DEFAULT_HOST, help=f"(default: {DEFAULT_HOST})")
        parser.add_argument(
            "--port",
            type=whole_number(1, 65535),
            default=DEFAULT_PORT,
            help=f"(default: {DEFAULT_PORT})",
        )
        parser.add_argument(
            "--processes",
            type=whole_number(1, 64),
            default=2,
            metavar="N",
            help="web processes (default: 2)",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        host, port = options["host"], options["port"]
        address = _free_address(host, port)
        remember_address(socket.gethostname() if address.is_unspecified else host, port)
        if not address.is_loopback and not settings.REJOINDER_URL:
            # People will come by whatever name their network has for this machine.
            os.environ["REJOINDER_HOSTS"] = "*"
        elif host not in settings.ALLOWED_HOSTS:
            os.environ["REJOINDER_HOSTS"] = ",".join([*settings.ALLOWED_HOSTS, host])
        links = {"Dashboard": setup_path() or "/"}
        if options["demo"]:
            from annotation.actions.demo import install_demo

            links["Annotator"] = install_demo().path

        def announce() -> None:
            for label, path in links.items():
                self.stdout.write(f"{label}: {printed_address()}{path}")
            self.stdout.flush()
            if links["Dashboard"] != "/":
                self.say("The dashboard link works once, to create the first researcher's account.")

        with worker_processes([] if settings.REDIS_URL else Job.Queue.values):
            serve_web(str(address), port, options["processes"], announce)


def _free_address(host: str, port: int) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    # The server's processes share their port, so it would also share it with another Rejoinder.
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, port), family=family) as probe:
            return ipaddress.ip_address(probe.getsockname()[0])
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from error
