"""Random schemas, statements, hints and settings for the differential tester.

schema.py draws the tables, expressions.py what is computed from their columns, joins.py a FROM and
WHERE of bounded size, statements.py what is done with its rows, and settings.py how it is run.
"""
