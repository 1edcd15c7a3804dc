"""The audit: what one line has that another lacks, and which change each difference came from."""
