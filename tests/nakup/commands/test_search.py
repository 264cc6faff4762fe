from tests.support.marks import sqlite_only


@sqlite_only
def test_the_table_says_when_a_price_is_not_for_a_new_item_in_stock(nakup, tmp_path):
    rows = [
        "title;price;condition;availability",
        "Oak stool;from 70.50;new;",
        "Pine stool;12.00;used;out_of_stock",
    ]
    (tmp_path / "list.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    nakup("import", tmp_path / "list.csv", "--shop", "Fernbox")
    table = nakup("search", "stool").stdout
    assert "from 70.50 EUR " in table
    assert "12.00 EUR, used, out of stock" in table
