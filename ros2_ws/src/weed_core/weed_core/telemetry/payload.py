"""The records that fill one packet."""

from collections.abc import Iterable

from weed_core.telemetry.codec import encode, scope_of
from weed_core.telemetry.outbox import Waiting
from weed_core.telemetry.records import Block, Record


class Payload:
    def __init__(self, session: int, room: int, made_s: float) -> None:
        self.body, self.made_s = b"", made_s
        self.entries: dict[int, Waiting] = {}
        self.blocks: list[Block] = []
        self._scope, self._room = session, room

    @property
    def free(self) -> int:
        return self._room - len(self.body)

    def add_entries(self, entries: Iterable[Waiting], share: float = 1.0) -> None:
        """As many as fit, stopping once they have taken `share` of the room."""
        end = len(self.body) + share * self._room
        for entry in entries:
            if len(self.body) < end and entry.id not in self.entries and self._add(entry.record):
                self.entries[entry.id] = entry

    def add_block(self, block: Block) -> bool:
        if is_added := self._add(block):
            self.blocks.append(block)
        return is_added

    def _add(self, record: Record) -> bool:
        data = encode(record, self._scope)
        if len(data) > self.free:
            return False
        self.body, self._scope = self.body + data, scope_of(record)
        return True
