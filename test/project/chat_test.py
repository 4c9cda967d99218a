"""What ./run chat does before it compiles: reading a config.json, and downloading from a server of this test's own."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LLAMAS = ROOT / "test/files/llamas"
WEIGHTS = bytes(range(256)) * 400


class WithFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="weft [é] "))
        self.addCleanup(shutil.rmtree, self.folder)


class Sizes(WithFolder):
    def write(self, config: bytes) -> str:
        """The header, or the complaint."""
        (self.folder / "config.json").write_bytes(config)
        header = self.folder / "sizes.hpp"
        header.unlink(missing_ok=True)
        done = subprocess.run(
            [sys.executable, ROOT / "examples/chat/sizes.py", self.folder, header], capture_output=True, text=True
        )
        self.assertEqual(header.exists(), done.returncode == 0)
        self.assertNotIn("Traceback", done.stderr)
        return header.read_text() if header.exists() else done.stderr

    def changed(self, **changes: Any) -> str:
        return self.write(json.dumps(json.loads((LLAMAS / "tied/config.json").read_text()) | changes).encode())

    def test_sizes(self) -> None:
        saved = (LLAMAS / "biased/config.json").read_bytes()
        header = self.write(saved)
        members = [
            "words = 37",
            "context = 12",
            "layers = 2",
            "width = 24",
            "inner = 40",
            " heads = 4",
            "key_heads = 2",
        ]
        members += ["depth = 8", "tied_words = false", "biased_heads = true", "biased_mlp = true"]
        members += ["rope_base = 100.0", "rope_factor = 8.0", "rope_context = 64.0"]
        for member in members:
            self.assertIn(member + ";", header)
        self.assertEqual(self.write(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n")), header)
        self.assertIn("rope_base = 500.0;", self.changed(rope_parameters=None, rope_theta=500))
        self.assertIn("context = 5;", self.changed(model_type="mistral", sliding_window=5))
        self.assertIn("biased_heads = true;", self.changed(model_type="qwen2"))

    def test_refusals(self) -> None:
        self.assertIn('model_type is "gpt2"', self.changed(model_type="gpt2"))
        self.assertIn("hidden_size must be a positive integer", self.changed(hidden_size="1; int main()"))
        self.assertIn("yarn", self.changed(rope_parameters={"rope_type": "yarn"}))
        self.assertIn("must divide", self.changed(num_key_value_heads=3))
        self.assertIn("config.json: Expecting", self.write(b'{"model_type": '))


class Hub(BaseHTTPRequestHandler):
    """Serves WEIGHTS. Each request for them takes the next of `faults`."""

    faults: list[str] = []
    starts: list[int] = []

    def answer(self, start: int) -> None:
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(WEIGHTS) - start))
        self.send_header("ETag", f'"{hashlib.sha256(WEIGHTS).hexdigest()}"')
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(WEIGHTS) - 1}/{len(WEIGHTS)}")
        self.end_headers()

    def do_HEAD(self) -> None:
        self.answer(0)

    def do_GET(self) -> None:
        fault = self.faults.pop(0) if self.faults else ""
        start = 0 if fault == "no ranges" else int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.starts.append(start)
        self.answer(start)
        self.wfile.write(
            {"cut": WEIGHTS[start : start + 1000], "wrong": WEIGHTS[start:][::-1]}.get(fault, WEIGHTS[start:])
        )

    def log_message(self, *_: Any) -> None:
        pass


@unittest.skipUnless(shutil.which("curl"), "it needs curl")
class Downloads(WithFolder):
    def download(self, *faults: str) -> bytes | None:
        Hub.faults, Hub.starts = list(faults), []
        with HTTPServer(("127.0.0.1", 0), Hub) as server:
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            settings = {
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "XDG_CACHE_HOME": str(self.folder),
                "no_proxy": "*",
            }
            script = "set -euo pipefail; source examples/pretrained/download.sh; folder=$(download_model a/b weights)"
            done = subprocess.run(["bash", "-c", script], cwd=ROOT, env=os.environ | settings, capture_output=True)
            server.shutdown()
        file = self.folder / "weft/a/b/weights"
        self.assertEqual(file.exists(), done.returncode == 0)
        return file.read_bytes() if file.exists() else None

    def test_a_cut_download_is_resumed_by_the_next_run(self) -> None:
        self.assertIsNone(self.download("cut", "cut", "cut"))
        self.assertEqual(self.download(), WEIGHTS)
        self.assertEqual(Hub.starts, [3000])

    def test_wrong_bytes_are_never_kept(self) -> None:
        self.assertIsNone(self.download("wrong", "wrong", "wrong"))
        self.assertEqual(self.download("cut", "wrong"), WEIGHTS)

    def test_a_server_that_cannot_resume(self) -> None:
        self.assertEqual(self.download("cut", "no ranges"), WEIGHTS)


if __name__ == "__main__":
    unittest.main()
