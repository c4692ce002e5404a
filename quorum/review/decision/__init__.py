"""Stage 5: the ledger becomes the result. Nothing here calls a model or git."""
