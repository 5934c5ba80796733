"""Catalogues as shops export them. Every expected value is read off the sample by eye."""

import csv
import json
import random

import pyarrow as pa
import pytest

from querykin import QuerykinError
from querykin.core.arrays import Texts
from querykin.core.settings import Settings
from querykin.logs.catalog import read_catalog
from querykin.logs.catalog_ids import match_ids
from querykin.model.catalog import CatalogTitles

SHOPIFY = """\
Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Option1 Value,Variant SKU,\
Variant Inventory Tracker,Variant Inventory Qty,Variant Inventory Policy,Variant Price,Image Src,Status
shirt,Blue shirt,"<p>Soft
<b>cotton</b></p>",Nordal,,Shirts,"summer, men",S,'0071,shopify,0,deny,20,https://cdn.example/1.jpg,active
shirt,,,,,,,M,'0072,shopify,4,deny,20,,
shirt,,,,,,,,,,,,,https://cdn.example/2.jpg,
hat,Wool hat,,Holm,Apparel > Hats,Caps,,S,H-S,shopify,0,deny,9,,active
mug,Mug,,Holm,,,,Default Title,M-1,shopify,0,continue,9,,active
card,Gift card,,Holm,,,,Default Title,G-1,,0,deny,9,,active
lamp,Lamp,,Holm,,,,S,L-S,shopify,7,deny,9,,draft
lamp,,,,,,,M,L-M,shopify,7,deny,9,,
"""
WOOCOMMERCE = """\
ID,Type,SKU,Name,Published,Short description,In stock?,Stock,Categories,Parent,Position,Brands
44,variable,hoodie,Hoodie,1,Warm\\nand soft,1,,Clothing > Hoodies,,0,Woo
45,variation,hoodie-red,Hoodie - Red,1,,0,0,,hoodie,1,
46,variation,,Hoodie - Blue,1,,backorder,0,,id:44,2,
47,simple,cap,Cap,-1,,1,5,Accessories,,0,
"""
MERCHANT_TSV = """\
id\ttitle\tdescription\tlink\tavailability\tbrand\tgoogle_product_category\tproduct_type
A1\tRed kettle, steel\tBoils &amp; whistles\thttps://www.shop.example/p/kettle?utm_source=g\tin_stock\tAcme\t751\tKitchen
A2\tToaster\t\thttps://www.shop.example/p/toaster\tout of stock\tAcme\t753\t
"""
_ITEMS = """<{item}><g:id>A1</g:id><title>Red kettle, steel</title>
<description><![CDATA[<p>Boils &amp; whistles</p>]]></description>{link}
<g:availability>in_stock</g:availability><g:brand>Acme</g:brand><g:product_type>Kitchen</g:product_type>
<g:shipping><g:country>US</g:country></g:shipping></{item}>
<{item}><g:id>A2</g:id><g:title>Toaster</g:title><g:link>https://www.shop.example/p/toaster</g:link>
<g:availability>out_of_stock</g:availability><g:brand>Acme</g:brand></{item}>"""
_GOOGLE, _KETTLE = 'xmlns:g="http://base.google.com/ns/1.0"', "https://www.shop.example/p/kettle"
MERCHANT_RSS = f"""<?xml version="1.0"?>
<rss {_GOOGLE}><channel><title>Shop</title>
{_ITEMS.format(item="item", link=f"<link>{_KETTLE}</link>")}</channel></rss>"""
MERCHANT_ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom" {_GOOGLE}>
{_ITEMS.format(item="entry", link=f'<link href="{_KETTLE}"/>')}</feed>"""


@pytest.fixture
def products(tmp_path):
    """Return each resource's (title, brand, category, text, available), and the number of products."""

    def read(content, resources, **options):
        if isinstance(content, str | bytes):
            path = tmp_path / "catalog"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
            content = path
        settings = Settings.from_options(**options)
        catalog = read_catalog(content, settings)
        held = CatalogTitles.of(catalog, catalog.match(Texts.of(resources)), settings)
        fields = (held.titles, held.brands, held.categories, held.texts)
        found = [
            (*(" ".join(texts[row].split()) if texts else "" for texts in fields), not gone)
            if row >= 0
            else None
            for row, gone in zip(held.rows, held.out_of_stock(), strict=True)
        ]
        return found, len(held.titles)

    return read


def test_shopify_by_variant(products):
    shirt = ("Blue shirt", "Nordal", "Shirts", "summer, men Soft cotton")
    assert products(SHOPIFY, ["0071", "72", "H-S", "M-1", "G-1", "L-M", "other"]) == (
        [
            (*shirt, False),
            (*shirt, True),
            ("Wool hat", "Holm", "Apparel > Hats", "", False),
            ("Mug", "Holm", "", "", True),
            ("Gift card", "Holm", "", "", True),
            ("Lamp", "Holm", "", "", False),
            None,
        ],
        7,
    )


def test_shopify_by_page_is_in_stock_if_any_variant_is(products):
    pages = [
        "https://shop.example/products/shirt?variant=9",
        "/collections/all/products/shirt",
        "/products/hat",
    ]
    found, count = products(SHOPIFY, pages)
    assert [(row[0], row[-1]) for row in found] == [("Blue shirt", True)] * 2 + [("Wool hat", False)]
    assert count == 5


def test_woocommerce(products):
    inherited = ("Woo", "Clothing > Hoodies", "Warm and soft")
    assert products(WOOCOMMERCE, ["44", "45", "46", "47"]) == (
        [
            ("Hoodie", *inherited, True),
            ("Hoodie - Red", *inherited, False),
            ("Hoodie - Blue", *inherited, True),
            ("Cap", "", "Accessories", "", False),
        ],
        4,
    )


@pytest.mark.parametrize("resources", [["A1", "a2"], ["/p/kettle", "http://shop.example/p/toaster/"]])
@pytest.mark.parametrize(
    "feed",
    [MERCHANT_TSV, MERCHANT_RSS, MERCHANT_ATOM, MERCHANT_RSS.encode("utf-16")],
    ids=["tsv", "rss", "atom", "utf-16"],
)
def test_google_merchant(products, feed, resources):
    assert products(feed, resources) == (
        [
            ("Red kettle, steel", "Acme", "Kitchen", "Boils & whistles", True),
            ("Toaster", "Acme", "", "", False),
        ],
        2,
    )


RECORDS = [
    {"upc": 1, "name": "Sofa", "brand": {"name": "Nordal"}, "tags": ["grey", "big"], "in_stock": True},
    {"upc": 2, "name": "[Bed]", "categories": [{"id": 9, "name": "Beds"}], "tags": [], "in_stock": False},
]
FROM_RECORDS = ([("Sofa", "Nordal", "", "grey, big", True), ("[Bed]", "", "Beds", "", False)], 2)


def test_json_lines(products):
    assert products("\n".join(map(json.dumps, RECORDS)), ["1", "2"]) == FROM_RECORDS


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
def test_a_table(products, library):
    table = pa.Table.from_struct_array(pa.array(RECORDS))
    if library != "pyarrow":
        module = pytest.importorskip(library)
        table = table.to_pandas() if library == "pandas" else module.from_arrow(table)
    assert products(table, ["1", "2"]) == FROM_RECORDS


def test_movielens(products, shared):
    folder = shared / "data" / "movielens-small"
    movies, tags = (
        list(csv.DictReader((folder / name).read_text("utf-8").splitlines()))
        for name in ("movies.csv", "tags.csv")
    )
    titles = {row["movieId"]: " ".join(row["title"].split()) for row in movies}
    tagged = sorted({row["movieId"] for row in tags})
    found, count = products((folder / "movies.csv").read_bytes(), tagged)
    assert ([row[0] for row in found], count) == ([titles[movie] for movie in tagged], len(titles))
    assert found[0][3] == "Adventure, Animation, Children, Comedy, Fantasy"


@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("Acme&#xAE; - Pad&trade; 2", "Acme® - Pad™ 2"),
        ("Salt &amp;amp; pepper&nbsp;mill", "Salt & pepper mill"),
        ("<p class='a'>H<sub>2</sub>O<br/>jug</p><style>p {}</style>", "H2O jug"),
        ("&lt;p&gt;Jug&lt;/p&gt;", "Jug"),
        ("R&D&notes <USB> a < b > c", "R&D&notes <USB> a < b > c"),
    ],
)
def test_html_is_not_words(products, written, title):
    assert products(f"sku,title\n1,{written}\n", ["1"])[0][0][0] == title


@pytest.mark.parametrize(
    ("ids", "resource", "row"),
    [
        (["7", "1001"], "001001", 1),
        (["7", "001001"], "1001", 1),
        (["7", "1,001"], "1001", 1),
        (["0", "7"], "000", 0),
        (["ab", "AB"], "AB", 1),
        (["ab", "AB"], "Ab", -1),
        (["01", "001"], "1", -1),
        (["ab", "ab"], "AB", 0),
        (["7", "1001"], "https://shop.example/p/1001.html", 1),
        (["7", "1001"], "/item.php?product_id=1001&page=7", 1),
        (["7", "104233"], "/red-kettle-104233", 1),
        (["7", "15"], "/iphone-15", -1),
        (["7", "15"], "/list?page=7", -1),
        (["https://a.example/p/1001"], "1001", 0),
        (["https://a.example/about"], "https://b.example/about", -1),
        (["/men/hat"], "/women/hat", -1),
        (["", "7"], "x", -1),
    ],
)
def test_an_id_matches_loosely_only_if_that_is_unique(ids, resource, row):
    assert match_ids({"id": Texts.of(ids)}, Texts.of([resource])).rows.tolist() == [row]


def test_the_id_column_is_found_by_its_values(products):
    rows = "".join(f"{n},x{n},Item {n},{n % 3},k{n}\n" for n in range(9))
    catalog = f"row,sku,title,size,Artikelnummer\n{rows}"
    assert products(catalog, ["k4"])[0][0][0] == products(catalog, ["Item 4"])[0][0][0] == "Item 4"
    # Row numbers match more of these by chance, but not twice as many.
    found, _ = products("row,sku,title\n1,2,A\n2,3,B\n3,9,C\n", ["1", "2", "3"])
    assert [row and row[0] for row in found] == [None, "A", "B"]
    assert products("sku,title,size\na,A,1\nb,B,1\nc,C,2\n", ["1", "2"])[0] == [None, None]


@pytest.mark.parametrize("written", ["1001", "1001.0", '"1,001"', "1 001"])
def test_ids_that_a_spreadsheet_formatted(products, written):
    assert products(f"sku,title\n{written},Sofa\n", ["1001"])[0][0][0] == "Sofa"


def test_named_columns_overrule(products):
    catalog = "sku,alt,title,Name DE,brand,Farbe,Stoff,stock,Lager\n"
    catalog += "1,2,Sofa,Couch,X,rot,Samt,5,0\n2,1,Bed,Bett,X,,,0,3\n"
    named = {"id": "alt", "title": "name de", "brand": "", "text": ["Farbe", "Stoff"], "available": "Lager"}
    assert products(catalog, ["2", "1"], catalog_columns=named)[0] == [
        ("Couch", "", "", "rot Samt", False),
        ("Bett", "", "", "", True),
    ]


def test_stock_that_is_never_kept_is_ignored(products):
    assert products("sku,title,stock\n1,Sofa,0\n2,Bed,0\n", ["1"])[0][0][-1]


def test_the_order_of_rows_does_not_matter(products):
    head, *rows = WOOCOMMERCE.splitlines()
    rows += ["47,simple,cap,Another cap,1,,1,5,Hats,,0,"]
    found = [
        products("\n".join([head, *random.Random(seed).sample(rows, len(rows))]), ["45", "47"])
        for seed in range(3)
    ]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("sku,price\n1,2\n", {}, "no column of titles.*--catalog-column title=NAME"),
        ("sku,title\n1,\n", {}, "no row with a title"),
        (
            "sku,title\n1,a\n",
            {"catalog_columns": {"id": "upc"}},
            "no column 'upc'. Its columns are sku, title",
        ),
        ("sku,title\n1,a\n", {"catalog_columns": {"price": "a"}}, "no role 'price'"),
        (MERCHANT_RSS[:-30], {}, "cannot be read as XML.*line"),
        ("<html><body>Log in</body></html>", {}, "without an <item>"),
    ],
)
def test_a_bad_catalogue(products, content, options, message):
    with pytest.raises(QuerykinError, match=message):
        products(content, ["1"], **options)
