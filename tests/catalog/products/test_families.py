"""Which products link as variants of each other."""

from collections import defaultdict

import pytest

from catalog.attributes.labels import label_variants
from catalog.attributes.reading import read_attributes
from catalog.matching.profile import OfferIdentity, build_profile
from catalog.products.families import family_keys
from catalog.publish import publish_batch
from nakup.demo.products import opening_stock, profiles
from tests.catalog.matching.market import Market

GTIN = "4006381333931"


def keys(*titles, **fields):
    return family_keys([build_profile(OfferIdentity(title, **fields)) for title in titles])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Norvik Arc 5 128 GB space grey", "Norvik Arc 5 256GB teal"),
        ("Norvik Phone NA-4310BK128, 128 GB", "NORVIK NA-4310BE256 mobilni telefon 256 GB"),
        ('Norvik Prism 43" TV', "Norvik Prism 65 inch TV"),
        ("Norvik UE43QX7400 43 4K TV", "Norvik UE55QX7400UXXU Fernseher"),
        ("Norvik 49QX651V TV", "Norvik 65QX651V smart television"),
        ("Fernbox coffee 1 kg", "Fernbox Coffee 6 x 250g"),
        ("Norvik QX5000B headphones", "Norvik QX5000W Kopfhörer"),
        ("Trail shoes, size 42", "Trail shoes, size 43"),
    ],
)
def test_siblings_share_a_key(one, other):
    assert keys(one) & keys(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["Norvik Arc 5 128 GB"], ["Norvik Arc 6 128 GB"]),
        (["Norvik Arc 5 128 GB"], ["Norvik Arc 5 Pro 256 GB"]),
        (["Norvik UE43QX7400 TV"], ["Norvik UE43QX7500 TV"]),
        (["Norvik WM14QX740 washer"], ["Norvik WM26QX740 washer"]),
        (["Norvik QX5000B headphones"], ["Norvik QX5000B headphones case"]),
        (["Norvik ZZ300 KG39VVW31 fridge"], ["Norvik ZZ300 BF525LMS0 microwave"]),
        (["Norvik QX5000 washer", "Norvik washer white"], ["Norvik QX7000 washer", "Norvik washer black"]),
        (["Lamp red"], ["Lamp blue"]),
    ],
)
def test_other_models_share_none(one, other):
    assert not keys(*one) & keys(*other)


@pytest.mark.parametrize(
    ("own", "stray"),
    [("Norvik Arc 5 128 GB", "Norvik Arc 6 128 GB"), ("Norvik QX7000B washer", "Norvik QX5000B washer")],
)
def test_a_wrongly_merged_offer_joins_no_two_families(own, stray):
    assert keys(own, stray, own) == keys(own)
    assert keys(own, stray) == keys(stray, own) in (keys(own), keys(stray))


def test_a_variants_name_varies():
    assert keys("Norvik tent", variant="Solo") == keys("Norvik tent", variant="Duo") != set()


def test_each_of_the_demos_models_is_one_family():
    titles, model_of = defaultdict(list), {}
    for each in (offer for shop in profiles() for offer in opening_stock(shop)):
        titles[each.product.key].append(each.title)
        model_of[each.product.key] = each.product.model_key
    found = {key: keys(*own) for key, own in titles.items()}
    for one in found:
        linked = {other for other in found if found[one] & found[other]}
        assert linked == {other for other in found if model_of[other] == model_of[one]}


def test_siblings_link_through_each_other_and_part_when_the_link_goes(database, settings):
    market = Market(database, settings)
    small = market.sell("a:1", "Norvik Arc 5 phone 128 GB")
    large = market.sell("b:1", "Mobilnik Norvik Arc 5 z zaslonom 512 GB")
    assert market.product(small).family != market.product(large).family
    middle = market.sell("a:2", "Norvik Arc 5 phone 256 GB", gtin=GTIN)
    assert market.sell("b:2", "Mobilnik Norvik Arc 5 z zaslonom 256 GB", gtin=GTIN) == middle
    [family] = {market.product(each).family for each in (small, middle, large)}
    assert family is not None
    market.sell("b:2", "Norvik Arc 5 256 GB", gtin=GTIN)
    assert market.product(small).family == market.product(middle).family != market.product(large).family


def test_a_retitled_product_leaves_its_family_if_it_is_published_before_matching(database, settings):
    market = Market(database, settings)
    small = market.sell("a:1", "Norvik Arc 5 phone 128 GB")
    other = market.sell("a:2", "Norvik Arc 5 phone 256 GB")
    market.store("a:2", "Zelmo garden hose QX9000 green")
    publish_batch(database, settings)
    market.settle()
    assert market.product(small).family != market.product(other).family


def test_variants_are_named_by_the_attributes_that_tell_them_apart():
    def labels(*titles):
        return label_variants([read_attributes(title, None, None) for title in titles], "sl")

    assert labels("Arc 128 GB red 20 W", "Arc rot 256GB 20 W") == ["128 GB", "256 GB"]
    assert set(labels("Arc 128 GB red", "Arc 256 GB red", "Arc 256 GB blau")[2].split(" · ")) == {
        "Modra",
        "256 GB",
    }
    assert labels("Tent Solo red", "Tent Duo red") is None
