"""What a run's description and the names of its folders say."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from weed_core.common.labels import fold_label, split_labels
from weed_core.common.run_files import UNCHECKED, UNNAMED

FORMAT_VERSION = 3


def run_id(description: dict[str, Any]) -> int:
    """32 bits that stand for a run, wherever its folder is copied. Version 1 has no `id`."""
    settled = {key: value for key, value in description.items() if key != "changes"}
    text = json.dumps(description.get("id", settled), sort_keys=True)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big")


def watched_labels(descriptions: Iterable[dict[str, Any]]) -> dict[str, str]:
    """All that these runs watched for at any time, by their folded form."""
    cameras = (camera for run in descriptions for camera in (run, *run.get("cameras", {}).values()))
    stages = (stage for camera in cameras for stage in (camera, *camera.get("changes", ())))
    lists = (
        split_labels(stage.get("configuration", {}).get("watch", ""), stage.get("watched", ()))
        for stage in stages
    )
    return {fold_label(name): name for names in lists for name in names}


def is_unnamed(folder_name: str) -> bool:
    return bool(re.fullmatch(rf"{UNNAMED}(-\d+)?", folder_name))


def awaits_name(folder_name: str) -> bool:
    return is_unnamed(folder_name) or folder_name.startswith(f"{UNCHECKED}-")
