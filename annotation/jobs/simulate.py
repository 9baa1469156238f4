"""Self-chat and target-guided simulation. Every message is saved, so another attempt carries on."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from annotation.actions.artifacts import store_items, stored_items
from annotation.actions.experiments import carry_on
from annotation.jobs.writing import collect, writer_for
from annotation.models import Corpus, Job
from corpora.errors import InputError
from corpora.items import Item, ItemSet, System
from corpora.limits import MAX_TEXT
from corpora.multiwoz.reader import MultiWOZ
from corpora.progress import Progress
from corpora.wording import counted
from generation.conversing import Conversation, Side, choose_openings, converse, corpus_openings
from generation.replies import Writer, Written
from generation.settings import Hardware
from generation.simulation import Agent, CommandAgent, SelfChat, TargetGuided
from generation.targets import steering_figures, turn_reached, with_targets

_SHOWN = 3  # openings, on the job's page


def perform(job: Job, progress: Progress) -> dict[str, Any]:
    progress(0, 0, "reading the openings")
    carry_on(job)
    run = _Run(job, progress)
    finished: dict[str, list[Conversation]] = {}
    systems, notes = {}, run.notes
    for agent in run.agents:
        held, provenance = run.conversations(agent)
        failures = {c.opening.id: c.failure for c in held if c.failure}
        finished[agent.name] = kept = [c for c in held if not c.failure]
        if not kept:
            raise InputError(f"{agent.name} finished no conversation: {held[0].failure}")
        provenance["cut_short"] = sum(c.cut_short for c in kept)
        if failures:
            provenance["failures"] = failures
        systems[agent.name] = System("model", provenance)
        notes += _shortfalls(agent.name, kept, failures)

    replies: dict[str, dict[str, str]] = {opening.id: {} for opening in run.openings}
    for name, held in finished.items():
        for conversation in held:
            replies[conversation.opening.id][name] = conversation.reply()[0]
    items = [replace(item, replies=replies[item.id]) for item in run.openings if replies[item.id]]
    location = store_items(ItemSet(items, systems))
    progress(run.total, run.total, counted(sum(map(len, finished.values())), "conversation"))
    result = {"items": location, "notes": notes, "turns": run.settings.turns}
    result["conversations"] = {name: len(held) for name, held in finished.items()}
    result["first"] = [_shown(item, finished, guided=run.guided) for item in items[:_SHOWN]]
    if run.guided:
        result["figures"] = [
            (name, {key: found.model_dump() for key, found in row.items()})
            for name, row in steering_figures(finished).items()
        ]
        result["turn_reached"] = {
            name: {c.opening.id: turn_reached(c) for c in held} for name, held in finished.items()
        }
    return result


class _Run:
    def __init__(self, job: Job, progress: Progress) -> None:
        self._job, self._progress, arguments = job, progress, job.arguments
        self.guided = job.kind == "target_guided"
        self.settings = (TargetGuided if self.guided else SelfChat)(**arguments["settings"])
        self.agents: list[Agent] = [CommandAgent(**given) for given in arguments["systems"]]
        self._partner = CommandAgent(**arguments["partner"]) if arguments["partner"] else None
        told = (
            self.settings.user_instructions,
            self._partner.instructions if self._partner else "",
        )
        self._told_user = "\n".join(filter(None, told))
        self.notes: list[str] = []
        self.openings = self._openings()
        self._steps = 2 * self.settings.turns + self.guided
        self.total = len(self.agents) * self._steps * len(self.openings)
        self._writers: dict[tuple[str, ...], tuple[Writer, dict[str, Any]]] = {}

    def conversations(self, agent: Agent) -> tuple[list[Conversation], dict[str, Any]]:
        """With the system's provenance."""
        settings, user = self.settings, self._partner or agent
        needed = {_source(agent), _source(user)}
        self._writers = {key: found for key, found in self._writers.items() if key in needed}

        def instructions(opening: Item) -> str:
            told = [agent.instructions]
            if isinstance(settings, TargetGuided):
                told.append(settings.steering.replace("{target}", opening.grounding["target"]))
            return "\n".join(filter(None, told))

        held = converse(
            self.openings,
            replace(self._side(agent, agent, agent.name), instructions=instructions),
            # The user's draws leave out the system's name, so all get the same first message.
            replace(self._side(agent, user, ""), instructions=lambda opening: self._told_user),
            settings.turns,
            (lambda conversation: bool(turn_reached(conversation))) if self.guided else None,
        )
        simulated = settings.model_dump(exclude={"openings", "targets", "count"})
        simulated["user"] = self._provenance(user) if self._partner else "itself"
        return held, self._provenance(agent) | {self._job.kind: simulated}

    def _side(self, system: Agent, speaker: Agent, draws: str) -> Side:
        def write(step: int, items: Sequence[Item]) -> dict[str, Written]:
            before = (self.agents.index(system) * self._steps + step) * len(self.openings)
            turn = max((step + 1) // 2, 1)

            def show(done: int, total: int, note: str) -> None:
                self._progress(before + done, self.total, f"{system.name}, turn {turn}")

            show(0, 0, "")
            seed = f"{self.settings.seed}/{speaker.seed}/{draws}/{step}"
            writer = self._writer(speaker)[0]
            return collect(self._job, writer, speaker, seed, f"{system.name}/{step}", items, show)

        return Side(write)

    def _writer(self, agent: Agent) -> tuple[Writer, dict[str, Any]]:
        """Instructions travel with each item, so one loaded model can play both sides."""
        if _source(agent) not in self._writers:
            hardware = Hardware(**self._job.arguments.get("hardware", {}))
            plain = agent.model_copy(update={"instructions": ""})
            self._writers[_source(agent)] = writer_for(plain, hardware)
        return self._writers[_source(agent)]

    def _provenance(self, agent: Agent) -> dict[str, Any]:
        writer, source = self._writer(agent)
        told = {"instructions": agent.instructions} if agent.instructions else {}
        return source | told | writer.provenance(agent) | {"seed": agent.seed}

    def _openings(self) -> list[Item]:
        arguments, settings = self._job.arguments, self.settings
        pool = stored_items(arguments["openings"]).items if "openings" in arguments else []
        if "corpus" in arguments:
            corpus = MultiWOZ(Corpus.objects.get(pk=arguments["corpus"]).path)
            pool = corpus_openings(corpus, arguments["split"])
        openings = choose_openings(pool, settings)
        if not isinstance(settings, TargetGuided):
            return openings
        rng = Random(f"{settings.seed}/targets")
        aimed = with_targets(openings, settings.targets, self._told_user, rng)
        if left := len(openings) - len(aimed):
            self.notes.append(f"Left out {counted(left, 'opening')} that gave the target away.")
        return aimed


def _source(agent: Agent) -> tuple[str, ...]:
    return agent.checkpoint, agent.model, agent.endpoint


def _shortfalls(name: str, kept: list[Conversation], failures: dict[str, str]) -> list[str]:
    notes = []
    if failures:
        item, cause = next(iter(failures.items()))
        lost = counted(len(failures), "conversation")
        notes.append(f"{name}: left out {lost} in which a request failed. For {item}, {cause}")
    if cut := sum(c.cut_short for c in kept):
        notes.append(f"{name}: {counted(cut, 'message')} stopped at the limit on tokens.")
    if long := sum(c.reply()[1] for c in kept):
        limit = f"{MAX_TEXT:,} characters"
        notes.append(f"{name}: the file holds only the first {limit} of {long:,} of them.")
    return notes


def _shown(item: Item, finished: dict[str, list[Conversation]], *, guided: bool) -> dict[str, Any]:
    return {
        "id": item.id,
        "target": item.grounding["target"] if guided else None,
        "conversations": [
            {
                "system": name,
                "reached": turn_reached(c) if guided else None,
                "context": [message.as_json() for message in (*item.context, *c.messages)],
            }
            for name, held in finished.items()
            for c in held
            if c.opening.id == item.id
        ],
    }
