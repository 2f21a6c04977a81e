from pathlib import Path
from scenarios.traces import read_traces

traces = read_traces(Path("ved/weekly"), cleaning="default")
print(traces.dropped)
for trip in traces:
    print(trip.driver, trip.name, trip.time_s[0], trip.lon[0], trip.lat[0])
