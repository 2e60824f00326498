"""Usage: python -m weed_training.backbone DATA OUT.onnx

DATA holds seedlings/, sesame/ and deepweeds/, of which only the train splits are read. It needs a
GPU with 30 GB.
"""

import sys
from pathlib import Path

import torch

from weed_core.inference.model import write_model
from weed_training.backbone.lessons import prepare_lessons
from weed_training.backbone.packing import pack
from weed_training.backbone.sources import CREDIT, read_albums
from weed_training.backbone.student import Student, study
from weed_training.method.describer import Describer
from weed_training.network import Embedder
from weed_training.processes import this_process
from weed_training.recipe import DEFAULT_ARCH

SIZE = 160
_LESSONS = 160_000


def main(data: Path, out: Path) -> None:
    torch.manual_seed(0)
    with this_process() as process:
        albums = read_albums(data, process.device)
        teacher = Describer("dinov2-small").to(process.device)
        lessons = prepare_lessons(teacher, *albums, _LESSONS, SIZE)
        student = Student(Embedder(DEFAULT_ARCH, SIZE, pretrained=True), lessons)
        study(student, lessons)
        write_model(out, *pack(student.embedder, *albums, SIZE, CREDIT))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:])) if len(sys.argv) == 3 else sys.exit(__doc__)
