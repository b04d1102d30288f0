"""Have espeak-ng read sentences.txt aloud, as WAV files that clips.jsonl lists: python speak.py FOLDER"""

import json
import shutil
import subprocess
import sys
from pathlib import Path


def main(folder: Path) -> None:
    if not shutil.which("espeak-ng"):
        sys.exit("espeak-ng is not on PATH. Install it with your system's package manager.")
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, sentence in enumerate(Path(__file__).with_name("sentences.txt").read_text().splitlines(), 1):
        clip = folder / f"{number:02}.wav"
        subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "-w", clip, sentence], check=True)
        rows.append({"audio": clip.name, "answer": sentence})
    (folder / "clips.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
