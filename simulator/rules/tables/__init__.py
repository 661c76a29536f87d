"""The rules that decide a whole table of votes at once, and what they share."""
