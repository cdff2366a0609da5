"""Find a data set by name or path, and choose its reader by what it holds."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mien.datasets import fer, rafdb
from mien.datasets.dataset import Dataset
from mien.datasets.folders import SPLIT_SPELLINGS, read_folders, read_subjects
from mien.errors import DatasetError
from mien.files import Files
from mien.labels import EMOTIONS, canonical
from mien.storage import cache_folder, data_folder

TITLES = {"rafdb": "RAF-DB", "ferplus": "FER+", "fer2013": "FER2013", "ckplus": "CK+"}
_FER_PLACES = ("fer2013", "fer", "ferplus", "icmlfacedata")
_PLACES = {
    "rafdb": ("rafdb", "raf", "rafdbbasic", "basic"),
    "ferplus": _FER_PLACES,
    "fer2013": _FER_PLACES,
    "ckplus": ("ckplus", "ck", "ck128", "ckplus48"),
}


def load_dataset(which: str | Path, split: str = "test", data: str | Path | None = None) -> Dataset:
    """Read a known set (rafdb, fer2013, ferplus, ckplus), one in the data folder, or a path."""
    if split.lower() not in SPLIT_SPELLINGS:
        raise DatasetError(f"'{split}' is not a split; choose train, valid or test.")
    split = SPLIT_SPELLINGS[split.lower()]
    if key := known_key(which):
        dataset = _load_known(key, split, data_folder(data))
    else:
        (path,) = source_paths(which, data)
        dataset = read_dataset(open_files(path), path.resolve().name.removesuffix(".zip"), split)
    if len(dataset) == 0:
        raise DatasetError(f"{dataset.name} has no faces in its {split} split.")
    return dataset


def known_key(which: str | Path) -> str | None:
    """The key in `TITLES`, if `which` is the name of a known set and not a path."""
    is_name = isinstance(which, str) and not re.search(r"[/\\.]", which)
    return _plain(str(which)) if is_name and _plain(str(which)) in TITLES else None


def source_paths(which: str | Path, data: str | Path | None = None) -> list[Path]:
    """The files and folders that a data set is read from."""
    if key := known_key(which):
        places = _places_or_hint(key, data_folder(data))
        if not key.startswith("fer"):
            return places[:1]
        votes = _votes_file(data_folder(data))
        return places + (
            [votes.path] if votes and votes.path.name.lower() == fer.VOTES_FILE else []
        )
    path = Path(which).expanduser()
    path = path if path.exists() else data_folder(data) / which
    if not path.exists():
        raise DatasetError(f"{which} is neither a path nor one of {', '.join(TITLES)}.")
    return [path]


def load_subjects(which: str, data: str | Path | None = None) -> Dataset:
    """CK+ labelled by subject, for the study of how a random split leaks."""
    if known_key(which) != "ckplus":
        raise DatasetError(f"Only CK+ can be labelled by subject, not {which}.")
    return read_subjects(open_files(source_paths(which, data)[0]), TITLES["ckplus"])


def available_datasets(data: str | Path | None = None) -> dict[str, str | Path]:
    """Title -> what to pass to `load_dataset`, for each set that seems to be present."""
    folder = data_folder(data)
    found: dict[str, str | Path] = {
        title: key for key, title in TITLES.items() if _places(key, folder)
    }
    if _votes_file(folder) is None:
        found.pop(TITLES["ferplus"], None)
    known = {path for key in TITLES for path in _places(key, folder)}
    inside = [path for path in _entries(folder) if path.is_dir() or path.suffix.lower() == ".zip"]
    is_a_set = any(
        p.name.lower() in SPLIT_SPELLINGS or canonical(p.name) in EMOTIONS for p in inside
    )
    for path in [folder] if is_a_set else inside:
        if path not in known:
            with suppress(DatasetError):  # the data folder may hold anything else, too
                found.setdefault(load_dataset(path).name, path)
    return found


def _places_or_hint(key: str, folder: Path) -> list[Path]:
    places = _places(key, folder)
    if not places:
        hint = "run `mien data` to download it" if key.startswith("fer") else f"put it in {key}/"
        raise DatasetError(f"{TITLES[key]} is not in the data folder ({folder}); {hint}.")
    return places


def _load_known(key: str, split: str, folder: Path) -> Dataset:
    places = _places_or_hint(key, folder)
    if key.startswith("fer") and (votes := _votes_file(folder)):
        votes_csv = votes.read(str(votes.named(fer.VOTES_FILE)))
        for files in map(open_files, places):
            if table := fer.find_table(files, split):
                dataset = fer.read_fer2013(files, table, split)
                if key == "ferplus":
                    return fer.with_ferplus_labels(dataset, votes_csv)
                with suppress(DatasetError):  # FER2013 is of use without the votes, too
                    dataset = fer.with_votes(dataset, votes_csv)
                return dataset
    if key != "ferplus":
        return replace(read_dataset(open_files(places[0]), TITLES[key], split), name=TITLES[key])
    raise DatasetError(
        f"FER+ needs {fer.VOTES_FILE} and FER2013's {split} split as CSV or Parquet, "
        "because it joins them by row; run `mien data` to download both."
    )


def read_dataset(files: Files, name: str, split: str) -> Dataset:
    if label_file := files.named(*rafdb.LABEL_FILES):
        return rafdb.read_rafdb(files, label_file, split)
    if table := fer.find_table(files, split):
        return fer.read_fer2013(files, table, split)
    if any(file.lower().endswith(".parquet") for file in files.names):
        raise DatasetError(f"{name} has no {split} split here; run `mien data` to download it.")
    return read_folders(files, name, split)


def open_files(path: Path) -> Files:
    """The files under `path`; a folder that only wraps one zip stands for that zip."""
    zips = [entry for entry in _entries(path) if entry.suffix.lower() == ".zip"]
    has_folders = any(entry.is_dir() for entry in _entries(path))
    has_tables = any(entry.suffix.lower() == ".parquet" for entry in _entries(path))
    return Files(zips[0] if len(zips) == 1 and not has_folders and not has_tables else path)


def _places(key: str, folder: Path) -> list[Path]:
    places = [entry for entry in _entries(folder) if _plain(entry.stem) in _PLACES[key]]
    downloads = cache_folder("fer2013")
    if key.startswith("fer") and any(downloads.glob("[!.]*.parquet")):
        places.append(downloads)
    return places


def _votes_file(folder: Path) -> Files | None:
    beside = [entry for entry in _entries(folder) if entry.name.lower() == fer.VOTES_FILE]
    candidates = map(open_files, [*beside, *_places("ferplus", folder)])
    return next((files for files in candidates if files.named(fer.VOTES_FILE)), None)


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*")) if folder.is_dir() else []


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower().replace("+", "plus"))
