"""Workbooks: reading xlsx, xls and ods, and editing xlsx so that all the rest of the file stays."""
