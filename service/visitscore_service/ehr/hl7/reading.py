"""From an HL7 v2 message to a chart."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from visitscore_contracts.errors import InvalidVisitError
from visitscore_contracts.mapping.chart import SEXES, Chart, Entry, Standing, Stay, Times, Unusable
from visitscore_contracts.mapping.times import When
from visitscore_service.ehr.hl7.message import Message, Segment
from visitscore_service.ehr.hl7.values import codes, contents, note_text

_NONE = Segment()
_NOT_VISITS = {"A11", "A23", "A27", "A29", "A38", "T11"}
"""Events that cancel or delete the visit, the person or the document."""
_IN_HOSPITAL = {"I", "E", "B", "R"}
"""Inpatient, emergency, obstetrics and recurring: visits that can last past their first day."""

# Table 0085. The rest are pending, not asked, not obtained, deleted or wrong.
_STANDINGS = dict.fromkeys(("F", "U", "V", "B", ""), Standing.FINAL)
_STANDINGS |= dict.fromkeys("PRS", Standing.PRELIMINARY) | dict.fromkeys("CA", Standing.CORRECTED)
_CANCELLED_ORDERS = {"CA", "OC", "CR"}
_DOCUMENTS = ("TX", "FT", "ED", "RP")
_NOT_HELD = {"resolved", "inactive", "remission", "refuted", "ruled out", "cancelled", "canceled"}
_NOT_HELD |= {"deleted", "entered-in-error", "413322009", "73425007"}


@dataclass
class _Order:
    """The OBX segments under one OBR, or those that come before any."""

    request: Segment = field(default_factory=Segment)
    document: Segment = field(default_factory=Segment)
    specimen: Segment = field(default_factory=Segment)
    cancelled: bool = False
    results: list[Segment] = field(default_factory=list)


class ChartReader:
    def __init__(self, message: Message) -> None:
        self._message = message
        self._type, self._event = message.components(message.header.raw(9).upper(), 2)
        self._times = Times()
        self._by_name = message.by_name

    def read(self) -> Chart:
        self._check_type()
        message, patient = self._message, self._message.segment("PID")
        chart = Chart(patient_id=self._patient_id())
        if isinstance(sent := self._time(message.header, 7), When):
            # The header's zone is that of every time that states none.
            chart.sent, self._times.zone = sent, sent.zone
        chart.sex = SEXES.get(message.first(patient, 8).lower())
        chart.born = self._time(patient, 7)
        chart.stay = self._stay()
        for order in self._orders():
            chart.entries += self._results(order)
        chart.entries += self._problems()
        if "DG1" in self._by_name or "PRB" in self._by_name:
            chart.lists.add("condition")
        chart.partial = "DSC" in self._by_name
        return chart

    def _check_type(self) -> None:
        if len(self._by_name["MSH"]) > 1:
            raise InvalidVisitError("MSH", "the body holds several messages; send one a request")
        if self._type not in ("ORU", "MDM", "ADT"):
            raise InvalidVisitError("MSH-9", "must be ORU, MDM or ADT")
        if self._event in _NOT_VISITS:
            raise InvalidVisitError(
                "MSH-9.2", f"{self._event} cancels or deletes, so is not scored"
            )

    def _patient_id(self) -> str | None:
        if "PID" not in self._by_name:
            raise InvalidVisitError("PID-3", "the message has no PID segment")
        ids = set()
        for pid in self._by_name["PID"]:
            repeats = (pid.raw(3) or pid.raw(2)).split(self._message.repeat)
            listed = [p for repeat in repeats if (p := self._message.components(repeat, 5))[0]]
            numbers = [each for each in listed if each[4] in ("MR", "MRN")] or listed
            number, _, _, authority, _ = numbers[0] if numbers else [""] * 5
            ids.add((number, authority, pid.raw(7), number or pid.raw(5)))
        if len(ids) > 1:
            raise InvalidVisitError("PID", "the message is about more than one patient")
        return ids.pop()[0] or None

    def _stay(self) -> Stay:
        first, visit = self._message.first, self._message.segment("PV1")
        if len({first(each, 19) for each in self._by_name.get("PV1", ())}) > 1:
            raise InvalidVisitError("PV1", "the message is about more than one visit")
        start, end = self._time(visit, 44), self._time(visit, 45)
        if isinstance(start, Unusable) or isinstance(end, Unusable):
            raise InvalidVisitError("PV1", "PV1-44 and PV1-45 must be times, as YYYYMMDDHHMM")
        ongoing = first(visit, 2).upper()[:1] in _IN_HOSPITAL
        return Stay(first(visit, 19) or None, start, end, ongoing)

    def _time(self, segment: Segment, field: int) -> When | Unusable | None:
        if not (raw := segment.raw(field)):
            return None
        return self._times[raw if raw.isdecimal() else self._message.first(segment, field)]

    def _orders(self) -> list[_Order]:
        orders, control, of_specimen = [_Order()], _NONE, False
        for segment in self._message.segments:
            name, order = segment[0], orders[-1]
            if name == "OBX":
                if not of_specimen:
                    order.results.append(segment)
            elif name == "ORC":
                control, of_specimen = segment, False
            elif name == "OBR":
                cancelled = control.raw(1) in _CANCELLED_ORDERS or control.raw(5) == "CA"
                orders.append(_Order(segment, cancelled=cancelled or segment.raw(25) == "X"))
                control, of_specimen = _NONE, False
            elif name == "SPM":
                # After an order's results come its specimens, whose OBX are not the patient's.
                order.specimen, of_specimen = order.specimen or segment, bool(order.results)
            elif name == "TXA":
                orders.append(_Order(order.request, segment, cancelled=segment.raw(19) == "CA"))
                of_specimen = False
        return [order for order in orders if order.results and not order.cancelled]

    def _results(self, order: _Order) -> Iterator[Entry]:
        message, request, document = self._message, order.request, order.document
        taken = self._time(document, 4) or self._time(request, 7) or self._time(order.specimen, 17)
        issued = self._time(request, 22) or self._time(document, 6)
        typed = any(obx.raw(2) in _DOCUMENTS for obx in order.results)
        of_note = ("ST", "") if self._type == "MDM" and not typed else _DOCUMENTS
        notes: dict[tuple[str, str, Standing, When | Unusable | None], list[Segment]] = {}
        previous = None
        for obx, standing in self._standing_results(order):
            when = self._time(obx, 14) or taken or issued
            if obx.raw(2) not in of_note:
                named = codes(message, obx.raw(3))
                for content in contents(message, obx):
                    yield Entry("observation", named, when, content, standing, issued)
                continue
            # A document's lines may be stamped one by one, or only the first of them may be.
            key = obx.raw(3), obx.raw(2), standing, when
            if previous and previous[:3] == key[:3] and (document or not obx.raw(14)):
                key = previous
            notes.setdefault(previous := key, []).append(obx)
        types = codes(message, document.raw(2)) + codes(message, request.raw(4)) if notes else ()
        for (code, _, standing, when), lines in notes.items():
            if any(obx.raw(5) for obx in lines):
                # An MDM's document is about the time of its activity, whenever it was typed.
                when = self._time(document, 4) or when
                standing = Standing.SUPERSEDED if document.raw(19) == "OB" else standing
                text = partial(note_text, message, lines)
                yield Entry("document", codes(message, code), when, text, standing, issued, types)

    def _standing_results(self, order: _Order) -> Iterator[tuple[Segment, Standing]]:
        """Less those that a later OBX deletes, or calls wrong: by their value, or with none."""
        stated = [(obx, obx.raw(11).strip().upper()) for obx in order.results]
        withdrawn = {
            (*self._identity(obx), obx.raw(5), obx.raw(14)): place
            for place, (obx, status) in enumerate(stated)
            if status in ("D", "W")
        }
        for place, (obx, status) in enumerate(stated):
            if withdrawn:
                test = self._identity(obx)
                alike = [(*test, v, time) for v in (obx.raw(5), "") for time in (obx.raw(14), "")]
                if any(withdrawn.get(each, -1) > place for each in alike):
                    continue
            if status in _STANDINGS:
                yield obx, _STANDINGS[status]

    def _identity(self, obx: Segment) -> tuple[str, str]:
        return self._message.first(obx, 3), obx.raw(4)

    def _problems(self) -> Iterator[Entry]:
        message = self._message
        listed = [(dg1, dg1.raw(21) == "D") for dg1 in self._by_name.get("DG1", ())]
        for prb in self._by_name.get("PRB", ()):
            states = {s.lower() for n in (13, 14) for s in message.components(prb.raw(n), 2)}
            listed.append(
                (prb, bool(prb.raw(1) in ("DE", "UN") or prb.raw(9) or states & _NOT_HELD))
            )
        held: dict[object, Entry] = {}
        for segment, ended in listed:
            if segment[0] == "DG1":
                named, when = codes(message, segment.raw(3), segment.raw(2)), self._time(segment, 5)
            else:
                named = codes(message, segment.raw(3))
                when = self._time(segment, 16) or self._time(segment, 7)
            held[named] = Entry("condition", named, when, True)
            if ended:
                del held[named]
        yield from held.values()
