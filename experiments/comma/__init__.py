"""The COMMA paper's experiment."""
