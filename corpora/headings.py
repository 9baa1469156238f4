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
_ABOUT = set(
    "note comment remark observation thought feedback explanation rationale reason reasoning "
    "justification critique review reviewer verdict judgment judgement assessment evaluation eval "
    "annotation annotator rater author owner issue problem error todo flag check checked "
    "score rating rank ranking grade quality accuracy correct correctness overall label winner "
    "preference preferred better vote bleu meteor rouge bertscore perplexity probability "
    "confidence category topic domain subject intent theme type kind tag class group difficulty "
    "language lang locale source dataset split status priority title description summary "
    "translation date time timestamp created updated latency seconds ms duration cost token "
    "length count temperature seed id index row turn url link file path meta metadata unnamed "
    "notiz notizen anmerkung anmerkungen bemerkung bemerkungen kommentar kommentare nota "
    "comentario observaciones observacoes commentaire remarque opmerkingen 备注 備考".split()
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


def is_about_replies(heading: str) -> bool:
    return any(word in _ABOUT or word.removesuffix("s") in _ABOUT for word in words(heading))


def says_reply(heading: str) -> bool:
    return not _REPLY_WORDS.isdisjoint(words(heading))


def says_system(heading: str) -> bool:
    lettered = len(heading) == 1 and heading.isascii() and heading.isalpha()
    return lettered or any(_SYSTEM_WORDS.fullmatch(word) for word in words(heading))
