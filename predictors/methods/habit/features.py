"""What the turn network is told of each option, by name and in its order. `log_` is a quarter of a binary logarithm."""

import numpy as np

OWN_COUNTS = 6
"""The driver's passes are counted in so many ways: see `belief.weigh_options`."""
LAGS = (0, 2, 6, 14)
"""The fleet's passes are told apart by the edge that lay so many steps back."""
COUNTS = OWN_COUNTS + len(LAGS)
MAP_FEATURES = 11

_OF_EDGE = {
    "log_passes": COUNTS,
    "new_place_chance": 1,
    "log_new_place_chance": 1,
    "place_focus": 1,  # the sum of the places' squared chances
    "log_zone_focus": 1,
    "log_surprise": 1,  # how unlikely the last turns were
    "log_driven": 1,
    "directness": 1,  # the straight line from the start over the way driven
    "log_past_trips": 1,
    "nearness": 1,  # of the car to this junction; 0 from 250 m
    "speed": 1,  # times the nearness, as is the next
    "acceleration": 1,
    "braking_needed": 1,
    "novelty": 1,
    "log_options": 1,
}
_OF_OPTION = {
    "log_share_of_passes": COUNTS,
    "share_of_passes": COUNTS,
    "log_chance_to_place": 1,
    "log_chance_to_place_by_cost": 1,  # without the driver's own passes
    "log_chance_to_zone": 1,
    "log_chance_to_goal": 1,
    "chance_to_goal": 1,
    "log_chance_to_likeliest_goals": 1,
    "chance_to_place": 1,
    "chance_to_zone": 1,
    # Of the edge that the option enters; 0 for stopping.
    "log_own_passes": 1,
    "log_fleet_passes": 1,
    "log_own_passes_back": 1,
    "log_came_this_way": 1,  # on the trips that led to the start
    "log_passes_to_likely_places": 1,
    "log_turn_cost": 1,
    "leads_away": 1,
    "log_travel_time": 1,
    "loops": 1,
    "map": MAP_FEATURES,  # see `options.road_features`
}

FEATURE_ROW = np.dtype([(name, "f4", (size,) * (size > 1)) for name, size in (_OF_EDGE | _OF_OPTION).items()])
OF_EDGE = sum(_OF_EDGE.values())
"""So many come first that are the same for all options of an edge."""
FEATURES = OF_EDGE + sum(_OF_OPTION.values())
