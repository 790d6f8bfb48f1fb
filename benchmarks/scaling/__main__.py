"""Times every feature at a usual size and at ten times that. No ratio should pass 12."""

from benchmarks import batch
from benchmarks.harness.parts import run_parts
from benchmarks.scaling import commands, methods, routes

if __name__ == "__main__":
    run_parts(
        __doc__,
        methods=methods.measure,
        routes=routes.measure,
        commands=commands.measure,
        batch=batch.measure,
    )
