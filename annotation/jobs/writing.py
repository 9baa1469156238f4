"""Has one system write its replies, for whichever job needs them."""

import hashlib
import time
import uuid
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

from annotation.actions.generating import check_system
from annotation.actions.jobs import save_chunk
from annotation.jobs.sharing import share
from annotation.models import Checkpoint, Corpus, Job
from corpora.errors import InputError
from corpora.items import Item, System
from corpora.multiwoz.reader import MultiWOZ
from corpora.multiwoz.surface import in_form_of
from corpora.progress import Progress
from corpora.text import normalise
from generation.endpoint_writer import EndpointWriter
from generation.replies import Writer, Written
from generation.settings import Decoding, Hardware, SystemSpec
from metrics.endpoint import find_endpoint
from metrics.extras import require_models

_SAVE_SECONDS = 1
# With no reply yet, this many failures mean a wrong address, key or model, not a bad item.
_FAILURES_TO_GIVE_UP = 12


def write_replies(
    job: Job,
    spec: SystemSpec,
    name: str,
    items: Sequence[Item],
    progress: Progress,
    hardware: Hardware | None = None,
) -> tuple[dict[str, str], System]:
    """One system's replies by item id, saved in chunks so that another attempt carries on.

    An item whose request failed has no reply, and its cause is under `failures` in the provenance.
    """
    progress(0, len(items), f"starting {name}")
    hardware, seed = hardware or Hardware(), f"{spec.seed}/{name}"
    writer, provenance = writer_for(spec, hardware)
    task = {"name": name, "seed": seed, "provenance": writer.provenance(spec)}
    task |= {"spec": spec.model_dump(), "hardware": hardware.model_dump()}
    written = share(job, task, items, partial(collect, job, writer, spec, seed, name), progress)
    replies = {item.id: text for item in items if (text := written[item.id].text) is not None}
    failures = {item.id: written[item.id].failure for item in items if item.id not in replies}
    if failures and not replies:
        raise InputError(f"{name} wrote no reply: {next(iter(failures.values()))}")
    if spec.model and any(m.delexicalised is not None for item in items for m in item.context):
        replies, provenance["delexicalised"] = _like_the_reference(replies, items)
    replies = {item.id: in_form_of(item, replies[item.id]) for item in items if item.id in replies}
    provenance |= writer.provenance(spec) | {"seed": spec.seed}
    provenance["cut_short"] = sum(reply.cut_short for reply in written.values())
    return replies, System("model", provenance | ({"failures": failures} if failures else {}))


def shortfalls(name: str, system: System) -> list[str]:
    """What a researcher should know before people rate these replies."""
    notes = []
    if failures := system.provenance.get("failures"):
        item, cause = next(iter(failures.items()))
        notes.append(f"{name} has no reply for {len(failures):,} of the items. For {item}, {cause}")
    if cut := system.provenance["cut_short"]:
        limit = system.provenance["max_tokens"]
        notes.append(f"{name} reached the limit of {limit} tokens in {cut:,} of its replies.")
    if system.provenance.get("delexicalised") is False:
        notes.append(f"{name} has no placeholders, because the items' corpus is not registered.")
    return notes


def collect(
    job: Job,
    writer: Writer,
    decoding: Decoding,
    seed: str,
    name: str,
    items: Sequence[Item],
    progress: Progress,
) -> dict[str, Written]:
    """Writes what no earlier attempt has. Failed requests are tried again."""
    prefix = f"replies/{hashlib.sha256(name.encode()).hexdigest()}/"
    chunks = job.chunks.filter(key__startswith=prefix).values_list("data", flat=True)
    written = {row[0]: Written(*row) for chunk in chunks for row in chunk}
    if not (left := [item for item in items if item.id not in written]):
        return written
    unsaved: list[Written] = []
    saved_at = time.monotonic()
    try:
        with closing(writer.write(left, decoding, seed)) as replies:
            for reply in replies:
                if reply.text is not None:
                    # A model can write any byte, and PostgreSQL cannot store NUL.
                    reply = reply._replace(text=reply.text.replace("\0", ""))
                    unsaved.append(reply)
                written[reply.item] = reply
                if len(written) == _FAILURES_TO_GIVE_UP and all(
                    r.failure for r in written.values()
                ):
                    raise InputError(
                        f"the first {len(written)} requests all failed: {reply.failure}"
                    )
                progress(len(written), len(items), name)
                if time.monotonic() - saved_at >= _SAVE_SECONDS:
                    save_chunk(job, prefix + uuid.uuid4().hex, unsaved)
                    unsaved, saved_at = [], time.monotonic()
    finally:
        save_chunk(job, prefix + uuid.uuid4().hex, unsaved)
    return written


def checkpoint_provenance(checkpoint: Checkpoint) -> dict[str, Any]:
    return {
        "checkpoint": checkpoint.name,
        "sha256": checkpoint.digest,
        "training": checkpoint.summary,
    }


def _like_the_reference(
    replies: dict[str, str], items: Sequence[Item]
) -> tuple[dict[str, str], bool]:
    """Capitals and real names would give a chat model away among delexicalised replies."""
    replies = {key: normalise(text) for key, text in replies.items()}
    for corpus in (MultiWOZ(found.path) for found in Corpus.objects.order_by("-pk")):
        splits = reversed(corpus.files.splits)
        if any(items[0].dialogue in corpus.files.dialogues(split)[1] for split in splits):
            domains = {item.id: item.grounding.get("domain", "") for item in items}
            masked = {key: corpus.delexicalise(text, domains[key]) for key, text in replies.items()}
            return {key: normalise(text) for key, text in masked.items()}, True
    return replies, False


def writer_for(spec: SystemSpec, hardware: Hardware) -> tuple[Writer, dict[str, Any]]:
    check_system(spec)
    source = spec.model_dump(include={"model", "endpoint", "instructions"}, exclude_defaults=True)
    if spec.endpoint:
        return EndpointWriter(find_endpoint(spec.endpoint), spec.model, spec.instructions), source
    require_models("Generation")
    from generation.chat_writer import ChatWriter
    from generation.checkpoint_writer import CheckpointWriter
    from generation.model import load_model

    if spec.model:
        return ChatWriter(spec.model, spec.instructions, hardware), source
    checkpoint = Checkpoint.objects.get(name=spec.checkpoint)
    model = load_model(checkpoint.path, hardware.device)
    return CheckpointWriter(model, hardware), checkpoint_provenance(checkpoint)
