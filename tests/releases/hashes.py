"""A recording holds paths and ports, so its hashes and checksums are worked out again for each world.

The formats are spelled out here, and not imported: a change to the product must not change its fixtures with it.
"""

import hashlib
import json
import re
import zlib
from pathlib import PurePath

from tests.support.providers import KEY

SEAL = re.compile(r',"crc":"[0-9a-f]{8}"}\n$')


def replaced(value, replacements):
    text = json.dumps(value)
    for old, new in replacements:
        text = text.replace(old, new)
    return json.loads(text)


def rehashed(recording):
    recording = replaced(recording, _key_fingerprints(recording))
    while changed := [(old, new) for old, new in (*_blob_hashes(recording), *_call_hashes(recording)) if old != new]:
        recording = replaced(recording, changed)  # which may change a blob that names another
    recording["lines"] = _resealed(recording["lines"])
    for moment in recording["moments"]:
        for name, content in moment["files"].items():
            if PurePath(name).name == "journal.jsonl":  # of an earlier run
                moment["files"][name] = "".join(_resealed(re.findall(".*\n", content)))
    return recording


def _key_fingerprints(recording):
    """From format 2, a run has a fingerprint of its model's key, salted with the model's address."""
    origin = json.loads(recording["lines"][0]).get("details", {}).get("origin")
    if origin and (endpoint := origin["endpoint"])["key"]:
        secrets, salt = (json.dumps(value).encode() for value in ([KEY, "", ""], endpoint["address"]))
        fingerprint = hashlib.scrypt(secrets, salt=salt, n=2**14, r=8, p=1).hex()[:5]
        yield tuple(rf"\"key\":\"{key}\"" for key in (endpoint["key"], fingerprint))


def _blob_hashes(recording):
    for moment in recording["moments"]:
        for name, content in moment["files"].items():
            if re.fullmatch("[0-9a-f]{64}", PurePath(name).name) and isinstance(content, str):
                yield PurePath(name).name, hashlib.sha256(content.encode("latin-1")).hexdigest()


def _call_hashes(recording):
    """From format 2, a question about a call names that call by a hash."""
    asked = {}
    for event in (json.loads(line.encode("latin-1")) for line in recording["lines"]):
        place = event.get("step"), event.get("pos")
        if event["type"] == "question_asked" and "call" in event:
            asked[place] = event["call"]
        elif event["type"] == "effect_started" and place in asked:
            call = json.dumps([event["name"], event.get("request")], sort_keys=True)
            yield asked.pop(place), hashlib.sha256(call.encode()).hexdigest()[:32]


def _resealed(lines):
    """From format 2, a line ends with the CRC-32 of all before it, started from the line's number."""
    sealed = []
    for number, line in enumerate(lines, start=1):
        body, has_seal = SEAL.subn("", line)
        sealed.append(f'{body},"crc":"{zlib.crc32(body.encode("latin-1"), number):08x}"}}\n' if has_seal else line)
    return sealed
