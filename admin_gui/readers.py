"""The parser's judgement, for the crawler's errands that the admin starts."""

from crawler.plan import Readers
from parser.feeds.load import load_feed
from parser.page import read_page
from parser.platform_json import read_catalog_page

READERS = Readers(read_page=read_page, read_catalog_page=read_catalog_page, load_feed=load_feed)
