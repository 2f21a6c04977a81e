from predictors.matching import Matcher

matcher = Matcher(city.roads, sigma_m=6)  # once for each map
match = matcher.match(fixes)
match.edge, match.offset_m  # for each fix, as believed at that fix
edges, entered_s = match.path_at(100)  # the path as believed at fix 100

trip = matcher.start()  # the same, live
trip.extend(fixes[:10])
trip.match
trip.offline()  # in hindsight: the truth for real traces
