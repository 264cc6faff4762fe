"""A shop with no markup, whose empty search lists everything that it sells."""

from nakup.demo.listings import Listing
from nakup.demo.messages import Request, Response
from nakup.demo.products import slug
from nakup.demo.storefronts.base import Storefront, View


class SinglePage(Storefront):
    image_folder = "/img"
    disallowed = ("/cart",)

    def routes(self) -> dict[str, View]:
        return {"/search": self.search, r"/item/\d+": self.product}

    def product_path(self, listing: Listing) -> str:
        return f"/item/{listing.number}"

    def department_path(self, department: str) -> str:
        return f"/search?q={slug(department)}"

    def search(self, request: Request) -> Response:
        wanted = slug(request.query.get("q", ""))
        found = [
            item for item in self.listings() if wanted in slug(f"{item.title} {item.product.department}")
        ]
        return self.page("search.html", listings=found)
