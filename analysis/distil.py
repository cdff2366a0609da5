"""Train two large teachers, and distil them into the default model and `best`. It needs a GPU."""

from .arms import joined, trained

TEACHERS = ("teacher-convnext", "teacher-dino")

if __name__ == "__main__":
    joined("distilled/teacher", [trained(f"distilled/{name}") for name in TEACHERS])
    default = trained("distilled/default")
    best = joined("distilled/best", [default, trained("distilled/best-dino")])
    print(f"python -m analysis.ship {default.folder}\npython -m analysis.ship {best} best")
