"""Which checkers run, when, and what they last found."""
