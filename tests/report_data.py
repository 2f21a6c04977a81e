"""What a report's replay holds."""

import base64
import json
import re
import zlib

import pandas as pd


def unpacked(text):
    return json.loads(zlib.decompress(base64.b64decode(text)))


def replayed(folder):
    """A row for each scene and predictor."""
    data = json.loads(
        re.search(r'application/json">(.*?)</script>', (folder / "report.html").read_text("utf-8"), re.DOTALL)[1]
    )
    index = unpacked(data["index"])
    return pd.DataFrame(
        {"predictor": name, "trip": entry["trip"], "jam": entry["jam"], "code": code, "met": scene["met"]} | own
        for entry, scene in zip(index["scenes"], map(unpacked, data["scenes"]), strict=True)
        for name, code, own in zip(index["predictors"], entry["outcomes"], scene["predictors"], strict=True)
    )
