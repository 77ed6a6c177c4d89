"""What every game is made of: plugins, players, rules, totals and guarantees."""
