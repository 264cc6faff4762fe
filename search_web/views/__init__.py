"""The pages and files that a shopper asks for, one blueprint a module."""
