"""From a `Table` to a `Dataset`: the columns and rows to play, and the checks on them."""
