"""Filters on both engines. Each is checked against the right photos, and against its own Cypher."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from scenestore.errors import InputError
from scenestore.reasoning.catalogue import Catalogue
from scenestore.scene import Scene
from scenestore.store import files, schema
from scenestore.store.writing import Record, drop_orphans, write_batch

TODAY = date(2021, 3, 10)
PHOTOS = {
    "belem": ("/p/Holidays/2019/raw", "2019-07-04T23:59:59", (38.697, -9.206), {"caption": "Regatta at Belém"}),
    "porto": ("/p/Summer Holidays", "2019-12-24T10:00:00", (41.15, -8.61), {"keywords": ["boats", "São João"]}),
    "sydney": ("/p/Holidays", "2019-01-15T10:00:00", (-33.86, 151.2), {}),
    "texas": ("/p/cafe\u0301", "2020-03-01T00:00:00", (33.66, -95.55), {"keywords": ["turkey", "New York"]}),
    "orange": ("/p/work", "2021-03-09T08:00:00", (44.138, 4.81), {}),
    "bath": ("/p/work", "2015-05-05T08:00:00", (51.38, -2.36), {}),
    "scan": ("/p/scans", "1994-05-02T00:00:00", None, {"caption": "Grandma's birthday cakes", "place": "Lisboa"}),
    "siena": ("/p/scans", None, None, {"place": "Siena, Tuscany, Italy", "keywords": ["birthday"]}),
    "plain": ("/p/scans", None, None, {}),
}
DATES = {
    "2019": "belem porto sydney",
    "in July 2019": "belem",
    "summer 2019": "belem sydney",
    "in the summer of 2019": "belem sydney",
    "winter 2019/20": "porto",
    "2019-07-04": "belem",
    "2019-12": "porto",
    "on 4 July 2019": "belem",
    "July 4th, 2019": "belem",
    "24/12/2019": "porto",
    "before 2010": "scan",
    "since March 2020": "texas orange",
    "after March 2020": "orange",
    "until 2015": "scan bath",
    "between 2015 and 2018": "bath",
    "2015-2019": "bath belem porto sydney",
    "from June to December 2019": "belem porto",
    "after 2015 and before 2020": "belem porto sydney",
    "in 2015 and 2020": "bath texas",
    "1994, 2015 or 2020": "scan bath texas",
    "not in 2019": "texas orange bath scan",
    "from the 1990s": "scan",
    "in the 90s": "scan",
    "last year": "texas",
    "last spring": "texas",
    "2 years ago": "belem porto sydney",
    "yesterday": "orange",
    "in the last 13 months": "texas orange",
    "in January and July": "sydney belem",
    "in January and July 2019": "sydney belem",
    "in may": "scan bath",
    "taken in winter": "porto",
}
PLACES = {
    "in Lisbon": "belem scan",
    "in lisboa": "belem scan",
    "in Lisbon, summer 2019": "belem",
    "in Lisbon in July": "belem",
    ", lisbon 2019": "belem",
    "near Matosinhos": "porto",
    "from Portugal": "belem porto",
    "in europe": "belem porto orange bath",
    "in the usa": "texas",
    "in England": "bath",
    "in Italy": "siena",
    "in tuscany": "siena",
    "in Paris": "texas",
    "in Paris, France": "",
    "in tokyo": "",
    "in York": "",
    "in Turkey": "texas",
    "in Bath": "bath",
    "in Orange, France": "orange",
    "place:orange": "orange",
    "in Porto or Sydney": "porto sydney",
    "in Portugal but not in Porto": "belem",
    "outside Europe": "sydney texas scan siena",
    "in Porto and Sydney": "porto sydney",
    "within 5 km of Lisbon": "",
    "within 7km of Lisbon": "belem",
    "within 6 miles of 38.7,-9.1": "belem",
    "near -33.9, 151.2": "sydney",
}
OTHERS = {
    "in folder Holidays": "belem sydney",
    "in folder summer holidays": "porto",
    "in folder Holidays in July": "belem",
    "folder:2019/raw": "belem",
    'folder:"Summer Holidays"': "porto",
    "in the café folder": "texas",
    "in folder nowhere": "",
    "folder:scans -keyword:birthday": "plain",
    '"birthday cake"': "scan",
    '"cake birthday"': "",
    'keyword:"sao joao"': "porto",
    '"boats sao"': "",
    "keyword:birthday and keyword:grandma": "scan",
}
DESCRIPTIONS = [
    *("12 boats", "2000 people", "2000 boats", "a 1950 Ford", "room 2019", "a vase in 2000 pieces", "a man in his 60s"),
    *("people in 1920s clothes", "a dog may bite", "soldiers in march", "a protest march", "a street in winter"),
    *("a 4th of July parade", "a man in Orange", "reading", "a baby in bath", "a dog in turkey", "a dog in a park"),
    *("a bus in London fog", "A Baby In Bath", "a man within 2 m of a ladder", 'a sign that says "stop"'),
    *(
        'a 12" pizza and a 14" plate',
        "papers in the red folder",
        "a cat in sand",
        "and/or <b> `x`",
        "a 2000-piece puzzle",
        'a "selfie" stick',
        'the "Bart" logo',
    ),
]


def store_photo(graph, name, folder, taken_at, position, text):
    latitude, longitude = position or (None, None)
    scene = Scene(id=name, width=4, height=3, taken_at=taken_at, latitude=latitude, longitude=longitude, **text)
    write_batch(graph, [Record(scene)], [files.File(f"{folder}/{name}.jpg", "/p", "", 1, 1, 1, name)])


@pytest.fixture
def empty(graph, settings):
    schema.open_schema(graph)
    return Catalogue(graph, settings)


@pytest.fixture
def catalogue(empty, graph):
    for name, photo in PHOTOS.items():
        store_photo(graph, name, *photo)
    return empty


def passing(catalogue, text):
    filters, _ = catalogue.split(text, TODAY)
    return {name for name, passes in zip(PHOTOS, filters.select(list(PHOTOS)), strict=True) if passes}


@pytest.mark.parametrize("cases", [DATES, PLACES, OTHERS], ids=["dates", "places", "others"])
def test_filters_select_the_right_photos_and_so_does_their_cypher(catalogue, graph, cases):
    found = {}
    for text in cases:
        filters, rest = catalogue.split(f"red boats {text}", TODAY)
        condition, parameters = filters.cypher()
        rows = graph.query(f"MATCH (image:Image) WHERE {condition} RETURN image.id AS id", parameters)
        found[text] = rest, passing(catalogue, f"red boats {text}"), {row["id"] for row in rows}
    expected = {text: ("red boats", set(names.split()), set(names.split())) for text, names in cases.items()}
    assert {text: got for text, got in found.items() if got != expected[text]} == {}


def test_descriptions_are_left_whole(catalogue):
    splits = {text: catalogue.split(text, TODAY) for text in DESCRIPTIONS}
    assert {text: filters.reading for text, (filters, rest) in splits.items() if filters or rest != text} == {}


def test_the_reading_the_evidence_and_the_rest(catalogue):
    filters, rest = catalogue.split('Is there a boat in Lisbon, summer 2019, "regattas"?')
    assert rest == "Is there a boat?"
    assert filters.reading == (
        'in Lisbon, Portugal (within 11 km), taken in summer 2019, with "regattas" in its own text'
    )
    assert filters.evidence("belem") == (
        'taken 5.8 km from Lisbon, taken on 2019-07-04, with the caption "Regatta at Belém"'
    )
    assert catalogue.split("Lisbon")[0].evidence("scan") == 'with the place "Lisboa"'
    assert catalogue.split("2019 boats in Lisbon, a dog")[1] == "boats, a dog"
    assert catalogue.split("show me all photos taken in Porto")[1] == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("01/02/2020", "2020-01-02 or 2020-02-01"),
        ("31 February 2019", "no such date"),
        ("within 5 km of Nowhereville", "No town is called Nowhereville"),
        ("within 5 km of 120,9", "no position"),
        ('keyword:""', "names nothing"),
    ],
)
def test_what_cannot_be_read_is_refused(empty, text, message):
    with pytest.raises(InputError, match=message):
        empty.split(text)


def test_own_words(catalogue):
    assert catalogue.own_words("photos of grandmas birthday") == {
        "scan": (1, "with grandmas, birthday in its own text"),
        "siena": (0.5, "with birthday in its own text"),
    }
    assert catalogue.own_words("the REGATTAS at belem").keys() == {"belem"}
    assert catalogue.quote("porto", "a boat") == 'with the keyword "boats"'


def test_without_places_or_text_names_and_quotes_describe(empty, graph):
    store_photo(graph, "plain", *PHOTOS["plain"])
    assert (empty.own_words("birthday"), empty.split('bus "red" in London')[1]) == ({}, 'bus "red" in London')
    store_photo(graph, "siena", *PHOTOS["siena"])
    assert (list(empty.own_words("birthday")), empty.split('bus "red" in London')[1]) == (["siena"], "bus")


def test_the_copy_follows_edits_moves_and_deletions_and_can_be_deleted(catalogue, graph, settings):
    assert passing(catalogue, "keyword:birthday") == {"scan", "siena"}
    store_photo(graph, "siena", "/p/moved", None, None, {})
    files.set_offline(graph, ["/p/scans/siena.jpg"])
    write_batch(graph, [], [files.File("/p/scans/scan.jpg", "/p", "", 2, 2, 2, "plain")])
    drop_orphans(graph)
    for _ in range(2):
        with ThreadPoolExecutor(3) as pool:
            found = pool.map(
                lambda text: passing(catalogue, text), ["keyword:birthday", "folder:scans", "folder:moved"]
            )
        assert list(found) == [set(), {"plain"}, {"siena"}]
        shutil.rmtree(settings.home / "index")
