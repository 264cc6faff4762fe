"""Gets a shop's logo from its front page, with the same session, robots.txt and budgets as its pages."""

from datetime import timedelta
from functools import partial

from common import limits
from common.clock import utc_now
from common.compression import gzip_body
from common.errors import InputError
from common.logos import read_logo
from common.processes import ProcessLimitError
from common.urls import resolve_url
from crawler.context import ShopContext
from crawler.http.client import RequestOptions, Response
from crawler.http.errors import (
    FetchError,
    NotRequestedError,
    PrivateAddressError,
    RedirectLoopError,
    StopCrawlError,
    TooLargeError,
)
from crawler.http.session import RedirectFilter, is_outage_or_refusal, refuse_actions
from crawler.pages.loader import PageLoader, PageResult
from crawler.pages.markup import HtmlPage
from crawler.resources import in_thread
from crawler.urls.skips import Skip
from storage.shop_logos import SHOP_LOGO_BOX, is_logo_due, save_failed_search, save_found_logo

_REFRESH = timedelta(days=30)
_RETRY = timedelta(days=3)
_MOST_PICTURES = 3
_SMALLEST_SIDE = 32
_PAGE = RequestOptions(accept="text/html", limit=limits.PAGE_BYTES, seconds=limits.FETCH_SECONDS)
_PICTURE = RequestOptions(
    accept="image/png,image/webp,image/jpeg", limit=limits.LOGO_BYTES, seconds=limits.FETCH_SECONDS
)


async def update_logo(context: ShopContext, loader: PageLoader, front: PageResult | None) -> None:
    """Search for the logo if that is due. `front` is this round's answer for the front page, if any.

    A failure is only noted with the logo. It never ends the visit, or changes the shop's health.
    """
    shop_id = context.shop.id
    is_due = await context.resources.read(partial(is_logo_due, shop_id=shop_id))
    if not (is_due and context.scope.home):
        return
    try:
        url, png = await _first_usable_picture(context, await _front_page(context, loader, front))
    except (FetchError, StopCrawlError, InputError, ProcessLimitError) as error:
        wait = _RETRY if isinstance(error, FetchError | StopCrawlError) else _REFRESH
        save = partial(save_failed_search, error=str(error).rstrip("."), due_at=utc_now() + wait)
    else:
        save = partial(save_found_logo, url=url, png=png, due_at=utc_now() + _REFRESH)
    await context.writer.commit_with(lambda db: save(db, shop_id))


async def _front_page(context: ShopContext, loader: PageLoader, front: PageResult | None) -> HtmlPage:
    """Return the round's front page. It is requested only if the round read a feed, or was told 304."""
    page = front.page if front else None
    if front is None or front.response.status == 304:

        def stay_on_site(url: str) -> Skip | None:
            return refuse_actions(url) if context.scope.is_own(url) else Skip.OTHER_HOST

        response = await _get(context, str(context.scope.front), _PAGE, stay_on_site)
        page = await loader.open(
            response.url, gzip_body(response.body), response.headers, with_offers=False, with_logo=True
        )
    if page is None or page.is_challenge or page.is_maintenance:
        raise FetchError("the front page could not be read")
    if page.is_noindex or "noimageindex" in page.directives:
        raise InputError("the front page asks robots not to keep its pictures")
    return page


async def _first_usable_picture(context: ShopContext, page: HtmlPage) -> tuple[str, bytes]:
    """Return the URL and the PNG. After a refusal or an outage, no other picture is asked for."""
    links = (resolve_url(link, page.base_url) for link in page.logo_links)
    urls = [url for url in links if url and not refuse_actions(url)]
    problem = "the front page names none, or only an SVG file"
    for url in urls[:_MOST_PICTURES]:
        try:
            response = await _get(context, url, _PICTURE)
            logo = await in_thread(context.resources.short_work, read_logo, response.body, SHOP_LOGO_BOX)
        except InputError as error:
            problem = str(error)
            continue
        if max(logo.original_size) >= _SMALLEST_SIDE and not logo.is_blank:
            return url, logo.png
        problem = f"{url} is too small, or white on white"
    raise InputError(problem)


async def _get(
    context: ShopContext, url: str, options: RequestOptions, redirect_filter: RedirectFilter = refuse_actions
) -> Response:
    """Raise InputError for a failure that will last, and FetchError for one that may pass."""
    try:
        response = await context.session.get(url, options, redirect_filter=redirect_filter)
    except (NotRequestedError, PrivateAddressError, RedirectLoopError, TooLargeError) as error:
        raise InputError(f"{url} was not read: {error}") from error
    if not response.is_success:
        may_pass = is_outage_or_refusal(response.status)
        raise (FetchError if may_pass else InputError)(f"{url} answers {response.status}")
    return response
