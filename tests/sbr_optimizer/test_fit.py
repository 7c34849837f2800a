import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from impasto.errors import UsageError
from impasto.renderer import BRUSH_NAMES, Brush, kernels, render_image
from impasto.sbr_optimizer import candidates, fit, measure, paper, refined
from impasto.sbr_optimizer.batch import Batch

from .subjects import measured, subject

brushes = pytest.mark.parametrize("brush", BRUSH_NAMES)
QUICK = {"refined": {"effort": "fast"}, "paper": {"recipe": "paper"}}
recipes = pytest.mark.parametrize("options", QUICK.values(), ids=QUICK)
TINY = refined.Schedule(growing=2, coarse=1, middle=1, steps=1, polish=1, finish=1, candidates=8, swaps=0.1)


@brushes
@pytest.mark.parametrize("order", ["regions", "passes"])
def test_the_order_is_human(brush, order):
    metrics = measured(brush, order=order)
    assert metrics["in_region"] >= 0.98
    assert metrics["size_order"] <= -0.95
    assert metrics["dead"] <= 0.005
    assert metrics["off_color"] <= 0.06


@brushes
def test_refined_beats_the_paper_and_travels_less(brush):
    ours, theirs = measured(brush, order="regions"), measured(brush, recipe="paper")
    assert ours["psnr"] >= theirs["psnr"] + 3
    assert ours["face_psnr"] >= theirs["face_psnr"] + 3
    assert ours["travel"] < 0.8 * theirs["travel"]


@brushes
def test_passes_reach_the_face_early_at_little_cost(brush):
    regions, passes = measured(brush, order="regions"), measured(brush, order="passes")
    assert passes["face_psnr_25"] >= regions["face_psnr_25"] + 3
    assert passes["psnr"] >= regions["psnr"] - 0.3


@recipes
@pytest.mark.parametrize("guide", ["regions", "variance", "attention"])
def test_each_guide_changes_the_strokes(guide, options):
    plain = subject()
    changed = subject(**{guide: getattr(plain, guide)[::-1, ::-1]})
    before, again, after = (fit([each], "round", **options)[0].strokes for each in (plain, plain, changed))
    assert np.array_equal(before, again)
    assert np.abs(before - after).mean() > 0.02


def test_attention_draws_strokes():
    def share_on_the_left(attention):
        [fitted] = fit([subject(attention=np.array([attention], float))], "round", recipe="paper")
        return np.mean(fitted.strokes[:, 0] < 0.5)

    assert share_on_the_left([1, 1, 0, 0]) > 0.8 > 0.2 > share_on_the_left([0, 0, 1, 1])


def test_the_paper_plans_regions_in_order_from_flat_and_large_to_busy_and_small():
    batch = Batch([subject()], Brush.of("round"), torch.device("cpu"))
    (strokes,), (labels,) = paper.plan(batch)
    scores = batch.score.take(batch.pixels(strokes[None, :, :2]))[0]
    assert labels.unique_consecutive().tolist() == [0, 1, 3, 5, 8]
    assert torch.equal(batch.regions.take(batch.pixels(strokes[None, :, :2]))[0].long(), labels)
    for label in labels.unique():
        steps = strokes[labels == label, 3].diff()
        assert steps.max() < 0 and steps.max() - steps.min() < 1e-6  # a linear decay
        assert scores[labels == label].diff().min() >= 0


def test_the_paper_blends_in_linear_light():
    [fitted] = fit([subject()], "round", recipe="paper", background=(0.5, 0.5, 0.5))
    assert fitted.color_space == "linear"
    assert fitted.background == pytest.approx([0.21404] * 3, abs=1e-5)


@recipes
def test_a_subject_does_not_depend_on_its_company(options):
    alone = subject(seed=1)
    [single] = fit([alone], "tip", **options)
    company = fit([subject(seed=2), alone, subject((64, 48), 30)], "tip", **options)
    assert [len(each.strokes) for each in company] == [120, 120, 30]
    assert not np.array_equal(company[0].strokes, single.strokes)
    # PyTorch rounds a tensor's tail differently from its body, and the fit amplifies that.
    assert measure(alone, company[1], "tip")["psnr"] == pytest.approx(
        measure(alone, single, "tip")["psnr"], abs=0.4
    )


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    shapes=st.lists(st.tuples(st.integers(1, 70), st.booleans(), st.integers(1, 60)), min_size=1, max_size=3),
    brush=st.sampled_from(BRUSH_NAMES),
    options=st.sampled_from([*QUICK.values(), {"effort": "fast", "order": "passes"}]),
)
def test_any_batch_gives_strokes_as_datasets_store_them(shapes, brush, options):
    subjects = [subject((70, side) if tall else (side, 70), count) for side, tall, count in shapes]
    for own, fitted in zip(subjects, fit(subjects, brush, **options), strict=True):
        strokes = fitted.strokes
        assert strokes.shape == (own.num_strokes, 8) and strokes.dtype == np.float32
        assert ((strokes >= 0) & (strokes <= 1)).all() and (strokes[:, 3] > 0).all()
        assert (strokes[:, 1::-1] * 70 < own.size).all()
        assert set(fitted.labels) <= set(own.regions.ravel())
        if brush == "round":
            assert not strokes[:, 4].any()
        if brush == "gaussian":
            assert (strokes[:, 2] >= strokes[:, 3]).all() and (strokes[:, 4] < 0.5).all()
        if "order" not in options:
            assert (np.diff(fitted.labels.astype(int)) >= 0).all()


@brushes
@pytest.mark.parametrize("grey", [0, 255])
def test_a_blank_target_is_painted_blank(brush, grey):
    blank = subject(target=np.full((128, 128, 3), grey, np.uint8), variance=np.zeros((1, 1)))
    [fitted] = fit([blank], brush, effort="fast")
    assert np.abs(render_image(fitted.strokes, brush, blank.size).astype(int) - grey).mean() < 2


def test_more_strokes_paint_better():
    scores = [
        measure(own, fit([own], "round", effort="fast")[0], "round")["psnr"]
        for own in (subject((256, 256), count) for count in (40, 400, 2000))
    ]
    assert scores[0] + 3 < scores[1] < scores[2] - 2


@pytest.mark.parametrize("recipe", ["refined", "paper"])
def test_both_sets_of_kernels_fit_alike(recipe, kernel_device, monkeypatch):
    monkeypatch.setitem(refined.SCHEDULES, "normal", TINY)
    monkeypatch.setattr(paper, "ITERATIONS", 2)
    monkeypatch.setattr(candidates, "SHORTLIST", TINY.candidates)
    subjects = [subject((16, 16), 4, seed) for seed in (0, 1)]
    ours = fit(subjects, "round", recipe, device=kernel_device)
    monkeypatch.setattr(kernels, "uses_triton", lambda strokes: False)
    for one, other in zip(ours, fit(subjects, "round", recipe), strict=True):
        # Adam magnifies the last bits of a gradient near zero; one wrong step would move a stroke by 0.03.
        assert np.abs(one.strokes - other.strokes).max() < 0.01


class _Transfers(TorchDispatchMode):
    """Counts the tensors that come from the host."""

    count = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        given = [each for each in arguments if isinstance(each, torch.Tensor) and each.ndim]
        self.count += any(not each.is_meta for each in given)
        return function(*arguments, **(options or {}))


@pytest.mark.parametrize("brush", ["tip", "gaussian"])
def test_the_loops_never_meet_the_host(brush, monkeypatch):
    """A meta tensor has no values, so reading one back, or a shape that depends on one, raises."""
    monkeypatch.setattr(kernels, "launch", lambda mode, brush, unit, strokes, *_: torch.empty_like(strokes))
    monkeypatch.setattr(candidates, "SHORTLIST", TINY.candidates)
    batch = Batch([subject((32, 32), 20), subject((32, 24), 17)], Brush.of(brush), torch.device("meta"))
    ground, transfers = batch.tensor([[1, 1, 1]] * 2), []
    for rounds in (1, 2):
        monkeypatch.setattr(paper, "ITERATIONS", rounds)
        schedule = refined.Schedule(**vars(TINY) | {"middle": rounds, "steps": rounds})
        with _Transfers() as seen:
            assert refined.fit_refined(batch, ground, True, schedule)[0].shape == (2, 20, 8)
            assert paper.fit_paper(batch, ground)[0].shape == (2, 20, 8)
        transfers.append(seen.count)
    assert transfers[0] == transfers[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit([subject()], "round", order="random"), "unknown order"),
        (lambda: fit([subject()], "round", recipe="paper", effort="fast"), "one order and one effort"),
        (lambda: fit([subject()], "round", background=(2, 0, 0)), "three numbers from 0 to 1"),
        (lambda: subject(strokes=0), "from 1 to 20000"),
        (lambda: subject(regions=np.full((128, 128), 15, np.uint8)), "labels below 15"),
        (lambda: subject(attention=np.full((2, 2), np.nan)), "attention is a 2D map"),
        (lambda: subject(target=np.zeros((128, 128), np.uint8)), r"uint8 \[H,W,3\]"),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_the_lower_layers_import_without_ray_or_mediapipe():
    program = (
        "import sys; sys.modules.update(ray=None, mediapipe=None, cv2=None)\n"
        "from impasto.renderer import render\n"
        "from impasto.sbr_optimizer import fit\n"
        "from impasto.shards import open_dataset\n"
        "from impasto.training import train, evaluate"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("brush", BRUSH_NAMES)
def test_no_late_stroke_blankets_the_earlier_regions(brush):
    # On a white ground, a dark picture is first helped most by one huge stroke from its middle.
    target, regions = subject().target // 4, np.zeros((128, 128), np.uint8)
    regions[48:80, 48:80] = 5
    subjects = [subject(seed=seed, target=target, regions=regions) for seed in range(12)]
    fits = fit(subjects, brush, effort="fast")
    assert np.ptp([measure(*pair, brush)["psnr"] for pair in zip(subjects, fits, strict=True)]) < 1
