"""The importer's command on good and bad files. Nothing here is compiled."""

import contextlib
import io
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import onnx.parser
import safetensors.numpy

from weft_import.command import main
from weft_import.output.names import spelled

ROOT = Path(__file__).parents[2]
CLOTHES = ROOT / "examples/transfer/clothes.onnx"


class Command(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="weft [é] ")
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.output = self.folder / "out"

    def run_on(self, model, *options, name="net"):
        arguments = ["weft-import", str(model), f"--name={name}", "--output", str(self.output), *options]
        with mock.patch("sys.argv", arguments), contextlib.redirect_stdout(io.StringIO()):
            main()
        return (self.output / f"{name}.hpp").read_text()

    def refusal(self, model, *options, **more):
        with self.assertRaises(SystemExit) as caught:
            self.run_on(model, *options, **more)
        self.assertFalse(self.output.exists())
        self.assertIn(str(model), caught.exception.code)
        return caught.exception.code

    def saved(self, text, opset=18):
        path = self.folder / "model.onnx"
        onnx.save(onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}, "mine": 1]> g {text}'), path)
        return path

    def test_the_example_is_what_the_importer_writes(self):
        header = self.run_on(CLOTHES, "--dim", "batch=..100", name="clothes")
        self.assertEqual(header.split(), (ROOT / "examples/transfer/imported/clothes.hpp").read_text().split())
        weights = safetensors.numpy.load_file(self.output / "clothes.safetensors")
        theirs = {x.name: onnx.numpy_helper.to_array(x) for x in onnx.load(CLOTHES).graph.initializer}
        self.assertEqual(len(weights), len(theirs))
        np.testing.assert_array_equal(
            weights["clothes/blocks/2/conv/kernel"], theirs["blocks.2.conv.weight"].transpose(2, 3, 1, 0)
        )

    def test_sizes(self):
        self.assertIn('weft::dim<"batch">', self.run_on(CLOTHES))
        self.assertIn("float, 3, 1, 28, 28>", self.run_on(CLOTHES, "--dim", "batch=3"))

    def test_options_that_name_nothing(self):
        self.assertIn("it has no 'bath'; it has 'batch'", self.refusal(CLOTHES, "--dim", "bath=3"))
        self.assertIn("it has no 'x'; it has 'image'", self.refusal(CLOTHES, "--constant", "x=3"))
        for name in "../up", "two words", "class", "7", "std", "a__b", "":
            self.assertIn("cannot name a namespace", self.refusal(CLOTHES, name=name))

    def test_one_message_has_every_missing_operator(self):
        message = self.refusal(
            self.saved("""(float[4] x, int64[1] shape) => (float[?] y, float[?] z) {
              [first] a = mine.Blur(x) [second] b = Unique(a) [third] c = mine.Blur(b) y = Relu(c)
              [unused] d = mine.Sharpen(x) [fourth] z = Reshape(x, shape) }""")
        )
        self.assertIn("mine.Blur at 'first', 'third': the operator is not supported", message)
        self.assertIn("Unique at 'second'", message)
        self.assertRegex(message, "Reshape at 'fourth': .* the input 'shape' .see --constant")
        self.assertNotIn("Sharpen", message)

    def test_a_constant_input_decides_a_shape(self):
        model = self.saved("(float[4] x, int64[2] shape) => (float[?,?] y) { y = Reshape(x, shape) }")
        self.assertIn("the constant is no int64", self.refusal(model, "--constant", "shape=[1.5,2]"))
        self.assertIn("weft::reshape<2, 2>(x)", self.run_on(model, "--constant", "shape=[2,-1]"))

    def test_an_old_opset_is_converted(self):
        self.assertIn(
            "clip_by_value",
            self.run_on(self.saved("(float[4] x) => (float[4] y) { y = Clip<min=0.0, max=2.0>(x) }", 9)),
        )

    def test_files_that_are_no_models(self):
        whole, path = CLOTHES.read_bytes(), self.folder / "bad.onnx"
        for contents in b"", whole[:1000], whole[:-3], b"PK\3\4" + whole, b'{"graph": 1}', os.linesep.encode():
            path.write_bytes(contents)
            self.assertRegex(self.refusal(path), "cut short|no valid ONNX model")
        model = onnx.load(CLOTHES)
        model.graph.initializer[0].dims[0] -= 1
        path.write_bytes(model.SerializeToString())
        self.assertIn("'stem.weight' is corrupt", self.refusal(path))
        path.write_text("version https://git-lfs.github.com/spec/v1\n")
        self.assertIn("git lfs pull", self.refusal(path))
        self.assertIn("cannot be read", self.refusal(self.folder / "absent.onnx"))

    def test_external_data_comes_only_from_the_models_folder(self):
        inner = self.folder / "inner"
        inner.mkdir()
        onnx.save(
            onnx.load(CLOTHES), inner / "model.onnx", save_as_external_data=True, location="data", size_threshold=0
        )
        data = (inner / "data").read_bytes()
        (self.folder / "secret").write_bytes(data)
        (inner / "link").symlink_to(self.folder / "secret")
        (inner / "cut").write_bytes(data[:-9])
        for location in "../secret", str(self.folder / "secret"), "link", "absent", "cut":
            model = onnx.load(inner / "model.onnx", load_external_data=False)
            for entry in (e for x in model.graph.initializer for e in x.external_data if e.key == "location"):
                entry.value = location
            (inner / "other.onnx").write_bytes(model.SerializeToString())
            self.refusal(inner / "other.onnx")
        self.assertEqual(self.run_on(inner / "model.onnx"), self.run_on(CLOTHES))

    def test_no_identifier_is_a_macro(self):
        command = ["c++", "-std=gnu++20", f"-I{ROOT}/include", "-dM", "-E", "-xc++", f"{ROOT}/include/weft/weft.hpp"]
        macros = set(re.findall(r"#define (\w+) ", subprocess.check_output(command, text=True)))
        self.assertGreater(len(macros), 1000)
        self.assertEqual(macros & set(map(spelled, macros)), set())


if __name__ == "__main__":
    unittest.main()
