"""Train two large teachers, and distil them into the default model and `best`. It needs a GPU."""

from .arms import joined, trained

TEACHERS = ("teacher-convnext", "teacher-dino")
STUDENTS = ("default", "best-dino")

if __name__ == "__main__":
    joined("distilled/teacher", [trained(f"distilled/{name}") for name in TEACHERS])
    best = joined("distilled/best", [trained(f"distilled/{name}") for name in STUDENTS])
    default = trained("distilled/refitted")
    print(f"python -m analysis.ship {default.folder}\npython -m analysis.ship {best} best")
