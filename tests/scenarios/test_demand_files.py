import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenarios.demand.counts import read_counts
from scenarios.demand.matrices import read_matrices
from scenarios.demand.periods import read_time
from scenarios.errors import InputError
from sim.traffic.from_counts import hourly_counts

ZONES = """<tazs><taz id="1" edges="85#0 footway"/>
<taz id="2"><tazSource id="85#5" weight="1"/><tazSink id="85#5" weight="1"/></taz></tazs>"""


def saved(folder, *texts):
    files = [folder / f"file{number}" for number in range(len(texts))]
    for file, text in zip(files, texts, strict=True):
        file.write_text(text, "utf-8", newline="")
    return files


@pytest.mark.parametrize(
    "text",
    [
        "edge,hour,count\n85#3,7,1200\n85#3,16,90\n",
        "\ufeffBridge counts;;\r\n\r\nEdge ID;Hour;Vehicles\r\n'85#3;07:00;1 200\r\n85#3;16:00;90,0\r\nTotal;;1290\r\n",
        'edge,time,flow (veh/h)\n85#3,7:00-7:15,"1,200"\n85#3,4-5 pm,9E+01\n85#3,18:00-19:00,n/a\n',
        "edge\tbegin\tend\tentered\n85#3\t25200\t28800\t1200\n85#3\t57600\t59400\t45\n",
        "edge,start,count\n85#3,07:00,500\n85#3,07:30,700\n85#3,16:00,45\n",
        "edge,timestamp,volume\n85#3,2024-03-05 07:00,1100\n85#3,2024-03-06 07:00,1300\n85#3,2024-03-06T16:00:00,90\n",
        "edge,07:00-07:59,16:00-16:59,Total\n85#3,1200,90,1290\n",
        "Street;Lon;Lat;Dir;Hour;Count\nbridge avenue;-29,9812;0,0176;NB;7;1200\n;-29,9812;0,0176;0;16;90\n",
        '<data><interval begin="25200" end="28800"><edge id="85#3" entered="1150" departed="50"/>'
        '<edge id="footway" entered="0"/></interval>'
        '<interval begin="16:00:00" end="17:00:00"><edge id="85#3" count="90"/></interval></data>',
    ],
)
def test_counts_read_alike_however_they_are_saved(tmp_path, roads, text):
    ((site, per_h),) = hourly_counts(roads, read_counts(saved(tmp_path, text), roads)).items()

    assert site == (roads.edge_of["85#3"],)
    assert {hour: flow for hour, flow in enumerate(per_h) if flow >= 0} == pytest.approx({7: 1200, 16: 90})


def test_a_days_count_is_spread_over_its_hours(tmp_path, roads):
    (per_h,) = hourly_counts(roads, read_counts(saved(tmp_path, "edge,AADT\n85#3,5000\n"), roads)).values()
    assert per_h.sum() == pytest.approx(5000)
    assert per_h[7] > 5 * per_h[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("edge;hour;count\n85#3;7;1.200\n", "may part thousands or decimals"),
        ("edge,count\n85#3,800\n", "no column for the time"),
        ("edge,begin,end,flow\n85#3,07:00,07:15,800\n", "count or flow_per_h"),
        ("edge,hour,lane,count\n85#3,7,1,400\n85#3,7,2,300\n", "row '85#3, 7, 2, 300': another row"),
        ("edge,hour,count\n85#3,24,80\n", "midnight as hour 0"),
        ("edge,hour,count\n85#3,7.5,80\n", "'7.5' is no local time"),
        ("edge,time,count\n85#3,2024-03-05T07:00Z,80\n", "no local time"),
        ("edge,hour,count\n85#3,7,-5\n", "'-5' is no number of vehicles"),
        ("edge,hour,count\n85#3,7,9000\n", "more than any road carries"),
        ("street,hour,count\nBridge Avenue,7,80\n", "two-way"),
        ("street,direction,hour,count\nbridge,north,7,80\n", "Did you mean 'Bridge Avenue'"),
        ("edge,hour,count,volume\n85#3,7,80,90\n", "'count' and 'volume'"),
        ('edge,hour,count,note\n85#3,7,80,"wet\n85#3,8,90,dry\n', "line 2: a quote opens"),
        ('<data><interval begin="0" end="60"><edge id="85#33" entered="1"/></interval></data>', "no edge '85#33'"),
        ("<routes/>", "holds no count"),
    ],
)
def test_counts_that_could_be_misread_are_refused(tmp_path, roads, text, message):
    with pytest.raises(InputError, match=message):
        hourly_counts(roads, read_counts(saved(tmp_path, text), roads))


@pytest.mark.parametrize(
    "text",
    [
        "origin,destination,hour,trips\n1,2,7,120\n2,1,7,30.5\n",
        "From;To;Start;End;Vehicles\n1.0;2;07:00;08:00;120\n2;1;07:00;08:00;30,5\n",
        "Morning peak\nhour,,1,2,Total\n7,1,,120,120\n7,2,30.5,0,30.5\n",
        "date,from_zone,to_zone,hour,count\n5 May,1,2,7,100\n6 May,1,2,7,140\n6 May,2,1,7,61\n",
        '<data><interval begin="7:00:00" end="28800"><tazRelation from="1" to="2" count="120"/>'
        '<tazRelation from="2" to="1" count="30.5"/></interval></data>',
        "$OR;D2\n* From-Time To-Time\n7.00 8.00\n* Factor\n0.5\n1 2 240\n2 1 61\n$NAMES\n1 South\n",
        "$VMR\n* vehicle type\n4\n7.00 8.00\n1.00\n* zones\n2\n1 2\n0 120\n30.5 0\n",
    ],
)
def test_matrices_read_alike_however_they_are_saved(tmp_path, roads, text):
    trips = {}
    for origin, destination, period, vehicles in read_matrices(saved(tmp_path, text, ZONES), roads):
        key = roads.sumo_id[origin.sources[0][0]], roads.sumo_id[destination.sinks[0][0]], *period
        trips[key] = trips.get(key, 0) + vehicles

    assert trips == {("85#0", "85#5", 25200, 28800): 120, ("85#5", "85#0", 25200, 28800): 30.5}


def test_a_zone_may_be_an_edge_a_street_or_a_point(tmp_path, roads):
    named = "origin,destination,trips_per_day\n85#0,street 12,10\n"
    points = "from_lon,from_lat,to_lon,to_lat,hour,trips\n-29.9812,0.0094,-29.99,0.03,7,10\n"

    first, second = read_matrices(saved(tmp_path, named, points), roads)

    assert [edge for edge, _ in first.origin.sources] == [roads.edge_of["85#0"]]
    assert {roads.street[edge] for edge, _ in first.destination.sinks} == {"Street 12"}
    assert {"Bridge Avenue", "Street 4"} <= {roads.street[edge] for edge, _ in second.origin.sources}
    assert "Ring Road" not in {roads.street[edge] for edge, _ in second.origin.sources}


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["origin,destination,hour,trips\n1,2,7,120\n"], "'1' is no zone.*zones.taz.xml"),
        (["origin,destination,trips\n1,2,120\n", ZONES], "no column for the time"),
        (["origin,destination,hour,trips\n1,2,7,5\n", ZONES.replace("85#0", "x")], "zone '1' has no edge"),
        (["from_lon,from_lat,to,hour,trips\n0.01,-29.98,85#0,7,5\n"], "not swapped"),
        (["$O\n7.00 8.00\n1\n1 2\n", ZONES], "not a whole matrix"),
        ([ZONES], "there is no trip"),
    ],
)
def test_a_wrong_matrix_is_refused(tmp_path, roads, texts, message):
    with pytest.raises(InputError, match=message):
        read_matrices(saved(tmp_path, *texts), roads)


@given(st.integers(0, 23), st.sampled_from([0, 15, 30, 45]))
def test_both_clocks_tell_the_same_time(hour, minute):
    twelve = f"{(hour - 1) % 12 + 1}:{minute:02} {'AP'[hour // 12]}M"
    written = [twelve, f"{hour}:{minute:02}", f"{hour:02}.{minute:02}", f"5/3/2024 {hour:02}:{minute:02}:00"]
    assert {read_time(text).begin_s for text in written} == {3600 * hour + 60 * minute}
