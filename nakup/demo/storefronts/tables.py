"""A Slovene shop from 2007: nested tables, windows-1250, and a session id in every link."""

from hashlib import sha256

from nakup.demo.listings import Listing
from nakup.demo.messages import Request, Response
from nakup.demo.products import read_data
from nakup.demo.storefronts.base import Storefront, View, page_of

_PAGE_SIZE = 10


class Tables(Storefront):
    image_folder = "/slike"
    disallowed = ("/admin/",)
    cart_path = "/kosarica.php"

    def routes(self) -> dict[str, View]:
        return {
            r"/index\.php": self.home,
            r"/katalog\.php": self.department,
            r"/(izdelek|natisni)\.php": self.product,
            r"/kosarica\.php": lambda ask: self._page(ask, "notice.html", notice="Vaša košarica je prazna."),
        }

    def product_path(self, listing: Listing) -> str:
        return f"/izdelek.php?id={listing.number}"

    def department_path(self, department: str) -> str:
        return f"/katalog.php?kat={list(read_data('products')['departments']).index(department) + 1}"

    def department_name(self, department: str) -> str:
        return str(read_data("products")["departments"][department])

    def not_found(self, request: Request) -> Response:
        return self._page(request, "notice.html", notice="Te strani ni mogoče najti.")

    def home(self, request: Request) -> Response:
        offers = [listing for listing in self.listings() if listing.old_price]
        return self._page(request, "list.html", heading="Akcijska ponudba", listings=offers, next_path=None)

    def department(self, request: Request) -> Response | None:
        path = f"/katalog.php?kat={request.number('kat', 0)}"
        listings = [item for item in self.listings() if self.department_path(item.product.department) == path]
        page = request.number("stran", 1)
        if not (shown := page_of(listings, page, _PAGE_SIZE)):
            return None
        return self._page(
            request,
            "list.html",
            heading=self.department_name(shown[0].product.department),
            listings=shown,
            next_path=f"{path}&stran={page + 1}" if page * _PAGE_SIZE < len(listings) else None,
        )

    def product(self, request: Request) -> Response | None:
        listing = self.stock.get(request.number("id", 0))
        return self._page(request, "product.html", listing=listing) if listing else None

    def _page(self, request: Request, name: str, **values: object) -> Response:
        # A visitor without a session gets another id on each page; deriving it keeps the pages repeatable.
        session = request.query.get("PHPSESSID") or sha256(repr(request).encode()).hexdigest()[:32]
        text = self.page(name, session=f"PHPSESSID={session}", **values).body.decode()
        return Response(text.encode("windows-1250", "xmlcharrefreplace"), "text/html")
