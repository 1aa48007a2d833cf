"""The default search: variable orders over a table of parent sets that grows where it is needed."""
