"""Traps cost little, and what only looks like one loses no product."""

import itertools
import random
import re

import pytest

from tests.crawler.site import page, product, redirect
from tests.support.marks import sqlite_only

pytestmark = sqlite_only

FILTERS = [f"f{letter}" for letter in "abcdefghijkl"]


def query_filters(request):
    chosen = set(request.query)
    hrefs = ["/list?" + "&".join(f"{name}=1" for name in [*chosen, other]) for other in set(FILTERS) - chosen]
    return chosen, sorted(hrefs)


def path_filters(request):
    chosen = request.path.split("/")[2:]
    return chosen, [f"{request.path}/{other}" for other in FILTERS if other not in chosen]


def joined_filters(request):
    chosen = list(filter(None, request.query.get("tags", "").split(",")))
    return chosen, [f"/list?tags={','.join([*chosen, other])}" for other in FILTERS if other not in chosen]


@pytest.mark.parametrize("filters", [query_filters, path_filters, joined_filters])
@pytest.mark.parametrize("unfiltered", [30, 4])
def test_thirty_products_behind_twelve_free_filters_take_about_sixty_requests(
    operator, site, filters, unfiltered
):
    paths = site.stock(30)

    def listing(request):
        if request.path.startswith("/list"):
            chosen, hrefs = filters(request)
            shown = [path for n, path in enumerate(paths) if FILTERS[n % 12] in chosen] or paths[:unfiltered]
            return page(f"List {sorted(chosen)}", *hrefs, *shown)
        return None

    site.pages["/"], site.fallback = page("Shop", "/list"), listing
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 30
    assert len(site.log) <= 65, site.asked()


def with_paged_filters(site):
    paths = site.stock(30)

    def listing(request):
        number, chosen = int(request.query.get("page", 1)), set(request.query) - {"page"}
        shown = [p for n, p in enumerate(paths) if all(n >> FILTERS.index(name) % 5 & 1 for name in chosen)]
        queries = [[f"{name}=1" for name in sorted(chosen ^ {other})] for other in FILTERS]
        if len(shown) > 10 * number:
            queries.append([*(f"{name}=1" for name in sorted(chosen)), f"page={number + 1}"])
        hrefs = [f"/list?{'&'.join(query)}" for query in queries]
        return page(request.target, *hrefs, *shown[10 * number - 10 : 10 * number])

    site.pages |= {"/": page("Shop", "/list"), "/list": listing}


def test_filters_that_are_paged_too_take_about_sixty_requests(operator, site):
    with_paged_filters(site)
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 30
    assert len(site.log) <= 65, site.asked()


def test_products_past_the_last_unfiltered_page_are_found_deep_in_the_filtered_lists(operator, site):
    paths = site.stock(20)

    def listing(request):
        number, brand = int(request.query.get("page", 1)), request.query.get("brand")
        shown, query = (paths[int(brand) :: 5], f"brand={brand}&") if brand else (paths[:15], "")
        onward = [f"?{query}page={number + 1}"] if number < len(shown) else []
        return page(request.target, *(f"?brand={n}" for n in range(5)), *onward, shown[number - 1])

    site.pages |= {"/": page("Shop", "/list"), "/list": listing}
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 20


def trap_of(request, paths):
    path, query = request.path, request.query
    if path.startswith("/calendar/"):
        year, month = map(int, path.split("/")[2:4])
        days = [f"/calendar/{year}/{month:02}/{day:02}" for day in range(1, 29)]
        return page(path, f"/calendar/{year + month // 12}/{month % 12 + 1:02}", *days)
    if path == "/events":
        return page(request.target, *(f"/events?w={int(query['w']) + step}" for step in (-1, 1)))
    if path.startswith("/loop/"):
        return page(path, "more/", "again/")
    if path.startswith("/grow/"):
        return page(path, *(f"x{random.randrange(10**6)}/" for _ in range(3)))
    if path == "/sale":
        return page("Sale", f"/sale?{request.target.partition('?')[2].replace(';', '%3B')}&amp;amp;pg=3")
    if path == "/all":
        number = int(query.get("page", 1))
        return page(f"Page {number}", f"/all?page={number + 1}", *paths[5 * number - 5 : 5 * number])
    if path == "/list":
        return page(request.target, *query_filters(request)[1], *paths[:3])
    return None


def test_a_shop_full_of_traps_is_read_whole_in_under_400_requests(operator, site):
    paths = site.stock(60)
    traps = ["/calendar/2026/01", "/events?w=5", "/loop/", "/grow/", "/sale?amp%253Bpg=2&amp;pg=3", "/list"]
    site.pages["/"] = page("Shop", *traps, "/all")
    site.fallback = lambda request: trap_of(request, paths)
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 60
    assert len(site.log) < 300, site.asked()
    assert len(site.asked("/all")) <= 15
    assert "trap" in operator.explain("/calendar/2026/01/15")

    site.log.clear()
    operator.crawl()
    assert len(site.log) < 60, site.asked()


def test_endless_paging_stops_even_when_every_page_differs(operator, site):
    paths, shuffled = site.stock(10), random.Random(1)

    def listing(request):
        number = int(request.query.get("page", 1))
        return page("All", f"/?page={number + 1}", *(paths if number == 1 else shuffled.sample(paths, 3)))

    site.pages["/"] = listing
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 10
    assert len(site.asked("page=")) <= 30


@pytest.mark.parametrize("href", ["/c?page={}", "/c/page/{}/", "/c?p={}", "/c?blatt={}", "/c-{}.html"])
def test_long_paging_is_followed_to_its_end(operator, site, href):
    paths = site.stock(45)
    site.pages["/"] = page("Shop", href.format(1))
    site.pages |= {href.format(n + 1): page("List", href.format(n + 2), path) for n, path in enumerate(paths)}
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 45


def test_paging_through_products_that_the_sitemap_knows_reaches_the_one_it_lacks(operator, site):
    paths = site.stock(41)
    site.list_in_sitemap(dict.fromkeys(paths[:40]))
    site.pages["/"] = page("Shop", "/c?page=1")
    site.pages |= {f"/c?page={n + 1}": page("List", f"/c?page={n + 2}", path) for n, path in enumerate(paths)}
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 41


@pytest.mark.parametrize(
    "path",
    [
        "/item.php?id={}",
        "/?p={}",
        "/index.php?a=show&b={}",
        "/index.php?product_id={}&route=product/product",
        "/show?sid={}",
        "/show?key=a1b2c3d4e{}",
        "/2025/03/item-{}",
        "/a/b/c/d/e/item-{}",
    ],
)
def test_every_product_is_fetched_once_whatever_its_url_looks_like(operator, site, path):
    paths = site.stock(50, path)
    site.pages |= {"/": page("Shop", "/list"), "/list": page("List", *paths)}
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 50
    assert len(site.log) <= 50 + 13, site.asked()


def test_products_below_many_empty_categories_of_their_own_pattern_are_found(operator, site):
    paths = site.stock(60, "/item-{}")
    tops = [f"/top-{n}" for n in range(60)]
    site.pages |= {"/": page("Shop", "/all"), "/all": page("All", *tops)}
    for n, top in enumerate(tops):
        site.pages |= {top: page(top, f"/sub-{n}"), f"/sub-{n}": page(f"Sub {n}", paths[n])}
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 60


def with_sessions(site, count, name, token):
    """Thirty products in three lists, with a parameter on every link."""

    def answer(request):
        ending = f"?{name}={token()}"
        menu = [f"{path}{ending}" for path in ("/", "/c/a", "/c/b", "/c/c")]
        if request.path.startswith("/p/"):
            n = int(request.path[3:])
            return product(f"Item {n}", 10 + n, *menu, f"/p/{(n + 1) % count}{ending}")
        if request.path.startswith("/c/"):
            shown = range("abc".index(request.path[3]), count, 3)
            return page(request.path, *menu, *(f"/p/{n}{ending}" for n in shown))
        return page("Shop", *menu) if request.path == "/" else None

    site.fallback = answer


@pytest.mark.parametrize(
    ("name", "spelling", "changes"),
    [("zz", "k81x{:012x}", True), ("zz", "k81x{:012x}", False), ("v", "{}", True), ("sid", "{:08x}f", True)],
)
def test_an_unknown_session_id_costs_little_and_stays_out_of_offers(operator, site, name, spelling, changes):
    numbers = itertools.count(1000, int(changes))
    with_sessions(site, 40, name, lambda: spelling.format(next(numbers)))
    operator.add(site)
    operator.crawl()
    assert len(operator.prices()) == 40
    assert not [offer.url for offer in operator.offers() if "?" in offer.url]
    assert len(site.asked("/p/")) <= 48
    assert len(site.log) <= 70, site.asked()

    operator.recrawl(site, full=True)
    assert len(operator.prices()) == 40
    assert len(site.asked("/p/")) == 40


def with_session_steps(site, form, needs_id=False):
    ids = random.Random(1)
    step = re.compile(form.format("k[0-9a-f]{15}"))

    def links(*paths):
        return [form.format(f"k{ids.getrandbits(60):015x}") + path for path in paths]

    def answer(request):
        path = step.sub("", request.path)
        if path == "/":
            return page("Shop", *links("/", "/c/0", "/c/1"))
        if needs_id and path == request.path:
            return redirect("/", 302)
        if path.startswith("/c/"):
            return page(f"List {path}", *links("/", *(f"/p/{n}" for n in range(int(path[3:]), 12, 2))))
        if path.startswith("/p/"):
            n = int(path[3:])
            return product(f"Item {n}", 10 + n, *links("/", f"/p/{(n + 1) % 12}"))
        return None

    site.fallback = answer


@pytest.mark.parametrize("form", ["/s/{}", "/{}"])
def test_a_session_id_that_is_a_step_of_the_path_is_learned(operator, site, form):
    with_session_steps(site, form)
    operator.add(site)
    operator.crawl()
    assert {offer.url for offer in operator.offers()} == {f"{site.url}/p/{n}" for n in range(12)}
    assert len(site.asked("/p/")) == 12
    assert len(site.log) <= 25, site.asked()
    assert "/s/" not in site.asked()


def test_a_session_step_that_the_shop_needs_is_kept(operator, site):
    with_session_steps(site, "/s/{}", needs_id=True)
    operator.add(site)
    operator.crawl(max_pages=35)
    assert len(operator.prices()) == 12


def test_a_product_id_in_the_path_is_no_session_id_though_the_page_opens_without_it(operator, site):
    paths = ["/p/b00a1111/mug", "/p/b00a2222/cup", "/p/b00a3333/mug"]
    site.pages |= {path: product(f"Item {n}", 10 + n, *paths) for n, path in enumerate(paths)}
    site.pages |= {"/": page("Shop", *paths), "/p/mug": site.pages[paths[0]], "/p/cup": site.pages[paths[1]]}
    operator.add(site)
    operator.crawl()
    assert [offer.url for offer in operator.offers()] == [site.url + path for path in paths]


def test_a_redirect_to_a_new_session_id_each_time_is_one_page(operator, site):
    tokens = iter(["k81x", "p07q"])
    site.pages["/"] = page("Shop", "/mug.html")
    site.pages["/mug.html"] = lambda request: (
        product("Mug") if request.query else redirect(f"/mug.html?SID={next(tokens)}", 302)
    )
    operator.add(site)
    operator.crawl()
    operator.crawl(full=True)
    assert [offer.url for offer in operator.offers()] == [f"{site.url}/mug.html"]
    assert not operator.offers("gone")
