"""The explorer's server and its answers. The page itself is in test_explorer_page.py."""

import json
import os
import socket
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread

import numpy as np
import pytest
from conftest import TOPICS

import biglove
from biglove import plots
from biglove.explorer.changes import changes
from biglove.explorer.examples import examples
from biglove.explorer.remarks import split
from biglove.explorer.server import open_server
from biglove.explorer.views import Views, model_names
from biglove.runtime.arrays import nearest_rows, unit
from biglove.tasks import maps

JSON = {"Content-Type": "application/json"}


@contextmanager
def serving(views, port=0):
    with open_server(views, port) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def views(phrased):
    return Views(phrased, "phrased")


@pytest.fixture(scope="module")
def server(views):
    with serving(views) as found:
        yield found


def fetch(server, path, body=None, headers=JSON):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET" if body is None else "POST", path, body, headers)
    return connection.getresponse()


def test_only_this_machines_names_are_served(server):
    hosts = "localhost:9", "other.test", "127.0.0.1.other.test"
    found = [fetch(server, "/api/model", "{}", JSON | {"Host": host}).status for host in hosts]
    assert server.server_address[0] == "127.0.0.1"
    assert found == [200, 403, 403]


def test_only_the_page_and_its_views_are_served(server):
    assert fetch(server, "/app.js").status == 200
    assert {fetch(server, path).status for path in ("/views.py", "/../views.py")} == {404}
    assert fetch(server, "/api/warm_up", "{}").status == 404
    assert fetch(server, "/api/model", "{}", {"Content-Type": "text/plain"}).status == 400
    assert fetch(server, "/api/model", "", JSON | {"Content-Length": "5000000"}).status == 400


@pytest.mark.parametrize(
    ("view", "given", "message"),
    [
        ("model", "{", "not a JSON object"),
        ("texts", [], "not a JSON object"),
        ("texts", {"a": "cat " * 12_501, "b": "dog"}, "50,000 characters"),
        ("texts", {"a": "cat", "b": "?!"}, "each text needs a word"),
        ("axis", {"low": "cat", "high": "Cat"}, "are the same"),
        ("axis", {"low": "cat", "high": ","}, "needs a word"),
        ("typed", {"text": "\n".join(map(str, range(1001)))}, "1,000 terms"),
        ("expand", {"yes": ["cat"], "no": ["cat"]}, "both a seed and rejected"),
        ("expand", {"yes": "cat"}, "must be a list"),
        ("passages", {"q": "cat"}, "--corpus"),
        ("changes", {}, "second model"),
    ],
)
def test_bad_questions_get_a_message(server, view, given, message):
    body = given if isinstance(given, str) else json.dumps(given)
    assert message in json.load(fetch(server, f"/api/{view}", body))["error"]


def test_a_busy_port_gives_way(vectors, caplog):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with serving(Views(vectors, "model"), port) as server:
            assert f"Using {server.server_port}" in caplog.text


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        ("St. L", ["st louis"]),
        ("U.S", ["u.s."]),
        ("black-h", ["black hole"]),
        ("new ", ["new york city", "new york"]),
        ("new", ["new york city", "news", "new york", "new"]),
        (" ", []),
    ],
)
def test_completions_ignore_how_words_are_joined(typed, keys):
    words, phrases = (
        ["new", "news", "u.s."],
        ["st louis", "black hole", "new york", "new york city"],
    )
    model = biglove.Vectors(words, np.eye(7), phrases, np.array([1, 3, 1, 1, 1, 2, 4]))
    assert [found["key"] for found in Views(model, "").complete(typed, "")["keys"]] == keys


def test_an_axis_takes_columns_and_marks_what_it_guessed(views):
    found = views.axis("cat, ж", "iron", "zinc\nhrose\tdog, 1,000")
    assert {row["key"]: row["source"] for row in found["keys"]} == {
        "zinc": "trained",
        "dog": "trained",
        "hrose": "spelled",
    }
    said = [(remark["field"], remark["word"], remark["kind"]) for remark in found["remarks"]]
    assert said == [
        ("low", "ж", "unknown"),
        ("words", "hrose", "spelled"),
        ("words", "1,000", "unknown"),
    ]
    assert found["ends"] == [["cat"], ["iron"]]


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("1900,1950,2000", ["1900", "1950", "2000"]),
        ("cat,1,000, 5,6\t$12,000,000", ["cat", "1,000", "5", "6", "$12,000,000"]),
        ("2,4-d, cat\nparis, texas", ["2,4-d", "cat", "paris, texas"]),
    ],
)
def test_commas_separate_terms_but_not_inside_a_number_or_a_key(text, terms):
    assert split(biglove.Vectors(["2,4-d", "paris, texas"], np.eye(2)), text) == terms


def test_examples_come_from_the_model(phrased, glove):
    for model in (phrased, glove):
        found = examples(model)
        keys = found.pop("keys")
        assert found.keys() == {"list", "analogy", "texts", "axis"}
        texts = "\n".join(text for fields in found.values() for text in fields.values())
        assert {*keys, *split(model, texts)} <= {*model.keys}
    assert examples(biglove.Vectors(["cat"], [[1.0]])) == {"keys": ["cat"]}


def test_the_filter_reaches_the_map_and_analogies(views):
    assert all(views.map("cat", "phrases", "")["phrases"][1:])
    assert not any(views.map("cat", "words", "")["phrases"])
    assert all(row["phrase"] for row in views.analogy("cat", "dog", "iron", "phrases", "")["keys"])


def test_texts_name_their_unknown_words_and_weigh_their_parts(vectors):
    plain = Views(biglove.Vectors(vectors.keys, vectors.vectors, counts=vectors.counts), "")
    found = plain.texts("the giraffe sleeps", "the volcano")
    assert [remark["word"] for remark in found["remarks"]] == ["giraffe", "sleeps", "volcano"]
    the, giraffe, sleeps = (part["weight"] for part in found["sides"][0]["parts"])
    assert found["is_partial"] and the < giraffe and the + giraffe + sleeps == pytest.approx(1)
    assert plain.texts("giraffe", "cat")["cosine"] is None


def test_phrases_are_listed_by_length(views):
    assert "bird of prey" in [row["key"] for row in views.phrases("3")["terms"]]
    assert "bird of prey" not in [row["key"] for row in views.phrases("2")["terms"]]


def test_models_of_one_name_are_told_apart(tmp_path):
    first, second = (str(tmp_path / name / "model") for name in "ab")
    assert model_names([first, second]) == [f"a{os.sep}model", f"b{os.sep}model"]
    assert model_names([first, first]) == ["model", "model"]
    assert model_names([first, str(tmp_path / "tuned")]) == ["model", "tuned"]


def test_the_command_reads_a_corpus_in_groups(cli, model, texts, write, monkeypatch):
    def stop(views, port):
        opened.append(views)
        raise biglove.BigloveError("stopped")

    opened, rows = [], (f"{1900 + n % 100},{text}\n" for n, text in enumerate(texts))
    table = write("year,text\n" + "".join(rows), "a.csv")
    monkeypatch.setattr("biglove.explorer.server.open_server", stop)
    cli("explore", model, "--corpus", table, status=1)
    cli("explore", model, "--corpus", table, "--by", "year", "--cuts", 1950, status=1)
    assert [views.model()["groups"] for views in opened] == [None, ["1900 to 1949", "1950 to 1999"]]
    assert {views.passages("cat", "")["count"] for views in opened} == {
        " ".join(texts).count("cat")
    }
    assert {views.passages("cat", "")["passages"][0]["cells"][0][0] for views in opened} == {"year"}
    assert "--corpus" in cli("explore", model, "--by", "year", status=1).err
    assert "need --by" in cli("explore", model, "--corpus", table, "--periods", 2, status=1).err
    clustered = "--by", "year", "--cuts", 1950, "--cluster-by", "speaker"
    assert "column 'speaker'" in cli("explore", model, "--corpus", table, *clustered, status=1).err


def test_maps_keep_topics_together(vectors):
    found = maps.frequent_map(vectors)
    distances = np.linalg.norm(found.places[:, None] - found.places, axis=2)
    for words in TOPICS.values():
        order = np.argsort(distances[found.keys.index(words[0])])[:4]
        assert {found.keys[n] for n in order} <= {*words, "the"}
    assert plots.curve(vectors).axes[0].lines[0].get_ydata().tolist() == vectors.training["costs"]


def test_nearest_rows_match_a_full_sort():
    units = unit(np.random.default_rng(0).normal(size=(600, 8)))
    assert np.array_equal(nearest_rows(units, 4), np.argsort(-units @ units.T)[:, 1:5])


def test_changes_allow_for_frequency_rotation_and_size():
    random, counts = np.random.default_rng(0), 100_000 // np.arange(1, 2001)
    words, table = [f"w{n}" for n in range(2000)], random.normal(size=(2000, 40))
    first = biglove.Vectors(words, table, counts=counts)

    def found(rows):
        turned = np.pad(rows, ((0, 0), (0, 8))) @ np.linalg.qr(random.normal(size=(48, 48)))[0]
        return changes(first, biglove.Vectors(words, turned, counts=counts), 2000)["changes"]

    noisy = table + random.normal(size=table.shape) * 6 / counts[:, None] ** 0.5
    assert found(table) == []
    assert not any(row["is_notable"] for row in found(noisy))
    noisy[30] += 0.6 * random.normal(size=40)
    moved, *others = found(noisy)
    assert moved["key"] == "w30" and moved["is_notable"]
    assert moved["distance"] < max(row["distance"] for row in others)
    with pytest.raises(biglove.BigloveError, match="too few"):
        changes(first, biglove.Vectors(words[:3], table[:3]), 1)


def test_the_picture_of_all_keys_names_no_function_word(phrased):
    labels = {text.get_text() for text in plots.map(phrased).axes[0].texts}
    assert labels and labels.isdisjoint(["the", "of", "it", "is"])
