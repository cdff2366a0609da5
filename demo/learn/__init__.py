"""The Learn tab: a file per lesson. `lesson.py` says what a lesson is."""

from .tab import LearnTab

__all__ = ["LearnTab"]
