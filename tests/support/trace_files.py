"""One trip of four fixes, in each format of traces."""

import bz2
import gzip
from datetime import UTC, datetime, timedelta

import numpy as np

START = datetime(2024, 3, 25, 13, 30, tzinfo=UTC)
FIXES = [(START + timedelta(seconds=10 * n), round(42.28 + n / 1000, 3), -83.74) for n in range(4)]
PLT_HEADER = (
    "Geolife trajectory\r\nWGS 84\r\nAltitude is in Feet\r\nReserved 3\r\n0,2,255,My Track,0,0,2,8421376\r\n0\r\n"
)


def table(header="driver,time,latitude,longitude", row="ann,{t:%Y-%m-%dT%H:%M:%SZ},{lat},{lon}"):
    return "".join([header + "\n", *(row.format(t=t, s=t.timestamp(), lat=y, lon=x) + "\n" for t, y, x in FIXES)])


def plt(day=0):
    return PLT_HEADER + "".join(f"{y},{x},0,492,0,{t + timedelta(day):%Y-%m-%d,%H:%M:%S}\r\n" for t, y, x in FIXES)


def gpx(head=""):
    points = "".join(f'<trkpt lat="{y}" lon="{x}"><time>{t:%Y-%m-%dT%H:%M:%SZ}</time></trkpt>' for t, y, x in FIXES)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1">{head}<trk><trkseg>{points}</trkseg></trk></gpx>'


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = text if isinstance(text, bytes) else text.encode()
    path.write_bytes({".gz": gzip.compress, ".bz2": bz2.compress}.get(path.suffix.lower(), bytes)(content))
    return path


def assert_is_the_trip(traces, driver="ann"):
    (trip,) = traces
    assert trip.driver == driver
    assert np.column_stack([trip.time_s, trip.lat, trip.lon]).tolist() == [[t.timestamp(), y, x] for t, y, x in FIXES]
