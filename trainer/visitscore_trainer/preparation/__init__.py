"""From the files that a hospital exports to one table with a row for each visit."""
