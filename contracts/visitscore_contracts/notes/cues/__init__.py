"""What each kind of cue does to the tokens around it."""
