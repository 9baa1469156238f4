"""Fine-tunes GPT-2 on dialogue, and has it, chat models and endpoints write replies."""
