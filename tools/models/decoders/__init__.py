"""Language models, each a folder, with transformers' own answers in it."""
