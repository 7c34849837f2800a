import csv
import datetime
import io
import json
import os
import tarfile
import unicodedata
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import write_pictures
from hypothesis import given, settings
from hypothesis import strategies as st

from impasto.errors import UsageError
from impasto.pipeline.inputs import InputFinder
from impasto.pipeline.keys import base_key
from impasto.pipeline.outcomes import Failed
from impasto.pipeline.reading import open_input
from impasto.pipeline.settings import ManifestOptions
from impasto.pipeline.tables import read_table


def find(*names, **options):
    return list(InputFinder(ManifestOptions(**options)).find([str(name) for name in names]))


def stems(*names, **options):
    return [item.stem for item in find(*names, **options)]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def write_tar(path, members):
    with tarfile.open(path, "w:gz" if path.name.endswith("gz") else "w") as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
    return path


@pytest.fixture
def images(tmp_path):
    return write_pictures(tmp_path / "img", ["a", "b c", "café, [1]"])


def test_a_folder_gives_its_images_and_no_hidden_or_sidecar_file(tmp_path):
    touch(
        tmp_path, "b.JPG", "a.v2.heic", "sub/deep/c.tiff", "b.JPG.xmp", "b.txt", "b.regions.png", "Thumbs.db"
    )
    touch(
        tmp_path, "._b.JPG", ".cache/d.png", "__MACOSX/e.jpg", "old/dataset.json", "old/tip.png", "old/x.tar"
    )
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    assert stems(tmp_path) == ["a.v2", "b", "c"]
    assert stems(tmp_path / "*.*") == ["a.v2", "b"]


def test_the_output_is_no_input(tmp_path):
    touch(tmp_path, "a.jpg", "out/preview.png")
    assert [item.stem for item in InputFinder(output=str(tmp_path / "out")).find([str(tmp_path)])] == ["a"]


def test_whatever_a_shell_makes_of_a_star_is_taken_or_remarked_on(tmp_path):
    touch(tmp_path, "a.jpg", "info.json", "notes.txt", "out/dataset.json", "sub/b.jpg", "sub/more.tar")
    (tmp_path / "notes.txt").write_text("Scanned in May")
    notes = []
    finder = InputFinder(output=str(tmp_path / "out"), note=notes.append)
    assert [item.stem for item in finder.find(sorted(map(str, tmp_path.iterdir())))] == ["a", "b"]
    assert [name for name in ("more.tar", "notes.txt", "out") if name not in " ".join(notes)] == []


def test_globs_braces_and_literal_brackets(tmp_path):
    touch(
        tmp_path, "set [1]/a.jpg", "set [1]/b.jpg", "set [1]/a.txt", "set [1]/sub/c.jpg", "x[1].jpg", "x1.jpg"
    )
    assert stems(tmp_path / "x[1].jpg") == ["x[1]"]
    assert stems(tmp_path / "set [1]/*.jpg") == ["a", "b"]
    assert stems(tmp_path / "set [1]/**/*") == ["a", "b", "c"]
    assert stems(tmp_path / "set [1]/{b,a}.jpg") == ["b", "a"]
    assert stems(*(tmp_path / "set [1]" / name for name in ("a.jpg", "a.txt"))) == [
        "a"
    ]  # as a shell expands *


def test_a_key_follows_the_file_not_the_way_it_was_named(tmp_path, monkeypatch):
    touch(tmp_path, "one/Dürer (v1.2).JPG", "two/Dürer (v1.2).JPG", "肖像.jpg")
    (tmp_path / "link").symlink_to(tmp_path / "one")
    (tmp_path / "list.txt").write_text("two/../one/Dürer (v1.2).JPG")
    monkeypatch.chdir(tmp_path)
    ways = [tmp_path / "one", "one/", "./link/*.JPG", "list.txt", (tmp_path / "one").as_uri()]
    [key] = {base_key(item) for way in ways for item in find(way)}
    assert key.startswith("durer-v1-2-")
    assert base_key(*find("two")) != key
    assert base_key(*find("肖像.jpg")).startswith("image-")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nothing", "no such file"),
        ("*.bmp", "no such file"),
        ("empty", "no images"),
        ("t.xlsx", "save it as CSV"),
    ],
)
def test_a_wrong_name_is_a_usage_error(tmp_path, name, message):
    touch(tmp_path, "empty/notes.md", "t.xlsx")
    with pytest.raises(UsageError, match=message):
        find(tmp_path / name)


CLEAN = 'file_name,artist\nimg/a.png,Hals\nimg/b c.png,"Le Brun, V."\n"img/café, [1].png",Dürer\n'
TABS = "file_name\tartist\nimg/a.png\tHals\nimg/b c.png\tLe Brun, V.\nimg/café, [1].png\tDürer"
SAVED = {
    "clean": CLEAN.encode(),
    "mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "blank rows": CLEAN.replace("\n", "\n\n,\n").encode(),
    "title": ("My images, 2024\nexported today,by,me\n\n" + CLEAN).encode(),
    "letter case": CLEAN.replace("file_name,artist", " File Name , ARTIST")
    .replace("a.png", "A.PNG")
    .encode(),
    "semicolons": ("sep=;\n" + TABS.replace("\t", ";")).encode(),
    "tabs": TABS.encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "decomposed accents": CLEAN.replace("é", unicodedata.normalize("NFD", "é")).encode(),
    "two files joined": CLEAN.replace("Hals\n", "Hals\n\ufefffile_name,artist\n").encode(),
    "another column name": CLEAN.replace("file_name", "scan").encode(),
    "fenced": f"```csv\n{CLEAN}```\n".encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_manifest_as_people_save_it(tmp_path, images, form):
    (tmp_path / "m.csv").write_bytes(SAVED[form])
    assert [(item.location, item.metadata) for item in find(tmp_path / "m.csv")] == [
        (f"{images}/a.png", {"artist": "Hals"}),
        (f"{images}/b c.png", {"artist": "Le Brun, V."}),
        (f"{images}/café, [1].png", {"artist": "Dürer"}),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"path,image\nimg/a.png,img/a.png", "'path' or 'image'; choose with --image-column"),
        (b"path,artist\nimg/a.png,Le Brun, V.", "line 2 has 3 cells under 2 columns"),
        (b'path,title\nimg/a.png,"Open\nimg/b c.png,Shut', "line 2 opens a quote"),
        (b"path,artist,Artist\nimg/a.png,a,b", "two columns called 'artist'"),
        (b"img/a.png,Hals\nimg/b c.png,Hals", "line 1 has several cells, but no header"),
        (b"title,artist\nA man,Hals", "none of title, artist seems to hold images"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (b"path,artist\na.png,Hals", "none of its files exists.*--image-root"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause(tmp_path, images, content, message):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(UsageError, match=f"m.csv: .*{message}"):
        find(tmp_path / "m.csv")


def test_manifest_columns(tmp_path, images):
    (tmp_path / "m.csv").write_text(
        "id,source,file,regions,attention\n7.0,https://museum.example/7,a.png,Europe,b c.png\n"
        ",Met,gone.png,,\n9,Met,,,"
    )
    first, gone, empty = find(tmp_path / "m.csv", image_root=str(images))
    assert (first.id, first.location) == ("7", f"{images}/a.png")
    assert first.maps == {"attention": f"{images}/b c.png"} and first.metadata["regions"] == "Europe"
    with pytest.raises(Failed, match="^missing"):
        open_input(gone)
    assert empty.source.endswith("m.csv#4") and "cell is empty" in empty.problem


cells = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cf"]), max_size=12).map(str.strip)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(values, separator):
    text = io.StringIO()
    table = [(f"{number}.jpg", *row) for number, row in enumerate(values)]
    csv.writer(text, delimiter=separator).writerows([("path", "artist", "title"), *table])
    _, rows = read_table(io.BytesIO(text.getvalue().encode()), None)
    assert [tuple(row.values()) for _, row in rows] == table


def test_a_list_names_files_folders_and_globs(tmp_path, images):
    write_pictures(tmp_path / "more", ["d", "e"])
    lines = [
        "Portraits, 2024",
        "",
        "# the best",
        '"img/b c.png" ',
        "img/café, [1].png",
        "more",
        "img/a*",
        "gone.jpg",
    ]
    (tmp_path / "l.txt").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert stems(tmp_path / "l.txt") == ["b c", "café, [1]", "d", "e", "a", "gone"]


def test_a_parquet_manifest(tmp_path, images):
    table = {"Path": ["img/a.png"], "ID": [5], "made": [datetime.date(1624, 1, 2)]}
    pq.write_table(pa.table(table), tmp_path / "m.parquet")
    [item] = find(tmp_path / "m.parquet")
    assert (item.location, item.id, item.metadata["made"]) == (f"{images}/a.png", "5", "1624-01-02")


def test_parquet_images_are_read_in_any_order(tmp_path, images):
    cells = [{"bytes": b"%d" % number, "path": f"n{number}.jpg"} for number in range(50)]
    cells += [{"bytes": None, "path": "img/a.png"}, None]
    pq.write_table(pa.table({"image": cells, "label": range(52)}), tmp_path / "d.parquet", row_group_size=20)
    items = find(tmp_path / "d.parquet")
    assert (items[7].stem, items[7].metadata) == ("n7", {"label": 7})
    for row in (0, 1, 45, 19, 20, 3, 49):
        assert open_input(items[row]).read() == b"%d" % row
    with open_input(items[50]) as file:
        assert file.read() == (images / "a.png").read_bytes()
    with pytest.raises(Failed, match="holds no image"):
        open_input(items[51])


@pytest.mark.parametrize("name", ["s.tar", "s.tar.gz"])
def test_webdataset_samples(tmp_path, name):
    members = {"./0.jpg": b"zero", "./0.mask.png": b"", "./0.json": json.dumps({"artist": "Hals"}).encode()}
    members |= {"./._0.jpg": b"", "1.final.png": b"", "1.target.png": b"one", "1.txt": b"A man\n"}
    members |= {"st. anne.jpg": b"anne", "st. john.jpg": b"john"}
    items = find(write_tar(tmp_path / name, members))
    assert [open_input(item).read() for item in reversed(items)] == [b"john", b"anne", b"one", b"zero"]
    assert [item.metadata for item in items[:2]] == [{"artist": "Hals"}, {"txt": "A man"}]
    assert items[0].source == f"{tmp_path / name}#0.jpg"


@pytest.mark.parametrize("cut", [2048, 2100, 2600])
def test_a_cut_tar_gives_what_it_has_and_a_failure(tmp_path, cut):
    path = write_tar(tmp_path / "s.tar", {f"{number}.jpg": bytes(500) for number in range(4)})
    path.write_bytes(path.read_bytes()[:cut])
    *good, damage = find(path)
    assert [item.stem for item in good[:2]] == ["0", "1"]
    assert "the tar is damaged" in damage.problem


def test_a_folder_of_tars_leaves_out_their_indexes(tmp_path):
    write_tar(tmp_path / "00000.tar", {"a.jpg": b""})
    pq.write_table(pa.table({"url": ["https://museum.example/a.jpg"]}), tmp_path / "00000.parquet")
    assert [item.member for item in find(tmp_path)] == ["a.jpg"]


def test_a_chained_url(tmp_path):
    with zipfile.ZipFile(tmp_path / "z.zip", "w") as archive:
        archive.writestr("in/a.jpg", "inside")
    [item] = find(f"zip://::{tmp_path}/z.zip")
    assert (item.stem, open_input(item).read()) == ("a", b"inside")


def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(Failed, match="not a regular file"):
        open_input(*find(tmp_path))
