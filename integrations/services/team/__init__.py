"""Who may do what: people, data sets, agents, their keys and grants."""
