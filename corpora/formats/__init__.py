"""One file for each format that users bring. `corpora.sources.FORMATS` lists them."""
