"""Keeps the copies of GitHub current. A webhook says what to read; a sweep reads everything."""
