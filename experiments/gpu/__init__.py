"""Check the `xla` back end on an accelerator against the CPU, and measure it."""
