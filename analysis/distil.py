"""Train three large teachers, and distil them into a default model and a `best`. It needs a GPU."""

from .arms import joined, trained

TEACHERS = ("teacher-convnext", "teacher-dino", "teacher-dino-rough")

if __name__ == "__main__":
    joined("distilled/teacher", [trained(f"distilled/{name}") for name in TEACHERS])
    default = trained("distilled/default")
    best = joined("distilled/best", [default, trained("distilled/best-dino")])
    print(f"python -m analysis.ship {default.folder}\npython -m analysis.ship {best} best")
