"""Makes polite requests for one shop: robots.txt, throttling, budgets, retries and redirects."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta
from weakref import WeakValueDictionary

from common import limits
from common.affiliate_links import is_network_link, parse_link_template
from common.clock import iso_time, utc_now
from common.feed_addresses import masked_url
from common.settings import Settings
from common.urls import origin_of, resolve_url, split_url
from crawler.http.address_policy import AddressPolicy, DnsCache, UnknownHostError, endpoint_of
from crawler.http.client import HttpClient, RequestOptions, Response
from crawler.http.error_log import FailedRequest
from crawler.http.errors import (
    FetchError,
    NotRequestedError,
    RedirectLoopError,
    StopCrawlError,
    TransientError,
)
from crawler.http.feed_access import FeedAccess
from crawler.http.robots import Robots, robots_text
from crawler.http.signing import RequestSigner
from crawler.http.throttle import THROTTLING, Throttle, retry_after
from crawler.http.traffic import DailyBudget
from crawler.urls.scope import UrlScope
from crawler.urls.skips import Skip, builtin_skip
from storage.shops import Health, Shop

_REMEMBERED_HOSTS = 2000
_OPEN_FILES = 8192


class SharedNetwork:
    """What all shops of a process share: DNS answers, other hosts' robots.txt, and concurrency caps."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.dns = DnsCache()
        self.outside_robots: dict[str, Robots] = {}
        """By origin, for hosts that are no shop's own."""
        self._slots: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        _allow_many_sockets()

    def slots(self, place: str) -> asyncio.Semaphore:
        """Caps the requests in flight to one address or host."""
        slots = self._slots.get(place)
        if slots is None:
            slots = self._slots[place] = asyncio.Semaphore(self.settings.requests_per_address)
        return slots

    def remember_robots(self, origin: str, robots: Robots) -> None:
        if len(self.outside_robots) >= _REMEMBERED_HOSTS:
            self.outside_robots.clear()
        self.outside_robots[origin] = robots

    def close(self) -> None:
        self.dns.close()


def _allow_many_sockets() -> None:
    """Raise the limit on open files, which is often too low for hundreds of shops."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (min(hard, _OPEN_FILES) if hard > 0 else _OPEN_FILES, hard)
            )


RedirectFilter = Callable[[str], Skip | None]
"""Says why a redirect must not be followed."""

REFUSALS = (401, 403, 451, *THROTTLING)

_REDIRECTS = {301: False, 308: False, 302: True, 303: True, 307: True}
_TRANSIENT = (408, *THROTTLING, 500, 502, 503, 504, 520, 521, 522, 523, 524)
_TRIES = 4
_TRIES_WHEN_THROTTLED = 5
_FIRST_BACKOFF = 0.25
# While requests fail one after another, trying each again only adds to the shop's trouble.
_FAULTS_WITH_RETRIES = 2


def is_outage_or_refusal(status: int) -> bool:
    """Whether the status speaks of the server and not of the URL, so that a later request may succeed."""
    return status >= 500 or status in REFUSALS


def refuse_actions(url: str) -> Skip | None:
    """A redirect filter that refuses only actions, such as adding to the cart."""
    return Skip.ACTION if builtin_skip(split_url(url)) is Skip.ACTION else None


class ShopSession:
    """Sends all the requests of one visit."""

    def __init__(
        self,
        network: SharedNetwork,
        shop: Shop,
        scope: UrlScope,
        budget: DailyBudget,
        *,
        holds_lease: Callable[[], bool],
        on_retry_after: Callable[[datetime], Awaitable[None]],
        report: Callable[[str], None],
    ) -> None:
        settings = network.settings
        self.budget = budget
        self.robots: dict[str, Robots] = {}
        """Of the shop's own hosts, by origin."""
        self._delay = settings.delay if shop.delay is None else shop.delay
        self.throttle = Throttle(self._delay)
        self._outside_throttles: dict[str, Throttle] = defaultdict(lambda: Throttle(self._delay))
        self._reading_robots: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._network = network
        self._scope = scope
        self._holds_lease = holds_lease
        self._on_retry_after = on_retry_after
        self._report = report
        self._shop = shop
        self.signer = RequestSigner(settings)
        self._faults = 0
        self._failed: list[FailedRequest] = []
        self.has_requested = False
        address = shop.url or shop.feed_url
        self._policy = AddressPolicy(
            network.dns, [endpoint_of(address)] if address and shop.allow_private else []
        )
        self._client = HttpClient(settings, self._policy, _accept_language(scope.rules.locale))

    def close(self) -> None:
        self._client.close()

    def take_failed_requests(self) -> list[FailedRequest]:
        """Return the requests that have failed since the last call."""
        taken, self._failed = self._failed, []
        return taken

    async def get(
        self,
        url: str,
        options: RequestOptions,
        headers: Mapping[str, str] = {},
        redirect_filter: RedirectFilter = refuse_actions,
        headers_for: str | None = None,
    ) -> Response:
        """The answer at the end of any redirects. Raises FetchError, or StopCrawlError to end the visit.

        The headers go to one URL alone, since a validator means nothing at another: `headers_for`, or `url`.
        """
        return await self._follow(
            url, options, {headers_for or url: headers}, redirect_filter, asks_robots=True
        )

    async def get_feed(
        self, feed: FeedAccess, options: RequestOptions, headers: Mapping[str, str], headers_for: str | None
    ) -> Response:
        """Like `get`, with the feed's login, and also over FTP, which has no robots.txt and no redirects."""
        if not feed.url.startswith("ftp:"):
            by_url = {headers_for or feed.url: headers}
            return await self._follow(feed.url, options, by_url, refuse_actions, asks_robots=True, feed=feed)
        if self._network.settings.proxy:
            raise FetchError("FTP cannot go through the proxy, and nothing is sent round it")
        return await self._send_with_retries(feed.url, options, headers, options.seconds)

    async def robots_of(self, origin: str) -> Robots:
        """Return an origin's robots.txt, reading it if it is old. Raise while it cannot be reached."""
        is_own = self._scope.is_own(origin)
        known = self.robots if is_own else self._network.outside_robots
        async with self._reading_robots[origin]:
            robots = known.get(origin)
            if robots is None or not robots.is_fresh:
                robots = await self._read_robots(origin)
                if is_own:
                    self.robots[origin] = robots
                else:
                    self._network.remember_robots(origin, robots)
        return robots

    def is_disallowed(self, url: str) -> bool:
        """Whether a robots.txt that was already read disallows the URL. It makes no request."""
        robots = self.robots.get(origin_of(url))
        return robots is not None and not robots.allows(url)

    def is_affiliate_link(self, url: str) -> bool:
        """Whether a well-known network, or that of the shop's link template, would count a request for it."""
        template = self._shop.link_template
        return is_network_link(url) or bool(
            template and parse_link_template(template).matches(url, is_shops_own=self._scope.is_own(url))
        )

    async def _read_robots(self, origin: str) -> Robots:
        options = RequestOptions(limit=limits.ROBOTS_BYTES, seconds=limits.FETCH_SECONDS, may_be_cut=True)
        try:
            response = await self._follow(
                f"{origin}/robots.txt", options, {}, refuse_actions, asks_robots=False
            )
        except (NotRequestedError, RedirectLoopError):
            return Robots("", utc_now())
        except FetchError as error:
            if origin != self._front_origin:
                raise
            raise StopCrawlError(f"{origin} cannot be reached: {error}.", Health.FAILING) from error
        if response.status >= 500 or response.status in THROTTLING:
            cause = f"{origin}/robots.txt answers {response.status}"
            if origin != self._front_origin:
                raise TransientError(cause)
            health = Health.BLOCKED if response.status in THROTTLING else Health.FAILING
            raise StopCrawlError(f"{cause}, so nothing may be fetched for now.", health)
        if response.is_success and len(response.body) >= limits.ROBOTS_BYTES:
            self._report(f"Only the first {limits.ROBOTS_BYTES // limits.KB} KB of {response.url} were read.")
        return Robots(robots_text(response.body) if response.is_success else "", utc_now())

    @property
    def _front_origin(self) -> str | None:
        return self._scope.front.origin if self._scope.home else None

    async def _follow(
        self,
        url: str,
        options: RequestOptions,
        headers_by_url: Mapping[str, Mapping[str, str]],
        redirect_filter: RedirectFilter,
        asks_robots: bool,
        feed: FeedAccess | None = None,
    ) -> Response:
        seconds = options.seconds
        is_temporary = False
        for hop in range(limits.REDIRECTS + 1):
            reason = redirect_filter(url) if hop else None
            if (hop or asks_robots) and not feed and self.is_affiliate_link(url):
                reason = Skip.TRACKING
            if asks_robots and not reason:
                robots = await self.robots_of(origin_of(url))
                throttle = self._throttle_of(url)
                throttle.delay = max(throttle.delay, robots.delay)
                reason = None if robots.allows(url) or (feed and feed.opens(url)) else Skip.ROBOTS
            if reason:
                raise NotRequestedError(url, reason, is_redirect=hop > 0, is_temporary=is_temporary)
            headers = {**headers_by_url.get(url, {}), **(feed.headers_for(url) if feed else {})}
            response = await self._send_with_retries(url, options, headers, seconds)
            if response.status not in _REDIRECTS or "location" not in response.headers:
                response.is_temporary = is_temporary
                return response
            target = resolve_url(response.headers["location"].partition("\n")[0], url)
            if target is None:
                raise FetchError("it redirects to something that is not a web address")
            if feed:
                feed.check_redirect(target)
            if not self._scope.is_own(target):
                # A redirect's Retry-After is the wait before following it, to whatever host.
                self._throttle_of(target).hold(self._throttle_of(url).held)
            url = target
            seconds -= response.seconds
            is_temporary |= _REDIRECTS[response.status]
        raise RedirectLoopError(f"it redirects more than {limits.REDIRECTS} times")

    async def _send_with_retries(
        self, url: str, options: RequestOptions, headers: Mapping[str, str], seconds: float
    ) -> Response:
        throttle = self._throttle_of(url)
        attempt = 0
        while True:
            attempt += 1
            may_retry = self._faults < _FAULTS_WITH_RETRIES
            try:
                response = await self._send(url, options, headers, seconds)
            except TransientError:
                if not may_retry or attempt >= _TRIES:
                    self._faults += 1
                    raise
            else:
                if response.status not in _TRANSIENT:
                    self._faults = 0
                    return response
                tries = _TRIES_WHEN_THROTTLED if response.status in THROTTLING else _TRIES if may_retry else 1
                if attempt >= tries or throttle.held > limits.RETRY_WAIT_SECONDS:
                    self._faults += 1
                    return response
            throttle.hold(
                min(max(throttle.delay, _FIRST_BACKOFF) * 2 ** (attempt - 1), limits.RETRY_WAIT_SECONDS)
            )

    async def _send(
        self, url: str, options: RequestOptions, headers: Mapping[str, str], seconds: float
    ) -> Response:
        is_own = self._scope.is_own(url)
        is_budgeted = is_own or options.is_budgeted
        throttle = self._throttle_of(url)
        host, port = endpoint_of(origin_of(url))
        response = Response(url=url)
        async with throttle.turn:
            if is_budgeted:
                self.budget.check()
            await self._wait_for_turn(throttle, is_own)
            address = await self._checked_address(host, port, is_own)
            async with (
                nullcontext() if is_own else self._network.slots(f"//{host}"),
                self._network.slots(address),
            ):
                if not self._holds_lease():
                    raise StopCrawlError("Another worker has taken the shop over.")
                self.has_requested = True
                started, is_error = time.monotonic(), False
                try:
                    await self._request(response, options, headers, seconds)
                    is_error = is_outage_or_refusal(response.status)
                    if is_error:
                        self._note_failure(url, f"it answers {response.status}")
                except FetchError as error:
                    is_error = True
                    self._note_failure(url, str(error))
                    raise
                finally:
                    response.seconds = time.monotonic() - started
                    self.budget.count(response.wire_bytes, is_budgeted, is_error)
                    throttle.rest()
            throttle.note_status(response.status)
            asked = (
                None if response.is_success else retry_after(response.headers.get("retry-after"), utc_now())
            )
            if asked:
                throttle.hold(asked)
        feed_url = self._shop.feed_url
        # The next visit would begin with the feed, so its host speaks for the shop.
        if asked and (is_own or (feed_url and origin_of(url) == origin_of(feed_url))):
            await self._on_retry_after(utc_now() + timedelta(seconds=asked))
        return response

    def _note_failure(self, url: str, cause: str) -> None:
        if self._shop.feed_url:
            # Wherever the feed redirects to may hold a token too.
            url, cause = masked_url(url), FeedAccess(self._shop, self._shop.feed_url).redact(cause)
        self._failed.append(FailedRequest(utc_now(), url, cause))

    async def _request(
        self, response: Response, options: RequestOptions, headers: Mapping[str, str], seconds: float
    ) -> None:
        if response.url == self._shop.feed_url and response.url.startswith("ftp:"):
            from crawler.http.ftp import request_ftp  # Few crawls need it.

            login = (self._shop.feed_user or "", self._shop.feed_password or "")
            await request_ftp(self._policy, login, response, options, headers, seconds)
        else:
            signed = {**headers, **self.signer.headers_for(response.url)}
            await self._client.request(response, options, signed, seconds)

    async def _wait_for_turn(self, throttle: Throttle, is_own: bool) -> None:
        if throttle.held > limits.RETRY_WAIT_SECONDS:
            until = utc_now() + timedelta(seconds=throttle.held)
            if is_own:
                raise StopCrawlError(f"The shop asked for a pause until {iso_time(until)}.", until=until)
            raise TransientError(f"its host asked for a pause until {iso_time(until)}")
        while wait := throttle.wait:
            await asyncio.sleep(wait)

    async def _checked_address(self, host: str, port: int, is_own: bool) -> str:
        """Check the host before sending. Under a proxy this is the only check."""
        try:
            return min(await self._policy.addresses(host, port))
        except UnknownHostError:
            # Behind a proxy there may be no DNS, and the operator has vouched for the shop's own name.
            if is_own and self._network.settings.proxy:
                return host
            raise

    def _throttle_of(self, url: str) -> Throttle:
        return self.throttle if self._scope.is_own(url) else self._outside_throttles[origin_of(url)]


def _accept_language(locale: str | None) -> str | None:
    if not locale:
        return None
    tag = locale.replace("_", "-")
    language = tag.partition("-")[0]
    return tag if tag == language else f"{tag}, {language};q=0.9"
