"""Write flats.csv: invented prices, with the awkward parts of real tables."""

from pathlib import Path

import numpy as np

random = np.random.default_rng(7)
PREMIUM = {"centre": 60, "riverside": 35, "suburb": 0}

lines = ["listing,district,area_m2,built,metro_km,price"]
for number in range(1, 121):
    district = random.choice(list(PREMIUM))
    area, built = round(random.uniform(28, 130)), random.integers(1955, 2025)
    metro = round(random.uniform(0.1, 4), 1)
    price = 40 + PREMIUM[district] + 2.4 * area + 0.7 * (built - 1955) - 9 * metro
    known_metro = "NA" if number % 40 == 0 else metro
    lines.append(
        f"F-{number:03},{district},{area},{built},{known_metro},{random.normal(price, 15):.0f}"
    )
Path(__file__).with_name("flats.csv").write_text("\n".join(lines) + "\n")
