"""Training the junction network for 100 drivers, beside the same model in PyTorch: `python -m benchmarks.blstm`.

Both train driver by driver on one core. Compilation counts; importing the library does not.
"""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from benchmarks.comparison import PeerTiming, print_comparisons
from experiments.workers.pool import ONE_THREAD
from predictors.methods.blstm import NetworkSettings
from predictors.methods.neural.junction_network import Example, JunctionNetwork
from scenarios.city import build_city
from scenarios.records import Edges, Floats
from scenarios.roads import RoadGraph, fastest_route
from scenarios.seeds import stream
from scenarios.settings.maps import MapSettings

_PLACES = 12
_TRAINING_TRIPS, _TEST_TRIPS = 90, 20
_SETTINGS = NetworkSettings()

Chances = Callable[[Edges, int], Floats]


def measure(drivers: int = 100) -> list[PeerTiming]:
    """PyTorch with padding masked as we do, then with its faster kernel, which reads the padding.

    Times are CPU seconds, and a trip's destination is asked for after 60% of it.
    """
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1, requires_grad=True)])  # its first use imports much of the library
    roads = build_city(MapSettings()).roads
    trips = [_trips(roads, stream(0, "driver", driver)) for driver in range(drivers)]
    libraries = {
        "queuecast": _ours,
        "torch": partial(_torch, packed=True),
        "torch, unmasked": partial(_torch, packed=False),
    }
    rows = []
    for library, fit in libraries.items():
        started_s = time.process_time()
        models = [fit(own[:_TRAINING_TRIPS], seed) for seed, own in enumerate(trips)]
        spent_s = time.process_time() - started_s
        right = [
            chances(junctions[: max(1, round(0.6 * len(junctions)))], origin).argmax() == destination
            for chances, own in zip(models, trips, strict=True)
            for junctions, origin, destination in own[_TRAINING_TRIPS:]
        ]
        rows.append((library, spent_s, np.mean(right)))
    (_, ours_s, accuracy), *peers = rows
    return [
        PeerTiming("BLSTM training", peer, ours_s, peer_s, f"right: {accuracy:.1%} against {theirs:.1%}")
        for peer, peer_s, theirs in peers
    ]


def _trips(roads: RoadGraph, random: np.random.Generator) -> list[Example]:
    """A chain of trips among places of falling popularity, by routes that vary a little."""
    places = random.choice(np.flatnonzero(roads.in_core), _PLACES, replace=False)
    trips, origin = [], 0
    for _ in range(_TRAINING_TRIPS + _TEST_TRIPS):
        liking = (np.arange(_PLACES) != origin) / np.arange(1, _PLACES + 1)
        destination = int(random.choice(_PLACES, p=liking / liking.sum()))
        cost = roads.travel_s * random.uniform(1, 1.3, len(roads))
        route = fastest_route(roads, places[origin], places[destination], cost)
        trips.append(Example(roads.to_junction[route], origin, destination))
        origin = destination
    return trips


def _ours(trips: Sequence[Example], seed: int) -> Chances:
    network = JunctionNetwork.fit(_SETTINGS, trips, [], _PLACES + 1, seed)
    network.weights.junctions.block_until_ready()
    return network.chances


class _TorchNetwork(nn.Module):
    def __init__(self, junctions: int, *, packed: bool) -> None:
        super().__init__()
        width, units, self.packed = _SETTINGS.embedding, _SETTINGS.units, packed
        self.junctions, self.origins = nn.Embedding(junctions, width, padding_idx=0), nn.Embedding(_PLACES, width)
        self.junctions.weight.data *= 0.1
        self.origins.weight.data *= 0.1
        self.lstm = nn.LSTM(width, units, bidirectional=True)
        self.attention = nn.Sequential(nn.Linear(2 * units, units), nn.Tanh(), nn.Linear(units, 1, bias=False))
        self.output = nn.Linear(2 * units + width, _PLACES)

    def forward(self, sequences: list[torch.Tensor], origins: torch.Tensor) -> torch.Tensor:
        sequences = [sequence[-_SETTINGS.window :] for sequence in sequences]
        lengths = torch.tensor([len(sequence) for sequence in sequences])
        embedded = self.junctions(pad_sequence(sequences))
        if self.packed:
            steps = pad_packed_sequence(self.lstm(pack_padded_sequence(embedded, lengths, enforce_sorted=False))[0])[0]
        else:
            steps = self.lstm(embedded)[0]
        padding = torch.arange(len(steps))[:, None, None] >= lengths[:, None]
        summary = (self.attention(steps).masked_fill(padding, -1e9).softmax(0) * steps).sum(0)
        return self.output(torch.cat([summary, self.origins(origins)], dim=1))


def _torch(trips: Sequence[Example], seed: int, *, packed: bool) -> Chances:
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    known = np.unique(np.concatenate([trip.junctions for trip in trips]))

    def tokens(junctions: Edges) -> torch.Tensor:
        return torch.from_numpy((known.searchsorted(junctions) + 1) * np.isin(junctions, known))

    network = _TorchNetwork(len(known) + 1, packed=packed)
    adam = torch.optim.Adam(network.parameters(), _SETTINGS.learning_rate, fused=True)
    sequences, lengths = [tokens(trip.junctions) for trip in trips], np.array([len(trip.junctions) for trip in trips])
    origins, destinations = torch.tensor([(trip.origin, trip.destination) for trip in trips]).T
    for _ in range(_SETTINGS.epochs):
        ends = np.where(random.random(len(trips)) < _SETTINGS.cut_share, random.integers(1, lengths + 1), lengths)
        for rows in torch.randperm(len(trips)).split(_SETTINGS.batch):
            adam.zero_grad()
            logits = network([sequences[row][: ends[row]] for row in rows.tolist()], origins[rows])
            nn.functional.cross_entropy(logits, destinations[rows]).backward()
            adam.step()
    return lambda junctions, origin: network([tokens(junctions)], torch.tensor([origin]))[0].detach().numpy()


if __name__ == "__main__":
    os.environ.update(ONE_THREAD)
    print_comparisons(measure())
