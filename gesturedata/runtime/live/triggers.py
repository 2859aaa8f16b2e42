"""Which events set a binding off, and with what arguments."""

from msgspec import Struct

from gesturedata.runtime.live import placeholders
from gesturedata.runtime.live.bindings import DIRECTIONS, STEP, Binding
from gesturedata.runtime.live.events import Event

_ROUNDING = 1e-6


class Call(Struct, frozen=True):
    """A binding's command, to be run `times` times for an event."""

    binding: Binding
    event: Event
    step: complex
    """The hand's movement since this binding's last call, scaled."""
    times: int = 1

    def after(self, earlier: "Call") -> "Call":
        """This call, standing also for one that is still waiting. No movement is lost."""
        times = self.times + earlier.times if self.binding.when in DIRECTIONS else 1
        return Call(self.binding, self.event, self.step + earlier.step, times)

    def arguments(self) -> list[str]:
        event, (program, *arguments) = self.event, self.binding.run
        numbers = {"time": event.time, "held": event.held, "score": event.score}
        for (across, down), point in (
            (("x", "y"), _scaled(self.binding, complex(event.x, event.y))),
            (("dx", "dy"), self.step),
            (("moved_x", "moved_y"), _scaled(self.binding, _moved(event))),
        ):
            numbers |= {across: point.real, down: point.imag}
        values = {name: _plain(number) for name, number in numbers.items()}
        values |= {"gesture": event.gesture, "event": event.event, "hand": str(event.hand)}
        return [program, *(placeholders.filled(argument, values) for argument in arguments)]


class Trigger:
    """One binding's memory: when it last ran, and how far each hand had come by then."""

    def __init__(self, binding: Binding) -> None:
        self._binding = binding
        self._ready_at = 0.0
        self._told: dict[int, complex] = {}
        self._notches: dict[int, int] = {}

    def hear(self, event: Event) -> Call | None:
        binding, hand = self._binding, event.hand
        if event.gesture != binding.gesture:
            return None
        # Rounding the whole way, not each piece, lets slow movement add up.
        moved = _scaled(binding, _moved(event))
        if event.event == "start" or event.held < binding.after:
            self._told[hand] = moved if binding.when == "move" else 0j
        step = moved - self._told[hand]
        if binding.when in DIRECTIONS:
            times = self._notches_passed(event)
        else:
            # Any later event passes on the movement that a cooldown held back.
            times = int(step != 0 if binding.when == "move" else event.event == binding.when)
        call = None
        if times and event.held >= binding.after and event.time >= self._ready_at:
            call = Call(binding, event, step, 1 if binding.cooldown else times)
            self._told[hand] = moved
            self._ready_at = event.time + binding.cooldown - _ROUNDING
        if event.event == "end":
            del self._told[hand]
            self._notches.pop(hand, None)
        return call

    def _notches_passed(self, event: Event) -> int:
        """A notch is left only for the next one, so a hand that trembles on it turns nothing."""
        along = (_moved(event) / DIRECTIONS[self._binding.when]).real
        notch = self._notches.get(event.hand, 0)
        way = along / (self._binding.step or STEP) - notch
        passed = int(way * (1 + _ROUNDING))
        self._notches[event.hand] = notch + passed
        return max(passed, 0)


def _moved(event: Event) -> complex:
    return complex(event.moved_x, event.moved_y)


def _scaled(binding: Binding, point: complex) -> complex:
    if binding.scale is None:
        return point
    across, down = binding.factors
    return complex(round(point.real * across), round(point.imag * down))


def _plain(number: float) -> str:
    """No exponent and no needless zeros, which many programs refuse."""
    return f"{round(number, 4) + 0.0:.4f}".rstrip("0").rstrip(".")
