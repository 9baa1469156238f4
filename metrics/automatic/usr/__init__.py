"""USR (Mehri and Eskenazi 2020): scorers that are fine-tuned on dialogues, with no labels."""
