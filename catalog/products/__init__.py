"""Products as shoppers see them: summaries worked out from their offers."""
