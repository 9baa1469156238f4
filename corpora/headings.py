"""The words that people put at the top of their columns, and what each suggests."""

import re
import unicodedata
from functools import lru_cache


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Spaces and marks are left out, and each list runs from the surest name to the least sure.
NAMES = {
    "item": _names(
        "item itemid itemno exampleid sampleid questionid promptid contextid caseid testid taskid "
        "instanceid qid id uid uuid key no nr number # idx index example sample case"
    ),
    "context": _names(
        "context history dialoguehistory dialoghistory conversationhistory chathistory "
        "dialoguecontext dialogcontext conversationcontext conversationsofar previousturns "
        "messages conversations conversation dialogue dialog chat transcript turns instruction "
        "kontext contexto contexte"
    ),
    "message": _names(
        "prompt question query input usermessage userinput userprompt userquery userquestion "
        "userutterance userturn lastmessage lastturn lastusermessage customermessage inputtext "
        "prompttext questiontext message utterance user customer request prompts questions "
        "frage pregunta pergunta"
    ),
    "system": _names(
        "system systemname systemid model modelname modelid llm bot botname chatbot generator "
        "method variant condition engine agent modell modelo modele sistema systeme"
    ),
    "reply": _names(
        "reply response output completion generation prediction hypothesis candidate "
        "modelresponse modeloutput modelreply modelanswer systemresponse systemoutput systemreply "
        "botresponse botreply assistantresponse generatedresponse generatedreply generatedtext "
        "generatedanswer responsetext replytext outputtext generated assistant replies responses "
        "antwort respuesta resposta reponse answer text"
    ),
    "reference": _names(
        "reference references ref gold groundtruth target expected ideal truth referencereply "
        "referenceresponse referenceanswer referencetext goldreply goldresponse goldanswer "
        "goldstandard goldenanswer expectedreply expectedresponse expectedanswer expectedoutput "
        "idealresponse idealanswer correctanswer targetresponse humanreference "
        "groundtruthresponse groundtruthanswer referenz referencia"
    ),
    "dialogue": _names(
        "dialogueid dialogid conversationid convid dialid chatid sessionid threadid "
        "dialogue dialog conversation session"
    ),
    "fact": _names("fact facts knowledge grounding passage document evidence persona"),
    "annotator": tuple(
        name + suffix
        for name in ("annotator", "rater", "worker", "judge", "participant", "coder", "evaluator")
        for suffix in ("", "id", "name")
    ),
}
_KNOWN = {name for names in NAMES.values() for name in names}

# A column headed by one of these words is about the replies, and is not one.
_REMARKS = set(
    "note comment remark observation thought feedback explanation rationale justification "
    "critique review reviewer verdict judgment judgement assessment evaluation annotation "
    "annotator rater todo flag score rating grade label winner vote metadata unnamed "
    "notiz notizen anmerkung anmerkungen bemerkung bemerkungen kommentar kommentare nota "
    "comentario observaciones observacoes commentaire remarque opmerkingen 备注 備考".split()
)
# These head a column of details, but may also be part of a system's name: `low temperature`.
_DETAILS = set(
    "reason reasoning eval author owner issue problem error check checked rank ranking quality "
    "accuracy correct correctness overall preference preferred better bleu meteor rouge bertscore "
    "perplexity probability confidence category topic domain subject intent theme type kind tag "
    "class group difficulty language lang locale source dataset split status priority title "
    "description summary translation date time timestamp created updated latency seconds ms "
    "duration cost token length count temperature seed id index row turn url link file path".split()
)
# And these may head either a system or a part of the item: `prompt B`, `system prompt`.
_PARTS = set(
    "prompt context history question query instruction input user persona fact grounding "
    "knowledge passage document reference ref gold expected target name setting".split()
)
_REPLY_WORDS = set("reply replies response output answer completion generation prediction".split())
_SYSTEM_WORDS = re.compile(
    r".*(gpt|llama|bot)|(claude|gemini|gemma|mistral|mixtral|qwen|deepseek|falcon|vicuna|alpaca|"
    r"palm|phi|grok|bart|flan|opus|sonnet|haiku|ubar|pptod|soloist|damd|hdsa|model|system|llm|"
    r"baseline|ours|greedy|sampled|sampling|beam|nucleus|finetuned|human|original|control)"
)


@lru_cache(maxsize=4096)
def words(heading: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    plain = "".join(
        c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c)
    )
    return tuple(re.findall(r"[^\W\d_]+|\d+|^#$", plain.casefold()))


def plain_name(heading: str) -> str:
    """`Question ID` and `question_id` are both `questionid`. A remark in brackets is dropped."""
    bare = "".join(words(re.sub(r"\s\(.*\)$", "", heading)))
    # In `Reply (GPT-4)`, the brackets hold what tells one column from the next.
    return "".join(words(heading)) if bare in NAMES["reply"] + NAMES["system"] else bare


def is_known(heading: str) -> bool:
    return plain_name(heading) in _KNOWN


def says_remark(heading: str) -> bool:
    return _among(heading, _REMARKS) > 0 or heading.lower().partition(".")[0] == "meta"


def says_detail(heading: str) -> bool:
    return _among(heading, _DETAILS) > 0


def says_only_detail(heading: str) -> bool:
    return 0 < _among(heading, _DETAILS) == len(words(heading))


def says_part_of_item(heading: str) -> bool:
    return _among(heading, _PARTS) > 0


def says_reply(heading: str) -> bool:
    return not _REPLY_WORDS.isdisjoint(words(heading))


def says_system(heading: str) -> bool:
    lettered = len(heading) == 1 and heading.isascii() and heading.isalpha()
    return lettered or any(_SYSTEM_WORDS.fullmatch(word) for word in words(heading))


def _among(heading: str, vocabulary: set[str]) -> int:
    return sum(
        word in vocabulary or word.removesuffix("s") in vocabulary for word in words(heading)
    )
