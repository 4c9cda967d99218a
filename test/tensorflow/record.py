"""Rewrites expected/*.txt with real TensorFlow: pip install -r requirements.txt && python record.py"""

from pathlib import Path

import layers
import operations
import training
from recording import Recording

FAMILIES = [
    operations.elementwise,
    operations.layout,
    operations.indexing,
    operations.algebra,
    operations.loops,
    layers.convolution,
    layers.network,
    layers.recurrent,
    training.optimizers,
    training.statistics,
]

if __name__ == "__main__":
    for family in FAMILIES:
        recording = Recording()
        family(recording)
        (Path(__file__).parent / "expected" / f"{family.__name__}.txt").write_text("\n".join(recording.lines) + "\n")
