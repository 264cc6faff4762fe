"""The Celery application on Redis. A message only points at work in the database, and may be lost."""

import ssl

from catalog.db.engines import database_url
from catalog.errors import InputError, MissingExtraError, NakupError
from catalog.settings import Settings

try:
    import redis
    from celery import Celery
    from kombu.exceptions import KombuError
    from kombu.utils.url import parse_url
except ImportError as error:
    raise MissingExtraError("Setting broker_url", "cluster") from error

CRAWL_QUEUE = "nakup.crawl"
PARSE_QUEUE = "nakup.parse"
BROKER_ERRORS = (redis.RedisError, KombuError, OSError)


def celery_app(settings: Settings) -> Celery:
    address = str(settings.broker_url)
    if not _is_redis_address(address):
        raise InputError("broker_url must be a Redis address such as redis://localhost:6379/0.")
    if database_url(settings).drivername == "sqlite":
        raise InputError("A cluster needs MySQL or MariaDB: set database_url, or unset broker_url.")
    app = Celery("nakup", broker=settings.broker_url, set_as_current=False)
    app.conf.update(
        # A CELERY_BROKER_URL meant for another program would outrank `broker`, but not these.
        broker_read_url=address,
        broker_write_url=address,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 15},
    )
    if address.startswith("rediss://"):
        # Celery's own default accepts any certificate. `ssl_` options in the address replace this.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    return app


def _is_redis_address(address: str) -> bool:
    try:
        parts = parse_url(address)
    except (ValueError, KeyError):
        return False
    has_number = (parts["virtual_host"] or "0").strip("/").isdecimal()
    return parts["transport"] == "redis+socket" or (parts["transport"] in ("redis", "rediss") and has_number)


def queue_lengths(app: Celery, *queues: str) -> list[int]:
    try:
        with app.pool.acquire(block=True) as connection:
            connection.ensure_connection(max_retries=0)
            return [connection.default_channel.client.llen(queue) for queue in queues]
    except BROKER_ERRORS as error:
        raise NakupError(f"The broker cannot be reached: {error}") from error
