from .errors import GestureDataError as GestureDataError
from .errors import Problem as Problem
from .errors import UsageError as UsageError
from .records import Box as Box
from .records import ClassList as ClassList
from .records import Sample as Sample
from .workflows.training import models as models
from .workflows.training import train as train
