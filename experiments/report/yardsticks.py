"""What each yardstick does, for a reader who meets its name in a table."""

EXPLANATIONS = {
    "radius": "Warns of any reported queue within a straight-line distance, whichever way the car is going.",
    "upstream": "Warns any car within a distance by road of the queue that is driving towards it, as cars are warned "
    "today.",
    "main_road": "Expects the car to stay on its road, and learns nothing of the driver.",
    "true_destination": "Is told the true destination, and routes to it as markov does. It shows what a better guess "
    "of the destination could gain the predictors that share markov's route model.",
    "oracle": "Knows the true route and position. It makes no errors by definition, since it decides which meetings "
    "can be warned of.",
}
