"""The audit: finds what one branch has that another lacks, and why each file differs."""
