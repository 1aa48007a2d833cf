"""Score formulas, counting back ends and the family cache. Arrays only."""
