"""Serves the application with waitress."""

import gc
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from ipaddress import IPv6Address
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask
from waitress import wasyncore
from waitress.server import TcpWSGIServer, create_server

from admin_gui.auth import setup_link
from common import limits
from common.errors import NakupError
from common.settings import Settings
from nakup.app import create_app
from nakup.cli.fair_dispatch import FairDispatcher
from nakup.cli.large_requests import DiscardingChannel
from nakup.cli.search_turns import SearchTurns
from nakup.cli.terminal import say
from nakup.cli.web_processes import ConnectionCounts, further_processes
from search_web.context import flush_counts
from search_web.warm_up import warm_up
from storage.database import Database

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_FORWARDED = {"x-forwarded-for", "x-forwarded-proto", "x-forwarded-host"}


def bind(settings: Settings, host: str | None, port: int | None) -> socket.socket:
    """Take the address that the command line names, else that of the settings. Port 0 takes a free one.

    Connections are refused until it is served, so a proxy or a health check waits for a site that is ready.
    """
    host = host or settings.host
    port = settings.port if port is None else port
    with _explaining_failure(host, port), ExitStack() as on_failure:
        listener = on_failure.enter_context(socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET))
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if ":" in host:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listener.bind((host, port))
        on_failure.pop_all()
    return listener


def listen(settings: Settings, host: str | None, port: int | None) -> socket.socket:
    """As `bind`, but connections wait until they are served."""
    listener = bind(settings, host, port)
    _open(listener)
    return listener


def _open(listener: socket.socket) -> None:
    with _explaining_failure(*listener.getsockname()[:2]):
        listener.listen()


@contextmanager
def _explaining_failure(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise NakupError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another with --port or --host."
        ) from error
    except TypeError as error:  # How the socket module refuses a name that it cannot encode.
        raise NakupError(f"Cannot listen on {host}: it is not a host name.") from error


def at_address(settings: Settings, listener: socket.socket) -> Settings:
    """The settings with the port in use, so that links in mail and the User-Agent name it."""
    return settings.model_copy(update={"port": listener.getsockname()[1]})


def local_address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = _LOOPBACK_FOR.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(settings: Settings, database: Database, listener: socket.socket) -> Iterator[None]:
    """Serve from this process while the block runs, and say where."""
    app = create_app(at_address(settings, listener), database)
    with _serving_app(app, database, settings, listener, ConnectionCounts(1), 0):
        _announce(database, settings.base_url or local_address(listener))
        yield


@contextmanager
def serving_on_all_cores(settings: Settings, database: Database, listener: socket.socket) -> Iterator[None]:
    """As `serving`, but warmed up and from `web_processes` processes. Call it before any thread starts."""
    app = create_app(at_address(settings, listener), database)
    warm_up(app)
    database.close()  # A connection cannot be shared with a forked process. Each opens its own.
    gc.freeze()
    _open(listener)
    counts = ConnectionCounts(settings.web_processes)
    serve = partial(_serving_app, app, database, settings, listener, counts)
    with further_processes(settings.web_processes - 1, serve), serve(0):
        _announce(database, settings.base_url or local_address(listener))
        yield


def _taking_turns(app: WSGIApplication, database: Database) -> WSGIApplication:
    """With MySQL, one thread can use the time in which another waits for the database."""
    return SearchTurns(app) if database.is_sqlite else app


@contextmanager
def _serving_app(
    app: Flask,
    database: Database,
    settings: Settings,
    listener: socket.socket,
    counts: ConnectionCounts,
    number: int,
) -> Iterator[None]:
    proxy: dict[str, Any] = {"trusted_proxy": settings.trusted_proxy, "trusted_proxy_headers": _FORWARDED}
    channels: dict[int, Any] = {}
    server = create_server(
        _with_whole_addresses(_taking_turns(app, database)),
        channels,
        sockets=[listener],
        threads=settings.web_threads,
        ident="Nakup",
        max_request_header_size=limits.REQUEST_HEADER_BYTES,
        max_request_body_size=limits.REQUEST_BYTES,
        connection_limit=limits.CONNECTIONS,
        channel_timeout=limits.IDLE_CONNECTION_SECONDS,
        **(proxy if settings.trusted_proxy else {}),
    )
    assert isinstance(server, TcpWSGIServer)
    server.channel_class = DiscardingChannel
    _share_connections(server, counts, number)
    fair: Any = FairDispatcher(server.task_dispatcher, settings.web_threads, settings.trusted_proxy)
    server.task_dispatcher = fair
    gc.freeze()  # A full collection would otherwise walk all loaded code during some shopper's request.
    stopping = threading.Event()

    def run() -> None:
        while not stopping.is_set():
            # select() cannot watch descriptors above 1,023, which a crawl in the same process reaches.
            wasyncore.loop(server.adj.asyncore_loop_timeout, use_poll=True, map=channels, count=1)

    thread = threading.Thread(target=run, name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        stopping.set()
        server.pull_trigger()
        thread.join(timeout=5)
        wasyncore.close_all(channels)  # Last, since `pull_trigger` writes to a pipe that is among them.
        flush_counts(app)


def _share_connections(server: Any, counts: ConnectionCounts, number: int) -> None:
    """Have the server report its connections on each turn of its loop, and leave new ones to idler ones."""
    is_readable, accept = server.readable, server.handle_accept

    def report_and_ask() -> bool:
        counts.report(number, len(server.active_channels))
        return bool(is_readable())

    def yield_and_accept() -> None:
        counts.yield_to_idler(number)
        accept()

    server.readable, server.handle_accept = report_and_ask, yield_and_accept


def _with_whole_addresses(app: WSGIApplication) -> WSGIApplication:
    """Restore the visitor's address where waitress took the end of `::ffff:192.0.2.7` for a port."""

    def serve(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # waitress leaves this header only from the trusted proxy, and only its last address.
        if forwarded := environ.get("HTTP_X_FORWARDED_FOR"):
            with suppress(ValueError):
                address = IPv6Address(forwarded.strip('"[').partition("]")[0])
                environ["REMOTE_ADDR"] = str(address.ipv4_mapped or address)
        return app(environ, start_response)

    return serve


def _announce(database: Database, address: str) -> None:
    say(f"Site:  {address}/")
    say(f"Admin: {address}/admin/")
    with database.write() as db:
        link = setup_link(db, address)
    if link:
        say(f"The admin has no password yet. Set one with this link, which works once:\n  {link}")
