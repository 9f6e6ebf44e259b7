"""Walking, normalising and comparing plans and stored commands. Nothing here runs one."""
