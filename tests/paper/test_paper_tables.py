import numpy as np
import pytest
from scipy import stats

from outfold.errors import InputError
from outfold.paper import reproduce
from outfold.paper.datasets import partitioner, stratified_choice, twonorm, waveform
from outfold.paper.published import SPLIT_SIZES, published_figures
from outfold.paper.reproduce import assemble, check_datasets, paired_test, run_dataset, time_ordering
from outfold.schemas.paper import ReproduceResult


def test_the_published_table_bears_out_the_papers_own_summary():
    rows = [published_figures(name, 200) for name in SPLIT_SIZES]
    signs = [np.sign(row.reduce_error - row.ordered) for row in rows]
    assert [signs.count(sign) for sign in (1, 0, -1)] == [11, 3, 4]
    assert (round(min(row.size for row in rows)), round(max(row.size for row in rows))) == (33, 58)


def test_waveform_comes_out_as_published():
    result = assemble(run_dataset("waveform", None, range(8)))
    row = result.datasets["waveform"]["200"]
    assert row.ordered == pytest.approx(19.6, abs=1.2)
    assert row.full == pytest.approx(22.8, abs=2.5)
    assert row.size == pytest.approx(42.0, abs=5)
    assert row.against_full.p_value < 0.05
    assert result.datasets["waveform"]["100"].size == pytest.approx(20.7, abs=3)
    assert ReproduceResult.model_validate_json(result.model_dump_json()) == result


def test_batches_and_their_order_change_no_result():
    batches = run_dataset("wine", None, [2]) + run_dataset("wine", None, [0, 1])
    assert assemble(batches) == assemble(run_dataset("wine", None, range(3)))


def test_a_single_run_has_no_test_and_no_nan():
    result = assemble(run_dataset("wine", None, [0]))
    assert result.datasets["wine"]["200"].against_full.p_value is None
    assert result.datasets["wine"]["200"].ordered_sd == 0


def test_the_generators_follow_breimans_definitions():
    random = np.random.default_rng(0)
    normals, waves = twonorm(100_000, random), waveform(30_000, random)
    assert np.mean((normals.matrix.sum(axis=1) > 0) != normals.target) == pytest.approx(0.023, abs=0.002)
    peaks = [waves.matrix[waves.target == label][:, [6, 10, 14]].mean(axis=0) for label in range(3)]
    assert np.allclose(peaks, [[3, 2, 3], [1, 4, 4], [4, 4, 1]], atol=0.1)


def test_a_stratified_choice_gives_each_class_its_share():
    target = np.repeat(np.arange(5), [50, 1, 30, 2, 17])
    for seed in range(20):
        chosen = stratified_choice(target, 62, np.random.default_rng(seed))
        assert len(set(chosen)) == 62
        assert (np.abs(np.bincount(target[chosen], minlength=5) - 0.62 * np.bincount(target)) < 1).all()


@pytest.mark.parametrize(
    ("name", "shape", "n_classes"),
    [("audio", (140, 69), 24), ("labor", (37, 16), 2), ("vowel", (600, 10), 11)],
)
def test_files_are_read_as_in_table_1(name, shape, n_classes, shared_data):
    assert len(check_datasets(None, shared_data / "paper")) == 18
    train, _ = partitioner(name, shared_data / "paper")(np.random.default_rng(0))
    assert (train.matrix.shape, train.n_classes) == (shape, n_classes)


def test_the_paired_test_is_students():
    differences = np.array([0.3, -0.1, 0.2, 0.3, -0.2])
    test = paired_test(differences, 1 / 4)
    assert test.p_value == pytest.approx(stats.ttest_1samp(differences, 0).pvalue)
    assert test.corrected_p_value == pytest.approx(2 * stats.t.sf(0.1 / 0.15732, 4), abs=1e-4)
    assert (test.wins, test.losses) == (3, 2)


def test_table_3_falls_back_to_waveform(monkeypatch):
    monkeypatch.setattr(reproduce, "ORDERING_SECONDS", {50: (0.012, 0.268)})
    times = time_ordering(None, repeats=1)
    assert (times.dataset, [size.n_trees for size in times.sizes]) == ("waveform", [50])


def test_unknown_names_and_bad_files_are_refused(tmp_path):
    assert check_datasets(None, None) == ["twonorm", "waveform", "wine"]
    with pytest.raises(InputError, match="Did you mean 'sonar'"):
        check_datasets(["sonnar"], None)
    with pytest.raises(InputError, match=r"lacks sonar\.csv"):
        check_datasets(["wine", "sonar"], tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        check_datasets(None, tmp_path / "nowhere")
    (tmp_path / "sonar.csv").write_text("a,class\n1,rock\n")
    with pytest.raises(InputError, match="has 1 rows"):
        run_dataset("sonar", tmp_path, [0])
