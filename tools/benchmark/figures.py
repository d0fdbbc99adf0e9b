"""One measured figure, and how it is printed."""

from dataclasses import asdict, dataclass

MIB = 1 << 20


@dataclass
class Figure:
    name: str
    value: float
    unit: str
    peer: str = ""
    peer_value: float | None = None
    # Targets bound `ratio` if there is a peer, else `value`.
    at_least: float | None = None
    at_most: float | None = None
    # Whether the ratio is ours over the peer's; otherwise it says how many times faster we are.
    share: bool = False
    note: str = ""
    charted: bool = False

    @property
    def ratio(self) -> float | None:
        if self.peer_value is None:
            return None
        return self.value / self.peer_value if self.share else self.peer_value / self.value

    @property
    def met(self) -> bool | None:
        judged = self.value if self.ratio is None else self.ratio
        if self.at_least is not None:
            return judged >= self.at_least
        return None if self.at_most is None else judged <= self.at_most

    def as_json(self) -> dict[str, object]:
        fields = {**asdict(self), "ratio": self.ratio, "met": self.met}
        return {key: value for key, value in fields.items() if value not in (None, "")}

    def line(self) -> str:
        text = f"  {self.name:46} {amount(self.value, self.unit):>12}"
        if self.peer_value is not None:
            text += f"  {self.peer:>16} {amount(self.peer_value, self.unit):>12} {self.ratio:6.2f}x"
        if self.met is not None:
            bound = f">= {self.at_least}" if self.at_most is None else f"<= {self.at_most}"
            text += f"  target {bound}: {'met' if self.met else 'MISSED'}"
        return text + (f"  ({self.note})" if self.note else "")


def amount(value: float, unit: str) -> str:
    if unit == "s" and value < 0.1:
        value, unit = value * 1000, "ms"
    places = 0 if value >= 1000 or value == int(value) else 1 if value >= 10 else 2
    return f"{value:,.{places}f} {unit}"
