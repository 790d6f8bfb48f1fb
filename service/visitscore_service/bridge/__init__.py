"""`visitscore-bridge`: from a laboratory instrument's serial port to the journal."""
