"""Rewrites expected/*.txt with real TensorFlow: pip install -r requirements.txt && python record.py"""

from pathlib import Path

import layers
import stateless
import training
import twin_blocks
import twin_generative
import twin_language
import twin_mesh
import twin_training
import twin_vision
from recording import Recording

FAMILIES = [
    stateless.elementwise,
    stateless.layout,
    stateless.indexing,
    stateless.algebra,
    stateless.loops,
    layers.convolution,
    layers.network,
    layers.recurrent,
    training.optimizers,
    training.statistics,
    twin_blocks.systems_blocks,
    twin_generative.systems_generative,
    twin_language.systems_language,
    twin_mesh.systems_mesh,
    twin_training.systems_training,
    twin_vision.systems_vision,
]

if __name__ == "__main__":
    for family in FAMILIES:
        recording = Recording()
        family(recording)
        (Path(__file__).parent / "expected" / f"{family.__name__}.txt").write_text("\n".join(recording.lines) + "\n")
