"""The scratch project and the handbook that the sample sessions work on."""

from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

# The demo swaps this for a fake token as it publishes, so that no file holds one.
SECRET_MARK = "PLANTED_BY_THE_DEMO"


class Module(NamedTuple):
    """A working module. Putting `broken` in place of `sound` makes its test fail."""

    name: str
    function: str
    parameters: str
    purpose: str
    body: str
    cases: dict[str, str]
    sound: str
    broken: str
    symptom: str

    @property
    def path(self) -> str:
        return f"shop/{self.name}.py"

    @property
    def test_path(self) -> str:
        return f"tests/test_{self.name}.py"


MODULES = (
    Module(
        "discounts", "discounted", "cents, percent", "The price after a discount, which is capped at 90%.",
        "if percent < 0:\n    raise ValueError('a discount cannot be negative')\n"
        "percent = min(percent, 90)\nreturn cents - cents * percent // 100",
        {"1000, 10": "900", "1000, 0": "1000", "1000, 95": "100"},
        "min(percent, 90)", "max(percent, 90)", "every discount comes out as 90%",
    ),
    Module(
        "paging", "page_count", "items, per_page", "How many pages a listing needs. An empty one still has a page.",
        "full, left_over = divmod(items, per_page)\nreturn max(1, full + bool(left_over))",
        {"0, 20": "1", "40, 20": "2", "41, 20": "3"},
        "full + bool(left_over)", "full", "the last page of the catalogue is missing",
    ),
    Module(
        "shipping", "postage", "grams, cents", "Postage in cents. It is free from an order of 50.00.",
        "if cents >= 5000:\n    return 0\nfor limit, price in ((500, 350), (2000, 590)):\n"
        "    if grams <= limit:\n        return price\nreturn 990",
        {"400, 1200": "350", "1500, 1200": "590", "9000, 5000": "0"},
        "cents >= 5000", "cents > 5000", "an order of exactly 50.00 is charged postage",
    ),
    Module(
        "slugs", "slug", "title", "The part of a product's address that comes from its title.",
        "letters = (c if c.isalnum() else ' ' for c in title.lower())\nreturn '-'.join(''.join(letters).split())",
        {"'Tea Pot'": "'tea-pot'", "'  Mug, large '": "'mug-large'", "'no. 7'": "'no-7'"},
        "title.lower()", "title", "product links keep their capital letters",
    ),
    Module(
        "stock", "available", "on_hand, reserved", "What can still be sold, by item.",
        "left = {item: count - reserved.get(item, 0) for item, count in on_hand.items()}\n"
        "return {item: count for item, count in left.items() if count > 0}",
        {"{'mug': 3}, {'mug': 1}": "{'mug': 2}", "{'mug': 1}, {'mug': 1}": "{}", "{'pot': 2}, {}": "{'pot': 2}"},
        "reserved.get(item, 0)", "reserved[item]", "the stock page crashes for items with no reservations",
    ),
    Module(
        "refunds", "shares", "cents, ways", "Splits a refund over several payments without losing a cent.",
        "each, extra = divmod(cents, ways)\nreturn [each + (place < extra) for place in range(ways)]",
        {"100, 3": "[34, 33, 33]", "90, 3": "[30, 30, 30]", "1, 2": "[1, 0]"},
        "place < extra", "place <= extra", "split refunds pay out a cent too much",
    ),
    Module(
        "retries", "delays", "attempts", "Seconds to wait before each retry of a webhook.",
        "waits = []\nfor attempt in range(attempts):\n    waits.append(min(2**attempt, 30))\nreturn waits",
        {"0": "[]", "3": "[1, 2, 4]", "7": "[1, 2, 4, 8, 16, 30, 30]"},
        "2**attempt", "2 * attempt", "the first webhook retry does not wait",
    ),
)  # fmt: skip

SETTINGS = {
    "checkout": {"timeout_seconds": 20, "basket_limit": 50, "guest_orders": 1, "address_lines": 3},
    "search": {"page_size": 20, "cache_seconds": 300, "shortest_query": 2, "suggestions": 5},
    "mail": {"batch_size": 100, "retry_limit": 4, "quiet_hours": 8, "digest_days": 7},
    "warehouse": {"reorder_level": 12, "reserve_minutes": 15, "pick_list_size": 40, "count_days": 30},
}

HANDBOOK = {
    "refund policy": "A refund goes back to the payments that the order was made with, oldest first. Refunds above "
    "200.00 need a second approver. Postage is refunded only when the whole order comes back.",
    "webhook retries": "A webhook is tried seven times, with waits that double up to 30 seconds. Receivers must accept "
    "the same delivery twice. After the last attempt the delivery is parked for three days.",
    "release process": "Releases leave on Tuesday and Thursday mornings. The release owner tags the main branch, "
    "watches the error rate for an hour and rolls back if it doubles. Schema changes ship one release ahead.",
    "data retention": "Orders are kept for seven years, baskets for 30 days and search logs for 14. A customer's "
    "request for erasure removes the name and address and keeps the totals.",
    "stock reservations": "Adding an item to a basket reserves it for 15 minutes. Payment turns the reservation into "
    "an order line. The nightly count corrects the stock and never cancels a paid order.",
    "incident response": "Whoever is on call acknowledges a page within ten minutes and opens an incident channel. "
    "Checkout outages rank first. A review follows within five working days.",
    "discount rules": "Discounts do not stack, and the customer gets the best single one. No discount may pass 90%. "
    "Gift cards count as payment, so they combine with any discount.",
    "postage rates": "Parcels up to 500 g cost 3.50 and up to 2 kg cost 5.90. Anything heavier costs 9.90. An order "
    "of 50.00 or more, after discounts, ships free.",
}

LANGUAGES = {"Dutch": "nl", "Polish": "pl", "Danish": "da", "Finnish": "fi"}

# Adding a locale takes three steps, and nothing but the code says so.
_LOCALE_FILES = {
    "locales/shopfront/en.json": '{"basket": "Basket", "pay": "Pay now"}\n',
    "locales/index.json": '["en"]\n',
    "tools/add_locale.py": """\
        import argparse, shutil

        parser = argparse.ArgumentParser(description="Starts a catalogue's translation from its English texts.")
        parser.add_argument("--catalogue", required=True)
        parser.add_argument("--locale", required=True)
        options = parser.parse_args()
        folder = f"locales/{options.catalogue}"
        print("Wrote", shutil.copy(f"{folder}/en.json", f"{folder}/{options.locale}.json"))
    """,
    "tools/build_index.py": """\
        import json, pathlib

        codes = sorted({file.stem for file in pathlib.Path("locales").glob("*/*.json")})
        pathlib.Path("locales/index.json").write_text(json.dumps(codes))
        print(len(codes), "locales indexed")
    """,
    "tests/test_locales.py": """\
        import json, pathlib


        def test_the_index_is_current():
            codes = sorted(file.stem for file in pathlib.Path("locales/shopfront").iterdir())
            assert json.loads(pathlib.Path("locales/index.json").read_text()) == codes
    """,
}


def write_project(root: Path) -> None:
    files = {
        "shop/__init__.py": '"""The rules of a small web shop."""\n',
        "README.md": "# shop\n\nPricing, stock and delivery rules. Settings are in `config/`, a file a service.\n\n"
        + "".join(f"- `{module.path}`: {module.purpose}\n" for module in MODULES),
        "CHANGELOG.md": "# Changes\n\n## Next release\n\n## 1.4\n\n- Split refunds over payments.\n- Retry webhooks.\n",
        ".gitignore": "__pycache__/\n.pytest_cache/\n.env\n",
        ".env": f"SHOP_REGION=north\nGITHUB_TOKEN={SECRET_MARK}\n",
    }
    files |= {name: dedent(text) for name, text in _LOCALE_FILES.items()}
    for service, values in SETTINGS.items():
        lines = "".join(f"{name} = {value}\n" for name, value in values.items())
        files[f"config/{service}.toml"] = f"# Read once, when the {service} service starts.\n[{service}]\n{lines}"
    for module in MODULES:
        body = "".join(f"    {line}\n" for line in (f'"""{module.purpose}"""', *module.body.splitlines()))
        files[module.path] = f"def {module.function}({module.parameters}):\n{body}"
        files[module.test_path] = f"from shop.{module.name} import {module.function}\n" + "".join(
            dedent(f"""

                def test_{module.function}_{number}():
                    assert {module.function}({given}) == {wanted}
            """)
            for number, (given, wanted) in enumerate(module.cases.items(), 1)
        )
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
