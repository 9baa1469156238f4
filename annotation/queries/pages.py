"""A page's contents, and whether some answers fit it."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from annotation.models import Annotator, Item, Page, Study, Turn
from annotation.protocols import protocol_of
from annotation.protocols.answers import Answers, check_answers, reply_key
from annotation.protocols.attention import CHECK_KEY
from annotation.protocols.material import Material, Replies, opening_of, plain, stored_texts
from annotation.protocols.ordering import balanced_order
from annotation.rows import Rows, fetch
from corpora.errors import InputError

ANNOTATORS = Rows(Annotator, without=("consent",))
PAGES = Rows(Page)
STUDIES = Rows(Study)

_ITEMS = Rows(Item, without=("references",))
_LARGEST_ID = 2**63 - 1


def annotator_for(token: str) -> Annotator | None:
    found = ANNOTATORS.first("WHERE token = %s AND revoked_at IS NULL", token)
    if found:
        found.study = STUDIES.get("WHERE id = %s", found.study_id)
    return found


def own_page(annotator: Annotator, page_id: int) -> Page:
    page_id = min(page_id, _LARGEST_ID)
    return PAGES.get("WHERE id = %s AND annotator_id = %s", page_id, annotator.pk)


def item_of(page: Page) -> Item:
    if not Page.item.is_cached(page):
        page.item = _ITEMS.get("WHERE id = %s", page.item_id)
    return page.item


def replies_to(item_id: int) -> Replies:
    rows = fetch("SELECT id, system_id, text FROM annotation_reply WHERE item_id = %s", item_id)
    return {pk: (system, text) for pk, system, text in rows}


def order_for(study: Study, item_id: int, systems: str, row: int) -> list[list[int]]:
    wanted, seed = list(map(int, systems.split())), f"{study.seed}/{study.name}"
    if study.live:
        return [[wanted[index]] for index in balanced_order(len(wanted), row, seed)]
    replies = {pk: r for pk, r in replies_to(item_id).items() if not wanted or r[0] in wanted}
    return protocol_of(study).order(seed, replies, row)


def material_of(study: Study, page: Page) -> Material:
    context = plain(item_of(page).context)
    if not study.live:
        return Material(context, stored_texts(page.order, replies_to(page.item_id)))
    # A preview's page is not stored, and has no annotator.
    turns: Sequence[Turn] = list(page.turns.order_by("number")) if page.annotator_id else ()
    return Material(opening_of(context)[0], chats=protocol_of(study).chats(page.order, turns))


def checked_answers(study: Study, page: Page, answers: object, *, whole: bool) -> Answers:
    protocol = protocol_of(study)
    if study.live:
        material = material_of(study, page)
        if whole:
            _check_finished(study, material)
        keys = [one.key for one in protocol.judged(material, study.chatting.turns) if one.key]
    else:
        keys = [reply_key(n + 1) for n in range(1 if protocol.pairwise else len(page.order))]
    keys += [CHECK_KEY] * bool(page.attention)
    return check_answers(study, keys, protocol.allowed(study), answers, whole=whole)


def is_attentive(study: Study, page: Page) -> bool | None:
    if not page.attention:
        return None
    allowed, end = protocol_of(study).allowed(study), page.attention["end"]
    return all(page.answers[CHECK_KEY][key] == values[end] for key, values in allowed.items())


def _check_finished(study: Study, material: Material) -> None:
    for chat in material.chats:
        if len(chat.answered) < study.chatting.turns:
            raise InputError(_("A chat needs at least %d replies.") % study.chatting.turns)
        if not chat.turns[-1].is_due:
            raise InputError(_("A reply is still on its way."))
