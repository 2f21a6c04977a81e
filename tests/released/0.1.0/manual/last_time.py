from predictors.contract import Forecast, Predictor


class LastTime(Predictor):
    def fit(self, past):
        routes = [trip.edges for trip in past.trips if past.roads.is_connected(trip.edges)]
        return {edge: route[step:] for route in routes for step, edge in enumerate(route.tolist())}

    def forecast(self, model, state, now):
        return Forecast([model[now.edge]], [0.8]) if now.edge in model else Forecast()
