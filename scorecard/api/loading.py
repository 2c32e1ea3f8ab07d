"""Loading a taskset for a command that will run or calibrate it."""

from scorecard.core.files import StrPath
from scorecard.spec.loading import LoadedTaskset, load_taskset
from scorecard.spec.taskset_file import Taskset


def load_for_running(given: Taskset | StrPath) -> LoadedTaskset:
    return load_taskset(given)
