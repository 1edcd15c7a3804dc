"""The status site's documents, and their forms for a browser and for a terminal."""
