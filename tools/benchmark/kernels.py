"""The bit-packing kernels, beside memcpy."""

import json
from collections.abc import Iterator

from figures import Figure
from rig import BUILD, Rig, run

GOALS = {24: 1.0, 40: 1.0, 100: 0.9}


def kernels(_rig: Rig) -> Iterator[Figure]:
    """Unpacking to 128-bit values, over an output larger than the cache."""
    for line in run(BUILD / "bench_kernels", "--json").splitlines():
        timed = json.loads(line)
        yield Figure(
            f"{timed['kernel']}: unpack {timed['width']} bits",
            timed["unpack"],
            "GiB/s",
            "memcpy",
            timed["memcpy"],
            at_least=GOALS.get(timed["width"]) if timed["kernel"] != "portable" else None,
            share=True,
            note=f"pack {timed['pack']:.1f} GiB/s",
        )
