import numpy as np

from experiments.report.packing import backdrop
from tests.support.report_data import data_in, unpacked


def test_the_maps_jams_add_up_to_the_scores(small_run, results):
    data = unpacked(data_in(small_run, "jams-data"))
    scores = results.scores.set_index("predictor").loc[data["predictors"], ["correct", "false", "too_late"]]
    np.testing.assert_allclose(np.sum([jam["outcomes"] for jam in data["jams"]], axis=0), scores, atol=0.01)
    assert {jam["name"]: jam["meetings"] for jam in data["jams"]} == dict(results.jams[["jam", "meetings"]].to_numpy())


def test_a_vast_map_loses_its_smallest_roads_first(roads):
    assert len(backdrop(roads)) == len(roads)
    kept = np.isin(np.arange(len(roads)), backdrop(roads, most_points=len(roads.shape_xy_m) - 1))
    assert roads.road_class[kept].max() < roads.road_class[~kept].min() == roads.road_class.max()
