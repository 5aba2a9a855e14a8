"""Who may see a word, and what may be advised. Pure functions."""
