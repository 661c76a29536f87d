"""What a simulation leaves behind: its counts, in memory or on disk, and the published files beside them."""
