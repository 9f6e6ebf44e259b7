"""Whether a call may be made: flags, standing rules, cautions, and asking a person."""
