"""The kinds of thing that are learnt."""
