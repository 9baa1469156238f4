"""Published rubrics, with their criteria and scales kept and their levels in our own words."""

from dataclasses import dataclass

from corpora.rubric import Criterion

# Costa (2021), section 5.1.
THESIS_RUBRIC = (
    Criterion(
        key="grammaticality",
        name="Grammaticality",
        question="Is the reply well-formed language? Ignore capital letters.",
        levels={
            1: "Broken: it is hard to make out what is meant.",
            2: "Clear enough, with small slips.",
            3: "Reads naturally, with no mistakes.",
        },
    ),
    Criterion(
        key="informativeness",
        name="Informativeness",
        question="Does the reply give the user what they asked for?",
        levels={
            1: "Nothing in it moves the user towards their goal.",
            2: "It helps, but leaves out something the user wants.",
            3: "It deals with everything the user asked.",
        },
    ),
    Criterion(
        key="relevance",
        name="Relevance",
        question="Does the reply fit the user's last message?",
        levels={
            1: "It seems to belong to another conversation.",
            2: "It fits, but something else mattered more here.",
            3: "It is just what this moment calls for.",
        },
    ),
    Criterion(
        key="consistency",
        name="Consistency",
        question="Does the reply agree with what both sides have said so far?",
        levels={
            1: "It contradicts an earlier message.",
            2: "Hard to tell, or it assumes something that nobody said.",
            3: "It agrees with the whole conversation.",
        },
    ),
    Criterion(
        key="overall",
        name="Overall Quality",
        question="If you were the user, how satisfied would you be with this reply?",
        levels={
            1: "Very poor: I would give up.",
            2: "Poor: I would have to repeat or correct myself.",
            3: "Passable: the conversation can go on.",
            4: "Good: I would change little.",
            5: "Excellent: I would change nothing.",
        },
    ),
)


# Her pilot judged these two as yes or no.
_YES_OR_NO = {
    "relevance": {0: "It does not fit.", 1: "It fits."},
    "consistency": {0: "It contradicts something that was said.", 1: "It contradicts nothing."},
}
_PILOT_RUBRIC = tuple(
    c.model_copy(update={"levels": _YES_OR_NO.get(c.key, c.levels)}) for c in THESIS_RUBRIC
)

# Mehri and Eskenazi (2020).
_USR_RUBRIC = (
    Criterion(
        key="understandable",
        name="Understandable",
        question="Can you tell what the reply means, given the conversation?",
        levels={0: "No: I cannot work out the point.", 1: "Yes: the point is clear."},
    ),
    Criterion(
        key="natural",
        name="Natural",
        question="Might a person have said this?",
        levels={1: "Nobody talks like this.", 2: "A little odd.", 3: "It sounds like a person."},
    ),
    Criterion(
        key="maintains_context",
        name="Maintains Context",
        question="Does the reply carry on from what was said?",
        levels={
            1: "It changes the subject or ignores the conversation.",
            2: "It keeps to the subject only loosely.",
            3: "It follows on directly.",
        },
    ),
    Criterion(
        key="engaging",
        name="Engaging",
        question="Would the reply hold your interest?",
        levels={
            1: "Dull: it could be said anywhere.",
            2: "It adds a little.",
            3: "It makes me want to answer.",
        },
    ),
    Criterion(
        key="uses_knowledge",
        name="Uses Knowledge",
        question="Does the reply draw on the fact that is shown?",
        levels={0: "It makes no use of the fact.", 1: "It uses the fact."},
    ),
    Criterion(
        key="overall",
        name="Overall",
        question="Taking everything together, how good is the reply?",
        levels={1: "Very poor.", 2: "Poor.", 3: "Middling.", 4: "Good.", 5: "Very good."},
    ),
)

# The three aspects in Soudani et al.'s tutorial (2024). Preference is last, so it is the main one.
_CONVERSATION_RUBRIC = (
    Criterion(
        key="humanness",
        name="Humanness",
        question="How much does the system sound like a person?",
        levels={1: "Plainly a machine.", 3: "I cannot tell.", 5: "Just like a person."},
    ),
    Criterion(
        key="interestingness",
        name="Interestingness",
        question="How interesting is what the system says?",
        levels={1: "Dull.", 3: "Neither dull nor interesting.", 5: "It holds my attention."},
    ),
    Criterion(
        key="preference",
        name="Preference",
        question="How much would you like to go on talking to this system?",
        levels={1: "Not at all.", 3: "I would not mind.", 5: "Very much."},
    ),
)
_WHICH = {
    "humanness": "Which sounds more like a person?",
    "interestingness": "Which is more interesting?",
    "preference": "Which would you rather go on talking to?",
}
_COMPARISON_RUBRIC = tuple(
    c.model_copy(update={"question": _WHICH[c.key]}) for c in _CONVERSATION_RUBRIC
)


@dataclass(frozen=True)
class Preset:
    label: str
    criteria: tuple[Criterion, ...]
    grounding: bool = False  # A criterion asks about it, so it must be shown.


PRESETS = {
    "thesis": Preset("Task-oriented: five criteria (Costa's thesis)", THESIS_RUBRIC),
    "pilot": Preset("The same, with yes or no for two (her pilot)", _PILOT_RUBRIC),
    "usr": Preset("Open-domain: six criteria (USR)", _USR_RUBRIC, grounding=True),
    "conversation": Preset("Humanness, interestingness, preference: scales", _CONVERSATION_RUBRIC),
    "comparison": Preset("Humanness, interestingness, preference: pairs", _COMPARISON_RUBRIC),
}
