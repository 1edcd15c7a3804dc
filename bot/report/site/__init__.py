"""The status site's documents, and their rendering for a browser and for a terminal."""
