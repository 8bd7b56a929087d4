"""The statistics behind each section of a `balance review` page, from the episodes that it played."""
