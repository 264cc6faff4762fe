"""What Nakup knows: shops, offers, products, prices and the search index."""
