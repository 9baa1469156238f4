"""The commands that need a model, at three sizes. It downloads about 4 GB of models.

python -m benchmarks.model_features DATA [--items 3 15 150]
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.costs import Timed, cost_of, print_costs

_CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
_SCORE = "score items.jsonl --fresh --metrics"
# Each may use what an earlier one made.
_COMMANDS = {
    "`train`, the small preset, ten turns an item": "train small {corpus} --base small "
    "--max-turns {items}0 --epochs 1 --hold-out 5",
    "`generate`, that checkpoint": "generate small {corpus} --count {items} --strategy nucleus "
    "--max-tokens 30 -o items.jsonl",
    "`generate`, SmolLM2": f"generate --model {_CHAT} --items items.jsonl --strategy greedy "
    "--max-tokens 30",
    "`selfchat`, SmolLM2, two turns": f"selfchat --model {_CHAT} --count {{items}} --turns 2 "
    "--max-tokens 20",
    "BERTScore": f"{_SCORE} bertscore",
    "BARTScore": f"{_SCORE} bartscore",
    "Sent-BERT": f"{_SCORE} sent_bert",
    "UniEval's coherence, flan-t5-small": f"{_SCORE} unieval_coherence "
    "--unieval-model google/flan-t5-small",
    "the judge on one criterion, SmolLM2": f"{_SCORE} judge_overall --judge-model {_CHAT}",
}


def measure(data: Path, items: int) -> Iterator[Timed]:
    corpus = f"--corpus={data.resolve() / 'multiwoz/2.1'}"
    with tempfile.TemporaryDirectory() as folder:
        variables = {"REJOINDER_HOME": folder, "DATABASE_URL": "", "REDIS_URL": ""}
        for name, line in _COMMANDS.items():
            words = line.replace("{corpus}", "{corpus} --split val").split()
            arguments = [word.format(corpus=corpus, items=items) for word in words]
            command = [sys.executable, "-m", "rejoinder", *arguments]
            yield "command", name, cost_of(command, Path(folder), variables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--items", type=int, nargs="+", default=[3, 15, 150])
    options = parser.parse_args()
    runs = (measure(options.data, count) for count in options.items)
    print_costs([f"{count:,} items" for count in options.items], runs)


if __name__ == "__main__":
    main()
