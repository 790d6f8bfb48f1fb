"""`visitscore rollback`."""

from datetime import UTC, datetime

from visitscore_contracts.errors import RegistryError
from visitscore_contracts.kinds import Kind
from visitscore_contracts.promotions import Move
from visitscore_contracts.registry import Registry
from visitscore_trainer.registry.record import make_move
from visitscore_trainer.registry.runs import who


def run(study: str, *, only: Kind | None, reason: str | None) -> int:
    registry = Registry()
    standings = [s for s in registry.standings(study, only).values() if s.undoable]
    if not standings:
        raise RegistryError(f'the study "{study}" has no earlier champion to go back to')
    last = max(standing.undoable[0].when for standing in standings)
    when = datetime.now(UTC)
    moves = []
    for standing in (s for s in standings if s.undoable[0].when == last):
        release = registry.release(standing, str(standing.undoable[0].from_version))
        release.load()
        move = Move(
            action="rollback",
            who=who(),
            when=when,
            from_version=standing.champion,
            to_version=release.version,
            digest=release.package.digest,
            reason=reason or "",
        )
        moves.append((standing, move))
    for standing, move in moves:
        if not make_move(registry, standing, move):
            raise RegistryError(
                f"the champion of {standing.name} changed meanwhile, so it was not rolled back; "
                f"see `visitscore status {study}`"
            )
        print(f"{standing.name}: rolled back from version {move.from_version} to {move.to_version}")
    return 0
