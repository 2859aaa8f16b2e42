from .errors import GestureDataError as GestureDataError
from .errors import Problem as Problem
from .errors import UsageError as UsageError
from .records import Box as Box
from .records import ClassList as ClassList
from .records import Sample as Sample
