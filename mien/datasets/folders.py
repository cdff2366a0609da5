"""Data sets with a folder per class, with or without split folders above them."""

import re
from pathlib import PurePosixPath

import numpy as np

from mien.datasets import rafdb
from mien.datasets.dataset import Dataset
from mien.errors import DatasetError
from mien.files import Files
from mien.labels import CONTEMPT, EMOTIONS, canonical

SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "validation", "publictest"), "valid"),
    **dict.fromkeys(("test", "testing", "privatetest"), "test"),
}
_CKPLUS_NAME = re.compile(r"(S\d{3})_\d{3}_\d{8}", re.IGNORECASE)


def read_folders(files: Files, name: str, split: str) -> Dataset:
    paths = [PurePosixPath(picture) for picture in files.pictures() if "/" in picture]
    if not paths:
        raise DatasetError(
            f"{files.path.name} is not RAF-DB or FER2013 and has no folder of pictures per class."
        )
    splits = {path: _split_of(path) for path in paths}
    present = {found for found in splits.values() if found}
    if not present:
        split = "all"
    elif split in present:
        paths = [path for path in paths if splits[path] == split]
    else:
        raise DatasetError(f"{name} has no {split} split; it has {', '.join(sorted(present))}.")

    classes = {path: _class_of(path) for path in paths}
    paths = [path for path in paths if classes[path] != CONTEMPT]
    names = [str(path) for path in paths]
    labels = np.array([EMOTIONS.index(classes[path]) for path in paths])
    subjects = [found[1].upper() for path in paths if (found := _CKPLUS_NAME.match(path.name))]
    return Dataset(
        name,
        split,
        EMOTIONS,
        names,
        labels,
        files.image,
        files.fingerprint(names),
        subjects=subjects if len(subjects) == len(paths) else None,
    )


def read_subjects(files: Files, name: str) -> Dataset:
    """Every picture that is named as CK+ names them, with its subject as the label."""
    matches = {path: _CKPLUS_NAME.match(PurePosixPath(path).name) for path in files.pictures()}
    subjects = {path: match[1].upper() for path, match in matches.items() if match}
    if not subjects:
        raise DatasetError(f"The file names in {name} do not tell the subjects.")
    classes, labels = np.unique(list(subjects.values()), return_inverse=True)
    paths = list(subjects)
    return Dataset(
        name, "all", tuple(classes.tolist()), paths, labels, files.image, files.fingerprint(paths)
    )


def _split_of(path: PurePosixPath) -> str | None:
    folders = (part.lower() for part in reversed(path.parts[:-1]))
    return next((SPLIT_SPELLINGS[part] for part in folders if part in SPLIT_SPELLINGS), None)


def _class_of(path: PurePosixPath) -> str:
    for folder in reversed(path.parts[:-1]):  # a class folder may have subfolders
        if canonical(folder) in (*EMOTIONS, CONTEMPT):
            return canonical(folder)
    folder = path.parent.name
    # Every set numbers its classes differently, so numbers count only for RAF-DB's own files.
    if re.fullmatch("[1-7]", folder) and rafdb.PICTURE_NAME.fullmatch(path.stem):
        return EMOTIONS[int(folder) - 1]
    raise DatasetError(
        f"The folder '{folder}' is not named after an expression; "
        f"rename it to one of {', '.join(EMOTIONS)}, or move it out."
    )
