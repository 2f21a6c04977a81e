"""What a report's map and trip viewer hold."""

import base64
import json
import re
import zlib

import pandas as pd


def unpacked(text):
    return json.loads(zlib.decompress(base64.b64decode(text)))


def data_in(folder, name):
    page = (folder / "report.html").read_text("utf-8")
    return json.loads(re.search(f'<script id="{name}" type="application/json">(.*?)</script>', page, re.DOTALL)[1])


def in_trip_viewer(folder):
    """A row for each scene and predictor."""
    data = data_in(folder, "trip-viewer-data")
    index = unpacked(data["index"])
    return pd.DataFrame(
        {"predictor": name, "trip": entry["trip"], "jam": entry["jam"], "code": code, "met": scene["met"]} | own
        for entry, scene in zip(index["scenes"], map(unpacked, data["scenes"]), strict=True)
        for name, code, own in zip(index["predictors"], entry["outcomes"], scene["predictors"], strict=True)
    )
