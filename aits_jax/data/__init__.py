"""Light curves and surveys: checks at entry, reading, writing, examples and cadences."""
