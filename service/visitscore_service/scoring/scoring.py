"""Getting visits to the scorer without keeping other callers waiting."""

import asyncio
from collections.abc import Sequence

from visitscore_contracts.errors import InvalidVisitError
from visitscore_contracts.result import Result
from visitscore_contracts.scorer import Outcome, Scorer
from visitscore_contracts.visit import Visit
from visitscore_service.http.call import Call, in_thread
from visitscore_service.http.errors import UnavailableError
from visitscore_service.models.loaded import LoadedModels
from visitscore_service.monitoring.metrics import Metrics
from visitscore_service.scoring.shadow import Shadow

FEW_VISITS = 16


class Scoring:
    """Every route scores through here, so every route is audited, counted and shadowed alike."""

    def __init__(self, models: LoadedModels, metrics: Metrics, shadow: Shadow | None) -> None:
        self._models = models
        self._metrics = metrics
        self._shadow = shadow
        self._waiting: list[tuple[Call, Visit, asyncio.Future[Outcome]]] = []

    def scorer(self) -> Scorer:
        """The models in service now."""
        if not self._models.scorer.models:
            # Workers share a port, so another may have said "ready" while this one is loading.
            self._models.refresh()
        scorer = self._models.scorer
        if not scorer.models:
            raise UnavailableError("no model is loaded yet; /v1/models says why")
        return scorer

    async def one(self, call: Call, visit: Visit) -> Result:
        call.patients.append(visit.patient_id)
        if call.large:
            (outcome,) = await self._score(call, self.scorer(), [visit])
        else:
            loop = asyncio.get_running_loop()
            if not self._waiting:
                # This runs after the requests that have already arrived, and waits for no others.
                loop.call_soon(self._score_waiting)
            future = loop.create_future()
            self._waiting.append((call, visit, future))
            outcome = await future
        if isinstance(outcome, InvalidVisitError):
            raise outcome
        return outcome

    async def many(
        self, call: Call, visits: Sequence[Visit], scorer: Scorer | None = None
    ) -> list[Outcome]:
        """All by the same versions: those of `scorer`, where the visits were read for it."""
        call.patients += dict.fromkeys(visit.patient_id for visit in visits)
        return await self._score(call, scorer or self.scorer(), visits)

    def count(self, outcomes: Sequence[Outcome]) -> None:
        """For the journal, which scores a visit while it holds the patient's history."""
        self._metrics.count_outcomes(outcomes)

    async def _score(self, call: Call, scorer: Scorer, visits: Sequence[Visit]) -> list[Outcome]:
        call.models = scorer.refs
        heavy = call.large or len(visits) > FEW_VISITS
        outcomes = await in_thread(scorer.score, visits) if heavy else scorer.score(visits)
        self._observe(visits, outcomes)
        return outcomes

    def _score_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._answer(waiting)

    def _answer(self, waiting: Sequence[tuple[Call, Visit, asyncio.Future[Outcome]]]) -> None:
        visits = [visit for _, visit, _ in waiting]
        try:
            scorer = self.scorer()
            outcomes = scorer.score(visits)
        except Exception as error:
            # A fault that one visit sets off must not fail the strangers beside it.
            for request in waiting:
                if len(waiting) > 1:
                    self._answer([request])
                elif not request[2].done():
                    request[2].set_exception(error)
            return
        for (call, _, future), outcome in zip(waiting, outcomes, strict=True):
            call.models = scorer.refs
            if not future.done():
                future.set_result(outcome)
        self._observe(visits, outcomes)

    def _observe(self, visits: Sequence[Visit], outcomes: Sequence[Outcome]) -> None:
        self._metrics.count_outcomes(outcomes)
        if self._shadow:
            self._shadow.offer(visits, outcomes)
