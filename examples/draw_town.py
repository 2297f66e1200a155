"""Draws town.osm, the invented town of Липоборск: `python -m examples.draw_town` in the checkout."""

import random
from pathlib import Path

from tests.drawing import Drawing

# A street's name, then the kind, floors and footprint of its usual house.
STREETS = [
    ("Речная улица", "house", 1, (11, 9)),
    ("Берёзовая улица", "house", 2, (12, 11)),
    ("Большая Ямская улица", "apartments", 3, (34, 13)),
    ("Малая Ямская улица", "apartments", 2, (24, 12)),
    ("улица Максима Горького", "apartments", 5, (62, 12)),
    ("улица 8 Марта", "apartments", 5, (62, 12)),
    ("проспект Строителей", "apartments", 9, (70, 15)),
    ("бульвар Строителей", "apartments", 9, (70, 15)),
    ("2-я Заводская улица", "apartments", 12, (40, 18)),
    ("3-я Заводская улица", "apartments", 16, (27, 26)),
]
BLOCK_M, PLOT_M, HOUSES = 130, 84, 20


def draw() -> Drawing:
    chance, town = random.Random(1), Drawing(56.52, 39.11)
    town.boundary("Ярославская область", 4, 0, 0, 30_000)
    town.place("Липоборск", 400, 600, "town")
    town.place("Липоборск", 400, 600, "town", size=2400)
    for row, (street, kind, floors, size) in enumerate(STREETS):
        y = row * BLOCK_M
        town.street(street, (-40, y), (PLOT_M * HOUSES / 2, y))
        for number in range(1, HOUSES + 1):
            x, side = (number - 1) // 2 * PLOT_M, 1 if number % 2 else -1
            levels = floors if number < 7 or chance.random() < 0.75 else None
            width = size[0] * chance.uniform(0.92, 1.08)
            town.house(x, y + side * 24, street, number, levels=levels, size=(width, size[1]), building=kind)
    town.house(0, 4 * BLOCK_M + 60, "улица Максима Горького", "1А", levels=2, size=(44, 22), amenity="kindergarten")
    town.house(170, 4 * BLOCK_M + 62, "улица Максима Горького", "5 к2", levels=9, size=(30, 22), building="apartments")
    town.house(260, 6 * BLOCK_M + 62, "проспект Строителей", "7 к1 с2", size=(40, 20), building="retail", height="7 m")
    town.house(860, 5 * BLOCK_M + 24, "улица 8 Марта", "21/4", levels=5, size=(40, 14), building="apartments")
    town.house(870, 2 * BLOCK_M + 30, "Большая Ямская улица", "23", levels=3, size=(60, 36), building="school")
    town.place("Ольховка", 2600, 300, "hamlet")
    for number in range(1, 11):
        town.house(
            2450 + 35 * number, 300, None, number, levels=1, size=(10, 8), building="house", addr_place="Ольховка"
        )
    return town


if __name__ == "__main__":
    draw().save(Path(__file__).with_name("town.osm"))
