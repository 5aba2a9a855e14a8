"""A closed-loop trial: a real model does real tasks, with and without a briefing. See docs/trial.md."""
