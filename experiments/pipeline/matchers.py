"""A city's matcher, which a process indexes once."""

from functools import lru_cache

from predictors.matching import Matcher
from scenarios.city import City


@lru_cache(maxsize=1)
def matcher_for(city: City, sigma_m: float) -> Matcher:
    return Matcher(city.roads, sigma_m)
