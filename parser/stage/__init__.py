"""The parser as a stage of the pipeline: stored pages in, stored offers and verdicts out."""
