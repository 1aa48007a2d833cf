"""Files and DataFrames to integer codes, row weights and a schema of labels."""
