"""One module for each subcommand of `visitscore`: it calls the work, and prints."""
