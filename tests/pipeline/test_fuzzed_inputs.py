"""Damaged manifests, tars and images give a plan, a failed row or one line: never another exception."""

import contextlib
import datetime
import decimal
import gzip
import io
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import picture, write_pictures
from PIL import Image

from impasto.errors import UsageError
from impasto.pipeline.images import Picture
from impasto.pipeline.inputs import InputFinder
from impasto.pipeline.outcomes import Failed
from impasto.pipeline.plan import Plan
from impasto.pipeline.reading import open_input
from impasto.pipeline.settings import DatasetSettings
from impasto.shards import Store, write_shard

from ..mutations import dice, mutated


def parquet(**columns):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, compression="none")
    return file.getvalue()


def tar():
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in {"a.png": b"one", "a.json": b'{"by": "Hals"}', f"{'é' * 60}.png": b"two"}.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()[:4608]


TABLE = 'Works\nid,file,by,regions\n1,img/a.png,"Hals, Frans",img/b.png\n2,img/b.png,"a ""b""\nc",\n'
PATHS = ["img/a.png", "img/b.png"]
FILES = {
    "m.csv": TABLE.encode(),
    "wide.tsv": TABLE.replace(",", "\t").encode("utf-16"),
    "m.txt": b"# all\nimg/a.png\nimg\nimg/*.png\nimg/{a,b}*.png\n",
    "m.parquet": parquet(
        path=PATHS,
        id=[1.0, 2.0],
        when=[datetime.datetime(1660, 1, 1, tzinfo=datetime.UTC), None],
        price=[decimal.Decimal("1.5"), None],
        tags=[["oil"], []],
    ),
    "images.parquet": parquet(image=[{"bytes": b"one", "path": "a.png"}, {"bytes": None, "path": PATHS[1]}]),
    "m.tar": tar(),
    "m.tar.gz": gzip.compress(tar(), mtime=0),
}


def planned(path):
    """Goes the way of a job, from the name to the rows, and gives the inputs."""
    plan, out = Plan(Store(path.parent / "out")), Store(f"memory://{path.parent}")
    plan.extend(InputFinder().find([str(path)]), DatasetSettings(), (), 0)
    tasks = [task for shard in plan.shards for task in plan.tasks(shard)]
    for task in tasks:
        with contextlib.suppress(Failed):
            open_input(task.input).close()
    write_shard(out, 0, "train", [task.rejected(Failed("tried")) for task in tasks])
    return sorted((task.input for task in tasks), key=lambda item: item.source)  # not by split


@pytest.fixture
def folder(tmp_path):
    write_pictures(tmp_path / "img", ["a", "b"])
    return tmp_path


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_manifest(folder, name):
    (folder / name).write_bytes(FILES[name])
    assert len(planned(folder / name)) == 2
    for trial, die in enumerate(dice(60)):
        path = folder / f"{trial}-{name}"
        path.write_bytes(mutated(FILES[name], die))
        try:
            assert planned(path)
        except UsageError as error:
            assert "\n" not in str(error) and str(folder) in str(error)
        path.unlink()


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([-800_000, 0], pa.date32()), "-0221-09-04"),
        (pa.array([1, 2], pa.timestamp("ns")), "1970-01-01 00:00:00.000000001"),
        (pa.array([[("by", "Hals")], []], pa.map_(pa.string(), pa.string())), [["by", "Hals"]]),
    ],
)
def test_a_parquet_column_that_python_has_no_type_for(folder, column, expected):
    (folder / "m.parquet").write_bytes(parquet(path=PATHS, other=column))
    assert planned(folder / "m.parquet")[0].metadata["other"] == expected


def test_parquet_images_in_a_dictionary_column(folder):
    (folder / "m.parquet").write_bytes(parquet(image=pa.array([b"one", b"two"]).dictionary_encode()))
    assert [open_input(item).read() for item in planned(folder / "m.parquet")] == [b"one", b"two"]


def test_a_vast_range_in_braces_is_refused(folder):
    with pytest.raises(UsageError, match="more than 10,000,000 names"):
        planned(folder / "{0..9999}-{0..9999}.tar")


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "GIF"])
def test_a_damaged_image(format):
    file, exif = io.BytesIO(), Image.Exif()
    exif[274] = 6
    picture(0).resize((12, 8)).save(file, format, exif=exif)
    for die in dice(40):
        with contextlib.suppress(Failed):
            opened = Picture(io.BytesIO(mutated(file.getvalue(), die)), max_megapixels=1)
            assert opened.resized(opened.whole, (9, 7)).shape == (7, 9, 3)
